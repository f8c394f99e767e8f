package resolve

import (
	"cmp"
	"fmt"
	"slices"

	"nopy/model/vars"
	"nopy/store"
)

func (r *resolver) checkRecords() {
	if r.Replay == nil {
		return
	}
	for _, recorded := range r.Replay.Cubes {
		// A step that was only reached is dropped once nothing asks for it.
		if _, err := r.Find(recorded.Key); err != nil && !recorded.Reached {
			r.report(fmt.Errorf("%s: Cube from session not found. %w", recorded.Place, err))
		}
		for key, value := range recorded.Variables {
			r.hide(key, value) // a hand-written session may hold a secret
		}
	}
}

// recordedRoots opens the host's records, and returns the steps that the session names.
// Their dependencies and hooks run again, since they may pass secrets and an override may change them.
func (g *graph) recordedRoots() []root {
	spec, known := g.Replay.HostFor(g.host)
	all := g.recordsOf(spec)
	if g.hostNotInSession = !known; !known {
		all = g.commonRecords(spec)
	}
	if all == nil && len(g.Replay.Cubes) > 0 {
		g.report(fmt.Errorf("%s: no step of the session is for the host %s\nadd it to the hosts of the steps that it should run", g.Replay.Cubes[0].Place, g.host.Spec))
	}
	g.records = indexRecords(all)
	roots := g.namedInSession(all)
	if len(g.records.unlinked) == 0 {
		return roots
	}
	reached := g.scout(all, roots)
	for _, recorded := range all {
		if recorded.Unlinked() && !reached[recorded] {
			roots, g.records.taken[recorded] = append(roots, rootOf(recorded)), true
		}
	}
	return roots
}

func rootOf(recorded *record) root {
	return root{entries: []request{{Spec: vars.Spec{Cube: recorded.Key}, named: recorded}}}
}

func (g *graph) namedInSession(all []*record) []root {
	type naming struct {
		store.Naming
		record *record
	}
	var namings []naming
	for _, recorded := range all {
		for _, named := range recorded.Named {
			namings = append(namings, naming{named, recorded})
		}
	}
	slices.SortStableFunc(namings, func(a, b naming) int { return cmp.Compare(a.Position, b.Position) })
	var roots []root
	unusedEntries := map[string][]request{}
	for _, named := range namings {
		params := vars.Values{}
		for _, key := range named.Params {
			if value := named.record.value(key); value != "" {
				params[key] = value
			}
		}
		if _, exists := g.Config.Targets[named.Target]; exists && len(params) < len(named.Params) {
			unusedEntries[named.Target] = g.addTargetsSecrets(params, named.Naming, named.record.Key, unusedEntries[named.Target])
		}
		entry := request{Spec: vars.Spec{Cube: named.record.Key, Params: params}, passedBy: "target " + named.Target, named: named.record}
		roots = append(roots, root{named.Target, []request{entry}})
	}
	return roots
}

// addTargetsSecrets completes the recorded parameters of an entry from the target as it is now. Each entry serves once.
func (g *graph) addTargetsSecrets(params vars.Values, named store.Naming, cube string, unused []request) (stillUnused []request) {
	isEntry := func(entry request) bool {
		return entry.Cube == cube && !slices.ContainsFunc(named.Params, func(key string) bool {
			return entry.Params[key] == "" || params[key] != "" && !sameText(params[key], entry.Params[key])
		})
	}
	if !slices.ContainsFunc(unused, isEntry) {
		unused = g.flatten(request{Spec: vars.Spec{Cube: named.Target}})
	}
	i := slices.IndexFunc(unused, isEntry)
	if i < 0 {
		return unused
	}
	for _, key := range named.Params {
		params[key] = cmp.Or(params[key], unused[i].Params[key])
	}
	return slices.Delete(unused, i, i+1)
}

// scout returns the unlinked entries that another entry's dependency or hook reaches. It previews each entry
// alone, in silence and with no override. The last goes first, as a cube is recorded after its dependencies.
func (g *graph) scout(all []*record, named []root) (reached map[*record]bool) {
	planner := *g.Planner
	planner.Purpose, planner.Overrides = Graph, nil
	preview := *g.hostState
	preview.resolver = &resolver{Planner: &planner, ctx: g.ctx, shared: g.shared, reported: map[string]bool{}}
	preview.scouting, preview.expansions = true, map[string]*expansion{}

	reached = map[*record]bool{}
	follow := func(roots []root, from *record) {
		preview.records = indexRecords(all)
		preview.records.taken[from] = true
		preview.newGraph().planRoots(roots)
		for recorded := range preview.records.taken {
			reached[recorded] = reached[recorded] || recorded != from
		}
	}
	follow(named, nil)
	for _, recorded := range slices.Backward(all) {
		if recorded.Unlinked() && !reached[recorded] {
			follow([]root{rootOf(recorded)}, recorded)
		}
	}
	return reached
}

// inRecordedOrder sorts the recorded steps among themselves, and leaves the others in their places.
func inRecordedOrder(steps []*node) []*node {
	isNew := func(step *node) bool { return step.asking.record == nil || step.asking.record.position < 0 }
	recorded := slices.DeleteFunc(slices.Clone(steps), isNew)
	slices.SortStableFunc(recorded, func(a, b *node) int { return cmp.Compare(a.asking.record.position, b.asking.record.position) })
	for i, step := range steps {
		if !isNew(step) {
			steps[i], recorded = recorded[0], recorded[1:]
		}
	}
	return steps
}
