package order

import (
	"cmp"
	"slices"

	"nopy/dag"
	"nopy/resolve/expand"
)

// sortSteps lines the steps up so that each follows all that it waits for, and otherwise by their positions.
func sortSteps(g *graph) error {
	preferred := slices.Concat(g.steps, g.joins)
	slices.SortStableFunc(preferred, byPosition)
	if !slices.ContainsFunc(g.joins, func(v *vertex) bool { return !v.join.OfOutputs }) {
		inRecordedOrder(preferred)
	}
	sorted, cycle := g.sorted(preferred)
	if cycle != nil {
		// Requests that lead back to themselves say more than the way through their stages.
		if _, ofRequests := g.sorted(g.steps); ofRequests != nil {
			cycle = ofRequests
		}
		return expand.CycleError("", cycle)
	}
	g.joins = nil
	for _, v := range sorted {
		if v.join != nil {
			g.joins = append(g.joins, v)
		} else {
			g.asAsked = append(g.asAsked, v)
		}
	}
	g.final = g.asAsked
	return nil
}

// sorted goes by the edges among some vertices. If those allow no order, it returns the steps of a cycle.
func (g *graph) sorted(preferred []*vertex) (sorted []*vertex, cycle []*expand.Node) {
	ranks := ranksOf(preferred)
	frontier := dag.NewFrontier(len(preferred))
	for rank, v := range preferred {
		for _, first := range g.predecessors(v) {
			if firstRank, isAmong := ranks[first]; isAmong {
				frontier.Connect(firstRank, rank)
			}
		}
	}
	order, loop := frontier.Order()
	for _, rank := range order {
		sorted = append(sorted, preferred[rank])
	}
	for _, rank := range loop {
		if node := preferred[rank].node; node != nil {
			cycle = append(cycle, node)
		}
	}
	return sorted, cycle
}

func ranksOf(vertices []*vertex) map[*vertex]int {
	ranks := make(map[*vertex]int, len(vertices))
	for rank, v := range vertices {
		ranks[v] = rank
	}
	return ranks
}

// predecessors returns what a vertex needs, and the steps whose failure it handles.
func (g *graph) predecessors(v *vertex) []*vertex {
	if v.node == nil || v.node.Watched == nil {
		return v.needs
	}
	return slices.Concat(v.needs, g.allOf(v.node.Watched.Steps))
}

// inRecordedOrder sorts each host's recorded steps among themselves, and leaves the others in their places.
func inRecordedOrder(vertices []*vertex) {
	isRecorded := func(v *vertex) bool { return v.node != nil && v.node.Record != nil && v.node.Record.Position >= 0 }
	recorded := map[*expand.Host][]*vertex{}
	for _, v := range vertices {
		if isRecorded(v) {
			recorded[v.node.Host] = append(recorded[v.node.Host], v)
		}
	}
	for _, own := range recorded {
		slices.SortStableFunc(own, func(a, b *vertex) int { return cmp.Compare(a.node.Record.Position, b.node.Record.Position) })
	}
	for i, v := range vertices {
		if isRecorded(v) {
			own := recorded[v.node.Host]
			vertices[i], recorded[v.node.Host] = own[0], own[1:]
		}
	}
}
