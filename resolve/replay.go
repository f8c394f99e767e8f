package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/store"
)

func (r *resolver) checkRecords() {
	if r.Replay == nil {
		return
	}
	for _, record := range r.Replay.Cubes {
		if _, err := r.Find(record.Key); err != nil {
			r.report(fmt.Errorf("%s: Cube from session not found. %w", record.Place, err))
		}
		for key, value := range record.Variables {
			r.hide(key, value) // a hand-written session may hold a secret
		}
	}
}

// replay resolves the cubes that the session names. Dependencies and hooks run
// again, since they may pass secrets and an override may change them.
func (h *hostState) replay() *plan.HostPlan {
	ownRecords, known := h.Replay.RecordsOf(h.host)
	if ownRecords == nil && len(h.Replay.Cubes) > 0 {
		h.report(fmt.Errorf("%s: no step of the session is for the host %s\nadd it to the hosts of the steps that it should run", h.Replay.Cubes[0].Place, h.host.Spec))
	}
	h.stranger = !known
	records := make([]*store.Record, len(ownRecords))
	for i := range ownRecords {
		records[i] = &ownRecords[i]
	}
	roots := h.namedRoots(records)
	if !h.saysNamed {
		roots = h.unreachedRoots(records)
	}
	graphMayDiffer := len(h.Overrides) > 0 || h.stranger && variesByHost(records)
	reserved := map[*store.Record]bool{}
	for {
		problems, reservations := len(h.problems), len(reserved)
		b := h.build(roots, newRecording(records, reserved))
		if len(reserved) > reservations && !h.halted {
			h.retract(problems)
			continue
		}
		// A recorded step that nothing asks for any more still runs, unless the user may have meant to drop it.
		left := slices.DeleteFunc(slices.Clone(records), func(record *store.Record) bool { return b.claimed[record] || record.Reached && graphMayDiffer })
		if len(left) == 0 || len(h.problems) > 0 {
			return b.finish()
		}
		last := left[len(left)-1] // it may ask for the others
		roots = append(roots, root{Spec: vars.Spec{Cube: last.Key}, record: last})
	}
}

// retract takes back the problems of a pass that gave a record to the wrong request. The next finds those that are real.
func (h *hostState) retract(kept int) {
	for _, problem := range h.problems[kept:] {
		delete(h.reported, problem.Error())
	}
	h.problems = h.problems[:kept]
	maps.DeleteFunc(h.settled, func(_ string, s *settled) bool { return s == nil })
}

func variesByHost(records []*store.Record) bool {
	return slices.ContainsFunc(records, func(record *store.Record) bool { return record.PerHost != nil })
}

func (h *hostState) namedRoots(records []*store.Record) []root {
	type named struct {
		store.Naming
		record *store.Record
	}
	var all []named
	for _, record := range records {
		for _, naming := range record.Named {
			all = append(all, named{naming, record})
		}
	}
	slices.SortStableFunc(all, func(a, b named) int { return cmp.Compare(a.Position, b.Position) })
	roots := make([]root, len(all))
	unused := map[string][]root{}
	for i, one := range all {
		params := vars.Values{}
		for _, key := range one.Params {
			if value := one.record.Variables[key]; value != "" {
				params[key] = value
			}
		}
		// The secrets that a target passed come from the target as it is now, each of its entries serving once.
		if _, exists := h.Config.Targets[one.Target]; exists && len(params) < len(one.Params) {
			fits := func(entry root) bool { return entry.Cube == one.record.Key && passes(entry.Params, one.Params, params) }
			if !slices.ContainsFunc(unused[one.Target], fits) {
				unused[one.Target] = h.rootsOf(one.Target)
			}
			if j := slices.IndexFunc(unused[one.Target], fits); j >= 0 {
				for _, key := range one.Params {
					params[key] = cmp.Or(params[key], unused[one.Target][j].Params[key])
				}
				unused[one.Target] = slices.Delete(unused[one.Target], j, j+1)
			}
		}
		roots[i] = root{vars.Spec{Cube: one.record.Key, Params: params}, one.Target, one.record}
	}
	return roots
}

// passes reports whether a target's entry gives all the keys, and the recorded value for each that has one.
func passes(entry vars.Values, keys []string, recorded vars.Values) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		return entry[key] == "" || recorded[key] != "" && recorded[key].Plain() != entry[key].Plain()
	})
}

// unreachedRoots finds the records that no other record's dependency or hook reaches.
// It looks without asking anything, since a dependency may pass what a record lacks.
func (h *hostState) unreachedRoots(records []*store.Record) []root {
	roots := make([]root, len(records))
	for i, record := range records {
		roots[i] = root{Spec: vars.Spec{Cube: record.Key}, record: record}
	}
	scout := newRecording(records, map[*store.Record]bool{})
	scout.scout = true
	quiet := *h.resolver
	quiet.Purpose, quiet.reported = Graph, map[string]bool{}
	preview := *h
	preview.resolver = &quiet
	preview.settled, preview.hookSecrets = map[string]*settled{}, maps.Clone(h.hookSecrets)
	preview.build(roots, scout)
	if !maps.Equal(preview.hookSecrets, h.hookSecrets) {
		clear(h.expanded) // a hook got a stand-in for a secret, so what it asked for must not be deployed
	}
	if quiet.halted {
		h.halt(quiet.problems[len(quiet.problems)-1])
	}
	return slices.DeleteFunc(roots, func(named root) bool { return scout.reached[named.record] })
}

// recorded returns the session's value for a key, unless it was chosen for another host.
func (h *hostState) recorded(s *draft, key string) vars.Value {
	if s.record == nil || h.stranger && slices.Contains(s.record.PerHost, key) {
		return ""
	}
	if s.wasTyped(key) {
		return s.recordedBlank(key)
	}
	return s.record.Variables[key]
}

func (s *draft) wasTyped(key string) bool {
	return s.record != nil && slices.Contains(s.record.Typed, key)
}

func (s *draft) recordedBlank(key string) vars.Value {
	if s.record == nil {
		return ""
	}
	return s.record.Blank[key]
}

// withheld reports whether a replay must be given the key's value. Its default
// would deploy another credential than the recorded run did, and say nothing.
func (h *hostState) withheld(s *draft, key string) bool {
	return h.Replay != nil && h.secretKeys[key] || s.record != nil && slices.Contains(s.record.Withheld, key)
}

// inRecordedOrder sorts the recorded steps among themselves, and leaves the others in their places.
func inRecordedOrder(steps []*plan.Step) []*plan.Step {
	recorded := slices.DeleteFunc(slices.Clone(steps), func(step *plan.Step) bool { return step.Recorded < 0 })
	slices.SortFunc(recorded, func(a, b *plan.Step) int { return cmp.Compare(a.Recorded, b.Recorded) })
	for i, step := range steps {
		if step.Recorded >= 0 {
			steps[i], recorded = recorded[0], recorded[1:]
		}
	}
	return steps
}
