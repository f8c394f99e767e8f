package order

import (
	"slices"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/resolve/expand"
)

// shareLocalTasks merges the local tasks that several hosts request with equal values into one step.
// Until now each host had its own node, so that the task's requests landed on that host.
func shareLocalTasks(g *graph) error {
	if !slices.ContainsFunc(g.steps, isLocal) {
		return nil
	}
	g.mergeEqualTasks(true)
	sorted, cycle := g.sortShared()
	if cycle != nil {
		// Hosts or turns would wait for each other. Merging only where that adds no wait keeps the order as it was.
		g.mergeEqualTasks(false)
		sorted = g.requestedOrder
	}
	g.final = filter(sorted, func(v *vertex) bool { return v.step != nil && v.mergedInto == nil })
	return nil
}

func isLocal(v *vertex) bool { return v.step.Cube.IsLocalTask() }

// mergeEqualTasks merges each local task into the first equal one that can stand in for it.
// With mayWait, the merged step may wait for all that each of its hosts does before it.
func (g *graph) mergeEqualTasks(mayWait bool) {
	// offers holds the steps with some values: all of them, and those that need a certain step.
	type equals struct {
		identity string
		needed   *vertex
	}
	type service struct {
		server *vertex
		host   *expand.Host
	}
	offers, isServed := map[equals][]*vertex{}, map[service]bool{}
	for _, v := range filter(g.requestedOrder, func(v *vertex) bool { return isLocal(v) && v.node.Watched == nil }) {
		identity, needed := v.node.Values.Identity, append(v.stepsNeeded(), nil)
		isFree := mayWait && v.step.Turn == nil
		var candidates []*vertex
		if isFree {
			candidates = offers[equals{identity, nil}]
		} else if !v.isInPlace {
			candidates = offers[equals{identity, needed[0]}]
		}
		v.mergedInto = nil
		for _, first := range candidates {
			canWait := isFree && first.step.Turn == nil && first.stage == v.stage
			if !isServed[service{first, v.node.Host}] && (canWait || v.needsNoMoreThan(first)) {
				v.mergedInto, v.isLate = first, !canWait
				break
			}
		}
		isServed[service{v.server(), v.node.Host}] = true
		if v.mergedInto == nil {
			for _, step := range needed {
				offers[equals{identity, step}] = append(offers[equals{identity, step}], v)
			}
		}
	}
}

// stepsNeeded returns what a step waits for, less the gates of stages.
func (v *vertex) stepsNeeded() (steps []*vertex) {
	for _, needed := range v.needs {
		if needed.join == nil || needed.join.OfOutputs {
			steps = append(steps, needed.server())
		}
	}
	return steps
}

// needsNoMoreThan reports whether a step would run just as well where an earlier one stands.
func (v *vertex) needsNoMoreThan(first *vertex) bool {
	if v.isInPlace || first.triggers != nil {
		return false
	}
	had := map[*vertex]bool{}
	for _, needed := range first.stepsNeeded() {
		had[needed] = true
	}
	return !slices.ContainsFunc(v.stepsNeeded(), func(needed *vertex) bool { return !had[needed] })
}

// sortShared looks for an order that keeps each host's own, and in which a stage's turns could go one at a time.
func (g *graph) sortShared() (sorted []*vertex, cycle []*expand.Node) {
	inTime := filter(g.requestedOrder, func(v *vertex) bool { return !v.isLate })
	vertices, edges := slices.Concat(g.joins, g.requestedOrder), g.edgesTo(slices.Concat(g.joins, inTime))
	steps := make([]*plan.Step, len(inTime))
	// A turn starts at the end of the one before it.
	turnStarts, turnEnds, stageEnds := map[*plan.Turn]*vertex{}, map[*plan.Turn]*vertex{}, map[*plan.Stage]*vertex{}
	for i, v := range inTime {
		steps[i] = v.step
		for turn := range v.step.Turns() {
			if turnEnds[turn] == nil {
				turnStarts[turn], turnEnds[turn] = stageEnds[turn.Stage], &vertex{}
				stageEnds[turn.Stage] = turnEnds[turn]
				vertices = append(vertices, turnEnds[turn])
			}
			edges = append(edges, edge{turnStarts[turn], v}, edge{v, turnEnds[turn]})
		}
	}
	lanes, _ := plan.LaneOrder(steps, false, 0)
	for _, lane := range lanes {
		edges = append(edges, edge{inTime[lane[0]], inTime[lane[1]]})
	}
	return sortBy(edges, vertices)
}

// moveLocalTasks gives the local tasks their ids on this machine, and has each absorb those that merged into it.
func moveLocalTasks(g *graph) error {
	names, replayNames := plan.Names{}, plan.Names{}
	for _, v := range filter(g.requestedOrder, isLocal) {
		if v.mergedInto != nil {
			v.mergedInto.absorb(v)
			continue
		}
		rename := func(names plan.Names, name string) string {
			stem, _ := plan.SplitName(v.step.Cube.ID, name)
			return plan.ID(host.Here, names.Next(stem))
		}
		v.step.For, v.step.Host = []host.Host{v.step.Host}, host.Here
		v.step.ID = rename(names, v.node.Name)
		if v.node.Record != nil {
			v.step.Replays = rename(replayNames, v.node.Record.ID)
		}
	}
	return nil
}

func (v *vertex) absorb(other *vertex) {
	v.merged = append(v.merged, other)
	v.step.For = append(v.step.For, other.step.Host)
	v.step.Relied = append(v.step.Relied, other.step.Relied...)
	v.step.LeftOut = v.step.LeftOut && other.step.LeftOut
	v.step.WasLeftOut = v.step.WasLeftOut && other.step.WasLeftOut
	v.step.Forced = v.step.Forced || other.step.Forced
	if other.isLate {
		return
	}
	v.needs = append(v.needs, other.needs...)
	if v.triggers != nil && other.triggers != nil {
		v.triggers = append(v.triggers, other.triggers...)
	} else {
		v.triggers = nil
	}
}
