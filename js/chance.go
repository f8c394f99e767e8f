package js

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"nopy/model/vars"
)

// Chance is one of two fixed ways for the clock and for random numbers to turn out.
// A parameter that differs between the two is drawn by chance.
type Chance int

// Low draws the least numbers on an early date, and High the greatest on a late one.
const (
	Low Chance = iota
	High
)

// Probe is Expand on a muted copy of the manifest, whose clock and random numbers are fixed.
// The copy has the call's outputs from the start, for those that the manifest asks for while it loads.
func (m *Manifest) Probe(chance Chance, call Call) (Expansion, error) {
	copied, err := m.copy(chance, call.Copy, m.AmongReferences(call.Outputs))
	if err != nil {
		return Expansion{}, err
	}
	return copied.Expand(call)
}

// ParseAside is Parse on such a copy. It is nil if the schema fails.
func (m *Manifest) ParseAside(input vars.Values) vars.Values {
	copied, err := m.copy(Low, "", nil)
	if err != nil {
		return nil
	}
	output, _, _ := copied.Parse(input)
	return output
}

// AmongReferences returns those of some outputs that the manifest asks for while it loads.
func (m *Manifest) AmongReferences(outputs vars.Values) vars.Values {
	among := vars.Values{}
	for _, reference := range m.References {
		if known := outputs[string(reference)]; known != "" {
			among[string(reference)] = known
		}
	}
	return among
}

func (m *Manifest) copy(chance Chance, name string, outputs vars.Values) (*Manifest, error) {
	e := m.engine
	probe := e.probes.get(fmt.Sprint(chance, outputs.Fingerprint(), name), func() *Engine {
		probe := e.aside()
		probe.fixed, probe.outputs = &fixedChance{chance: chance}, outputs
		return probe
	})
	probe.fixed.drawn.Store(0)
	defer probe.fixed.drawn.Store(0)
	if m.Task == nil {
		return probe.Load(m.Path)
	}
	return probe.taskFiles.get(m.Path, func() *TaskFile { return probe.evaluateTasks(m.Path, m.loaded.file) }).task(m.ID)
}

type fixedChance struct {
	chance Chance
	drawn  atomic.Uint64
}

// random stays at its extreme only for a while: a hook may draw until it gets another number.
func (c *fixedChance) random() float64 {
	const extremeDraws = 64
	if n := c.drawn.Add(1); n > extremeDraws {
		return rand.New(rand.NewPCG(n, uint64(c.chance))).Float64()
	}
	return [...]float64{Low: 0x1p-30 / 3, High: 1 - 0x1p-30/3}[c.chance]
}

// now gives two moments that share no part, from the year and the weekday to the millisecond.
func (c *fixedChance) now() time.Time {
	return [...]time.Time{
		Low:  time.Date(2001, 1, 1, 0, 0, 0, 0, time.Local),
		High: time.Date(2098, 12, 27, 23, 59, 59, 999e6, time.Local),
	}[c.chance]
}

func (r *realm) draw() {
	r.observe()
	r.engine.draws.Add(1)
}

func (r *realm) now() time.Time {
	if r.draw(); r.engine.fixed != nil {
		return r.engine.fixed.now()
	}
	return time.Now()
}

// random draws from the system's generator, since a manifest may make a token with it.
func (r *realm) random() float64 {
	if r.draw(); r.engine.fixed != nil {
		return r.engine.fixed.random()
	}
	return rand.New(systemSource{}).Float64()
}

type systemSource struct{}

func (systemSource) Uint64() uint64 {
	var bytes [8]byte
	_, _ = cryptorand.Read(bytes[:]) // it never fails
	return binary.LittleEndian.Uint64(bytes[:])
}
