package resolve

import (
	"slices"

	"nopy/dag"
	"nopy/model/plan"
)

// finish names and orders the steps. It runs last, when every secret of the run is known.
func (r *resolver) finish() *plan.Plan {
	result := &plan.Plan{RunHosts: len(r.Hosts), Roots: r.roots, Stages: r.namedStages}
	for i, g := range r.reached {
		for _, step := range g.nodes {
			r.markDerivedSecrets(step)
		}
		g.assignIDs()
		if r.Replay != nil {
			result.Differences = append(result.Differences, g.differences()...)
		}
		if i < len(r.Hosts) || g.nodes != nil {
			result.Hosts = append(result.Hosts, g.host)
		}
	}
	for _, next := range r.ordered() {
		needs := make([]string, len(next.needs))
		for i, needed := range next.needs {
			needs[i] = needed.id()
		}
		slices.Sort(needs)
		if next.join != nil {
			next.join.Needs = needs
			result.Joins = append(result.Joins, *next.join)
			continue
		}
		if next.Needs = slices.Compact(needs); next.wantedPlainly {
			next.IfChanged = nil
		}
		if next.TakesData && next.Consulted != nil {
			warnAhead(next.Step, next.Step)
		}
		result.Steps = append(result.Steps, next.Step)
	}
	return result
}

func (n *node) id() string {
	if n.join != nil {
		return n.join.ID
	}
	return n.ID
}

// ordered returns the nodes so that each follows all that it waits for, or reports a cycle across hosts.
func (r *resolver) ordered() []*node {
	preferred := slices.SortedFunc(slices.Values(r.made), byPosition)
	if r.Replay != nil && !slices.ContainsFunc(preferred, func(next *node) bool { return next.join != nil }) {
		inRecordedOrder(preferred)
	}
	ranks, frontier := make([]int, len(preferred)), dag.NewFrontier(len(preferred))
	for rank, next := range preferred {
		ranks[next.index] = rank
	}
	for rank, next := range preferred {
		for _, needed := range next.needs {
			frontier.Connect(ranks[needed.index], rank)
		}
		for i := 0; next.join == nil && i < len(next.OnFailure); i++ {
			frontier.Connect(ranks[r.nodeOf(next.OnFailure[i]).index], rank)
		}
	}
	nodesAt := func(order []int) []*node {
		nodes := make([]*node, len(order))
		for i, rank := range order {
			nodes[i] = preferred[rank]
		}
		return nodes
	}
	order, cycle := frontier.Order()
	if cycle != nil {
		r.reportCycle("", nodesAt(cycle))
	}
	return nodesAt(order)
}
