package resolve

import (
	"cmp"
	"fmt"
	"slices"

	"nopy/model/host"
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

// openRecords finds the host's records. A new host of the run has those that the recorded ones share, and any other new host has none.
func (h *hostState) openRecords() {
	var all []*record
	if spec, known := h.Replay.HostFor(h.host); known {
		all = h.recordsOf(spec)
	} else if h.hostNotInSession = len(h.reached) < len(h.Hosts); h.hostNotInSession { // the run's hosts come first
		all = h.commonRecords(spec)
	}
	h.records, h.typedSecrets = indexRecords(all), map[string]bool{}
	for _, recorded := range all {
		for _, key := range recorded.Typed {
			h.typedSecrets[key] = h.secretKeys[key] && recorded.Blank[key] == ""
		}
	}
}

// recordedStage is a stage of a replayed target.
type recordedStage struct {
	number int
	hosts  []host.Host
}

// requestFor returns what a host was asked for in the stage. Outside a replay that is the entry itself.
func (s *recordedStage) requestFor(g *graph, entry request) request {
	if s == nil {
		return entry
	}
	for _, named := range g.namedInSession() {
		if named.Stage == s.number {
			named.request.Options = entry.Options
			return named.request
		}
	}
	return request{}
}

// recordedSegments returns the command line that the session stands for. Dependencies
// and hooks run again, since they may pass secrets and an override may change them.
func (r *resolver) recordedSegments() []segment {
	count := 1
	for _, recorded := range r.Replay.Cubes {
		for _, named := range recorded.Named {
			count = max(count, min(named.Segment, maxSteps)+1)
		}
	}
	segments := make([]segment, count)
	for number := range segments {
		segments[number].rootsOf = func(g *graph) []root { return g.recordedRoots(number, number == count-1) }
	}
	for i, stage := range r.Replay.Stages {
		entry := listed{met: map[*node]bool{}, recorded: &recordedStage{number: i + 1}}
		entry.On, entry.Parallel = stage.Hosts, stage.Parallel
		for _, spec := range stage.Hosts {
			target, err := host.Parse(spec)
			r.report(err)
			entry.recorded.hosts = append(entry.recorded.hosts, target)
		}
		own := &segments[min(stage.Segment, count-1)]
		own.staged = cmp.Or(own.staged, &root{target: stage.Target})
		own.staged.list = append(own.staged.list, entry)
	}
	for _, target := range r.Hosts {
		r.graphOf(target)
	}
	for _, spec := range r.Replay.OtherHosts { // so that what is dropped there shows
		if target, err := host.Parse(spec); err == nil {
			r.graphOf(target)
		}
	}
	return segments
}

// recordedRoots returns what was named for the host in one part of the command line. Entries that say nothing of it come last.
func (g *graph) recordedRoots(segment int, isLast bool) (roots []root) {
	if g.records.all == nil && len(g.Replay.Cubes) > 0 {
		g.report(fmt.Errorf("%s: no step of the session is for the host %s\nadd it to the hosts of the steps that it should run", g.Replay.Cubes[0].Place, g.host.Spec))
	}
	for _, named := range g.namedInSession() {
		if named.Segment == segment {
			roots = append(roots, root{named.Target, listOf([]request{named.request})})
		}
	}
	if len(g.records.unlinked) == 0 || !isLast {
		return roots
	}
	reached := g.scout(roots)
	for _, recorded := range g.records.all {
		if recorded.Unlinked() && !reached[recorded.ID] {
			roots, g.records.taken[recorded] = append(roots, rootOf(recorded)), true
		}
	}
	return roots
}

func rootOf(recorded *record) root {
	return root{list: listOf([]request{{Spec: vars.Spec{Cube: recorded.Key}, named: recorded}})}
}

// naming is one time that the user asked for a step of the replayed session.
type naming struct {
	store.Naming
	request request
}

func (g *graph) namedInSession() []naming {
	if g.records.namings != nil {
		return g.records.namings
	}
	var namings []naming
	for _, recorded := range g.records.all {
		for _, named := range recorded.Named {
			asked := request{Spec: vars.Spec{Cube: recorded.Key, Params: vars.Values{}}, passedBy: "target " + named.Target, named: recorded}
			namings = append(namings, naming{named, asked})
		}
	}
	slices.SortStableFunc(namings, func(a, b naming) int { return cmp.Compare(a.Position, b.Position) })
	unusedEntries := map[string][]request{}
	for _, named := range namings {
		params := named.request.Params
		for _, key := range named.Params {
			if value := named.request.named.value(key); value != "" {
				params[key] = value
			}
		}
		if _, exists := g.Config.Targets[named.Target]; exists && len(params) < len(named.Params) {
			unusedEntries[named.Target] = g.addTargetsSecrets(params, named.Naming, named.request.Cube, unusedEntries[named.Target])
		}
	}
	g.records.namings = namings
	return namings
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

// scout returns the ids of the unlinked entries that another entry's dependency or hook reaches. It previews each
// entry alone, in silence and with no override. The last goes first, as a cube is recorded after its dependencies.
func (g *graph) scout(named []root) (reached map[string]bool) {
	planner := *g.Planner
	planner.Purpose, planner.Overrides, planner.Hosts = Graph, nil, []host.Host{g.host}
	reached = map[string]bool{}
	follow := func(roots []root, from *record) {
		preview := planner.newResolver(g.ctx, nil)
		preview.scouting = true
		alone := preview.graphOf(g.host)
		alone.records = indexRecords(g.records.all)
		alone.records.taken[from] = true
		alone.planRoots(0, roots)
		for recorded := range alone.records.taken {
			if recorded != nil && recorded != from {
				reached[recorded.ID] = true
			}
		}
	}
	follow(named, nil)
	for _, recorded := range slices.Backward(g.records.all) {
		if recorded.Unlinked() && !reached[recorded.ID] {
			follow([]root{rootOf(recorded)}, recorded)
		}
	}
	return reached
}

// inRecordedOrder sorts each host's recorded steps among themselves, and leaves the others in their places.
func inRecordedOrder(steps []*node) {
	isRecorded := func(step *node) bool { return step.asking.record != nil && step.asking.record.position >= 0 }
	recorded := map[*graph][]*node{}
	for _, step := range steps {
		if isRecorded(step) {
			recorded[step.graph] = append(recorded[step.graph], step)
		}
	}
	for _, own := range recorded {
		slices.SortStableFunc(own, func(a, b *node) int { return cmp.Compare(a.asking.record.position, b.asking.record.position) })
	}
	for i, step := range steps {
		if own := recorded[step.graph]; isRecorded(step) {
			steps[i], recorded[step.graph] = own[0], own[1:]
		}
	}
}
