package resolve

import (
	"cmp"
	"slices"

	"nopy/model/vars"
	"nopy/store"
)

// recording is one host's records while a graph is built from them. It is nil outside a replay.
type recording struct {
	records []*store.Record
	claimed map[*store.Record]bool
	// reached holds the records that a dependency or a hook has claimed.
	reached map[*store.Record]bool
	// borrowed holds the records that went to a request with other parameters. One is reserved,
	// from the next pass on, when a request with its own parameters comes later.
	borrowed, reserved map[*store.Record]bool
	// scout is true in the pass that only finds out which records are reached.
	scout bool
}

func newRecording(records []*store.Record, reserved map[*store.Record]bool) *recording {
	return &recording{
		records: records, reserved: reserved,
		claimed: map[*store.Record]bool{}, reached: map[*store.Record]bool{}, borrowed: map[*store.Record]bool{},
	}
}

func (r *recording) scouting() bool { return r != nil && r.scout }

// claim marks a record as used and returns its position, or -1 for no record.
func (r *recording) claim(record *store.Record) int {
	if record == nil {
		return -1
	}
	r.claimed[record] = true
	return slices.Index(r.records, record)
}

// forget hides a scouted root from later requests, so that they claim its record.
func (b *builder) forget(step *node) {
	delete(b.byValues, step.identity)
	delete(b.claimed, step.record)
	b.byCube[step.cube] = slices.DeleteFunc(b.byCube[step.cube], func(other *node) bool { return other == step })
}

// match returns the unclaimed record that best fits a dependency's or hook's request.
func (b *builder) match(wanted *draft, ignored ...string) *store.Record {
	if b.recording == nil {
		return nil
	}
	inputs := wanted.paramInputs()
	for _, key := range ignored {
		delete(inputs, key)
	}
	var best *store.Record
	bestFit := -1
	for _, record := range b.records {
		if record.Key != wanted.cube.ID {
			continue
		}
		agrees := agree(inputs, func(key string) vars.Value { return cmp.Or(record.Variables[key], inputs[key]) })
		if agrees && b.borrowed[record] {
			b.reserved[record] = true
		}
		// A step that the user named keeps its own values, whatever a changed manifest now asks for.
		if b.claimed[record] || !agrees && (b.reserved[record] || record.Named != nil) {
			continue
		}
		fit := 0
		if agrees {
			fit += 2
		}
		if slices.Equal(record.Params, wanted.params.Keys()) {
			fit++
		}
		if fit > bestFit {
			best, bestFit = record, fit
		}
	}
	b.reached[best], b.borrowed[best] = true, bestFit < 2
	return best
}

// markDrawn notes the parameters in which two runs of the same hooks differ.
func markDrawn(specs, again []vars.Spec) []asked {
	requests := make([]asked, len(specs))
	for i, spec := range specs {
		requests[i].Spec = spec
		for key, value := range spec.Params {
			if i < len(again) && spec.Cube == again[i].Cube && value != again[i].Params[key] {
				requests[i].drawn = append(requests[i].drawn, key)
			}
		}
	}
	return requests
}

// restoreDrawn gives a random parameter its recorded value: a new draw is no reason to outrank the session.
func (b *builder) restoreDrawn(wanted *draft, drawn []string) {
	if drawn == nil {
		return
	}
	if record := b.match(wanted, drawn...); record != nil {
		for _, key := range drawn {
			if value := record.Variables[key]; value != "" && wanted.params[key] != "" {
				wanted.params[key] = value
			}
			b.result.Redrawn = b.result.Redrawn || slices.Contains(record.Withheld, key)
		}
	}
}
