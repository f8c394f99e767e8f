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

// Seed is one of two fixed settings of the clock and the random numbers.
// A parameter that differs between the two is random, or made from the time.
type Seed int

// LowSeed gives the smallest numbers and an early date, and HighSeed the largest and a late one.
const (
	LowSeed Seed = iota
	HighSeed
)

// Probe is Expand on a muted copy of the manifest, whose clock and random numbers are fixed.
// The copy already gets the call's outputs while it loads.
func (m *Manifest) Probe(seed Seed, call Call) (Expansion, error) {
	copied, err := m.copy(seed, call.Copy, m.LoadTimeOutputs(call.Outputs))
	if err != nil {
		return Expansion{}, err
	}
	return copied.Expand(call)
}

// ParseOnCopy is Parse on a muted copy of the manifest. It returns nil if the schema fails.
func (m *Manifest) ParseOnCopy(input vars.Values) vars.Values {
	copied, err := m.copy(LowSeed, "", nil)
	if err != nil {
		return nil
	}
	output, _, _ := copied.Parse(input)
	return output
}

// LoadTimeOutputs returns those of the outputs that the manifest asks for while it loads.
func (m *Manifest) LoadTimeOutputs(outputs vars.Values) vars.Values {
	used := vars.Values{}
	for _, reference := range m.References {
		if known := outputs[string(reference)]; known != "" {
			used[string(reference)] = known
		}
	}
	return used
}

// copy returns the manifest in a probe engine. Each seed, name and set of outputs has its own.
func (m *Manifest) copy(seed Seed, name string, outputs vars.Values) (*Manifest, error) {
	e := m.engine
	probe := e.probes.get(fmt.Sprint(seed, outputs.Fingerprint(), name), func() *Engine {
		probe := e.scratch()
		probe.fixed, probe.outputs = &fixedSource{seed: seed}, outputs
		return probe
	})
	probe.fixed.drawn.Store(0)
	defer probe.fixed.drawn.Store(0)
	if m.Task == nil {
		return probe.Load(m.Path)
	}
	return probe.taskFiles.get(m.Path, func() *TaskFile { return probe.evaluateTasks(m.Path, m.loaded.file) }).task(m.ID)
}

type fixedSource struct {
	seed  Seed
	drawn atomic.Uint64
}

// random stays at its extreme only for a while: a hook may draw until it gets another number.
func (c *fixedSource) random() float64 {
	const extremeDraws = 64
	if n := c.drawn.Add(1); n > extremeDraws {
		return rand.New(rand.NewPCG(n, uint64(c.seed))).Float64()
	}
	return [...]float64{LowSeed: 0x1p-30 / 3, HighSeed: 1 - 0x1p-30/3}[c.seed]
}

// now gives two moments that share no part, from the year and the weekday to the millisecond.
func (c *fixedSource) now() time.Time {
	return [...]time.Time{
		LowSeed:  time.Date(2001, 1, 1, 0, 0, 0, 0, time.Local),
		HighSeed: time.Date(2098, 12, 27, 23, 59, 59, 999e6, time.Local),
	}[c.seed]
}

func (r *realm) draw() {
	r.markVolatile()
	r.engine.draws.Add(1)
}

func (r *realm) now() time.Time {
	r.draw()
	if r.engine.fixed != nil {
		return r.engine.fixed.now()
	}
	return time.Now()
}

// random draws from the system's generator, since a manifest may make a token with it.
func (r *realm) random() float64 {
	r.draw()
	if r.engine.fixed != nil {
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
