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
	sorted, cycle := sortBy(g.edgesTo(preferred), preferred)
	if cycle != nil {
		// A cycle among the requests alone is easier to understand than one through their stages.
		if _, ofRequests := sortBy(g.edgesTo(g.steps), g.steps); ofRequests != nil {
			cycle = ofRequests
		}
		return expand.CycleError("", cycle)
	}
	g.joins = filter(sorted, func(v *vertex) bool { return v.join != nil })
	g.requestedOrder = filter(sorted, func(v *vertex) bool { return v.step != nil })
	g.final = g.requestedOrder
	return nil
}

type edge struct{ first, then *vertex }

// edgesTo returns the edges from all that some vertices need, and from the steps whose failure they handle.
func (g *graph) edgesTo(vertices []*vertex) (edges []edge) {
	for _, v := range vertices {
		for _, first := range v.needs {
			edges = append(edges, edge{first, v})
		}
		if v.node != nil && v.node.Watched != nil {
			for _, watched := range v.node.Watched.Nodes {
				edges = append(edges, edge{g.of(watched), v})
			}
		}
	}
	return edges
}

// sortBy sorts vertices topologically, and otherwise keeps the preferred order. If the edges allow no order, it returns the steps of a cycle.
func sortBy(edges []edge, preferred []*vertex) (sorted []*vertex, cycle []*expand.Node) {
	ranks := ranksOf(preferred)
	frontier := dag.NewFrontier(len(preferred))
	for _, edge := range edges {
		if first, isAmong := ranks[edge.first]; isAmong {
			frontier.Connect(first, ranks[edge.then])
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

// ranksOf numbers vertices. A local task has the number of the step that it has merged into.
func ranksOf(vertices []*vertex) map[*vertex]int {
	ranks := make(map[*vertex]int, len(vertices))
	for rank, v := range vertices {
		ranks[v] = rank
	}
	for _, v := range vertices {
		ranks[v] = ranks[v.server()]
	}
	return ranks
}

// inRecordedOrder sorts each host's recorded steps among themselves, and leaves the others in their places.
func inRecordedOrder(vertices []*vertex) {
	places := map[*expand.Host][]int{}
	for i, v := range vertices {
		if v.node != nil && v.node.Record != nil && v.node.Record.Position >= 0 {
			places[v.node.Host] = append(places[v.node.Host], i)
		}
	}
	before := slices.Clone(vertices)
	byRecord := func(a, b int) int { return cmp.Compare(before[a].node.Record.Position, before[b].node.Record.Position) }
	for _, own := range places {
		for i, from := range slices.SortedStableFunc(slices.Values(own), byRecord) {
			vertices[own[i]] = before[from]
		}
	}
}
