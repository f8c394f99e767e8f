package resolve

import (
	"cmp"
	"fmt"
	"slices"

	"nopy/model/plan"
)

// scope is what surrounds the request that is being planned.
type scope struct {
	// gate is the join that each new step waits for, if any. stageGate is the same, less the hooks of turns under way.
	gate, stageGate *node
	rescue          *rescue
}

// listed is an entry of a list of requests.
type listed struct {
	request
	// met holds the steps of the same target's earlier entries.
	met map[*node]bool
	// recorded holds, for a stage of a replayed target, its hosts if it had its own, and each host's request.
	recorded *recordedStage
}

func listOf(entries []request) []listed {
	list, met := make([]listed, len(entries)), map[*node]bool{}
	for i, entry := range entries {
		list[i] = listed{request: entry, met: met}
	}
	return list
}

func hasOn(entry listed) bool { return entry.On != nil }

// planList plans requests in order. own are the hosts of those without `on`. If any has it, each is a stage.
func (r *resolver) planList(by demand, own []*graph, list []listed) {
	// Dependencies on other hosts than that of a turn are shared between turns, and end before any of them begins.
	shared := 0
	for i, entry := range list {
		if by.kind == plan.Dependency && r.rescue == nil && (hasOn(entry) || by.from.visits || r.leavesTurn(entry)) {
			shared = i + 1
		}
	}
	staged := slices.ContainsFunc(list, hasOn)
	if shared > 0 {
		r.planShared(by, own, list[:shared], staged)
	}
	if staged && by.from != nil && by.kind != plan.Dependency && by.kind != plan.OnFailure {
		r.gate = r.joinOf(r.askedSoFar(by.from)...)
	}
	r.planInOrder(by, own, list[shared:], staged)
}

// leavesTurn reports whether a dependency within a turn is a command for this machine.
func (r *resolver) leavesTurn(entry listed) bool {
	return r.isLocalTask(entry) && !r.Catalog[entry.Cube].OnlyGathers() &&
		(r.turnsOpen > 0 || slices.ContainsFunc(r.open, func(outer *node) bool { return outer.sendsVisits }))
}

// askedSoFar returns what a hook's step on another host depends on: all that the cube has asked for before it.
func (r *resolver) askedSoFar(step *node) []*node {
	asked := slices.Concat([]*node{r.gate}, step.needs, r.made[step.index:])
	for _, link := range step.Links {
		asked = append(asked, r.nodeOf(link.Step))
	}
	return slices.DeleteFunc(asked, func(other *node) bool { return other != nil && other.join == nil && other.position == 0 })
}

func (r *resolver) planShared(by demand, own []*graph, list []listed, staged bool) {
	outer, start := r.scope, r.mark()
	r.gate = r.stageGate
	ended := r.joinOf(append(r.planInOrder(by, own, list, staged), r.made[start.made:]...)...)
	for _, made := range r.made[start.made:] {
		made.shared = true
	}
	r.loose = append(r.loose[:start.loose], member{shared: ended})
	r.gate = r.joinOf(outer.gate, ended)
}

// planInOrder returns the steps that met the requests.
func (r *resolver) planInOrder(by demand, own []*graph, list []listed, staged bool) (steps []*node) {
	for _, entry := range list {
		by.met = entry.met
		if !staged {
			steps = append(steps, own[0].planEntry(by, entry.request))
			continue
		}
		start, outerGate := len(r.made), r.gate
		met := r.planStage(by, own, entry)
		steps = append(steps, met...)
		if r.gate = r.joinOf(slices.Concat([]*node{outerGate}, met, r.made[start:])...); outerGate == r.stageGate && !by.isHook() {
			r.stageGate = r.gate
		}
	}
	return steps
}

// planStage plans one request on each of its hosts, each in a turn of its own.
func (r *resolver) planStage(by demand, own []*graph, entry listed) (steps []*node) {
	graphs := own
	if hasOn(entry) {
		graphs = r.graphsFor(entry, by.from)
	}
	if by.from == nil {
		r.noteNamedStage(&by, entry, graphs)
	}
	if i := slices.IndexFunc(graphs, func(g *graph) bool { return g.host.IsMany() }); i >= 0 && entry.Parallel != "" {
		r.report(fmt.Errorf("%s: parallel of %s: the hosts of %s all go in one step, and cannot take turns\nlist them in a group, or take parallel away", entry.passedBy, entry.Cube, graphs[i].host.Spec))
	}
	stage := &plan.Stage{Window: entry.Window(len(graphs))}
	if hasOn(entry) && (by.from == nil || !slices.Equal(graphs, own)) {
		r.placed++
		defer func() { r.placed-- }()
	}
	if by.takesTurns = hasOn(entry) || by.from == nil && !r.isLocalTask(listed{request: entry.recorded.requestFor(own[0], entry.request)}); by.takesTurns {
		r.turnsOpen++
		defer func() { r.turnsOpen-- }()
	}
	for _, g := range graphs {
		start := r.mark()
		step := g.planEntry(by, entry.recorded.requestFor(g, entry.request))
		if step == nil {
			continue
		}
		if steps = append(steps, step); by.takesTurns {
			r.enclose(&plan.Turn{Stage: stage, Cube: step.Cube, Host: step.Host, Visit: step.visits}, start)
		}
		if step.sendsVisits && stage.Window == 0 {
			stage.Window = 1
		}
	}
	if by.takesTurns && !by.isHook() && steps != nil {
		r.narrowable = append(r.narrowable, narrowable{by.from, steps})
	}
	return steps
}

func (r *resolver) noteNamedStage(by *demand, entry listed, graphs []*graph) {
	named := plan.NamedStage{Segment: by.segment, Parallel: entry.Parallel}
	for i := 0; hasOn(entry) && i < len(graphs); i++ {
		named.Hosts = append(named.Hosts, graphs[i].host)
	}
	r.namedStages = append(r.namedStages, named)
	by.stage = len(r.namedStages)
}

// joinOf returns a node that ends when all the given ones have. It is nil when there is none to wait for.
func (r *resolver) joinOf(nodes ...*node) *node {
	nodes = slices.DeleteFunc(nodes, func(other *node) bool { return other == nil })
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.index, b.index) })
	if nodes = slices.Compact(nodes); len(nodes) == 0 {
		return nil
	} else if len(nodes) == 1 && nodes[0].join != nil {
		return nodes[0]
	}
	for _, joined := range nodes {
		joined.pinned = true
	}
	r.lastPosition++
	// No host's name holds a space, so this is no step's id.
	join := &node{join: &plan.Join{ID: fmt.Sprint("join ", len(r.made))}, needs: nodes, index: len(r.made), position: r.lastPosition}
	r.made = append(r.made, join)
	return join
}
