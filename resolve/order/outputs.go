package order

import (
	"slices"

	"nopy/model/plan"
	"nopy/resolve/expand"
)

// awaitOutputs has a step wait for those whose outputs it is given.
func awaitOutputs(g *graph) error {
	for _, v := range g.steps {
		v.needs = append(v.needs, g.awaited(v.node)...)
		for _, recheck := range v.node.Rechecks {
			for _, await := range recheck.Awaits {
				g.endOf(await.Sources) // a join has to be there when the steps are sorted
			}
		}
	}
	return nil
}

// awaited returns what a step waits for because of its references.
func (g *graph) awaited(node *expand.Node) (awaited []*vertex) {
	for _, await := range node.Awaits {
		if node.Watched == nil {
			awaited = append(awaited, g.endOf(await.Sources))
			continue
		}
		// A handler runs after a failure of those that it watches, so it reads their outputs as they then are.
		for _, source := range await.Sources.Nodes {
			if !slices.Contains(node.Watched.Nodes, source) {
				awaited = append(awaited, g.of(source))
			}
		}
	}
	return filter(awaited, func(v *vertex) bool { return v != nil })
}

// endOf returns what ends when the steps behind a reference have. One join serves all that wait for several.
func (g *graph) endOf(sources *expand.Group) *vertex {
	if len(sources.Nodes) == 1 {
		return g.of(sources.Nodes[0])
	}
	if g.sourceEnds[sources] == nil && sources.Nodes != nil {
		g.sourceEnds[sources] = g.join(g.allOf(sources.Nodes))
		g.sourceEnds[sources].join.OfOutputs = true
	}
	return g.sourceEnds[sources]
}

// holdForRechecks makes a hook's steps wait for the outputs that the hook has read, so that it can be rechecked
// before they start. It never changes the order: a step that comes before an output's source does not wait for it.
func holdForRechecks(g *graph) error {
	ranks := ranksOf(g.final)
	for _, join := range g.joins {
		for _, needed := range join.needs {
			ranks[join] = max(ranks[join], ranks[needed.server()])
		}
	}
	// held lists, for each step, the ends of the sources that it and the steps below it wait for.
	held := make([][]*vertex, len(g.steps))
	for i, v := range g.steps {
		if requester := v.node.Requester(); requester != nil {
			held[i] = slices.Clip(held[requester.Index])
		}
		for _, recheck := range v.node.Rechecks {
			for _, await := range recheck.Awaits {
				if end := g.endOf(await.Sources); end != nil && !slices.Contains(held[i], end) {
					held[i] = append(held[i], end)
				}
			}
		}
		if v.node.Watched == nil && v.mergedInto == nil {
			v.needs = append(v.needs, filter(held[i], func(end *vertex) bool { return ranks[end.server()] < ranks[v] })...)
		}
	}
	return nil
}

// attachRechecks gives each step the rechecks of its own hooks and of all that led to it.
// A step of onFailure hooks must be able to run when another of the cube's hooks has been found wrong.
func attachRechecks(g *graph) error {
	type chains struct{ all, ofHandlers *plan.Recheck }
	below := make([]chains, len(g.steps))
	for i, v := range g.steps {
		var outer *plan.Recheck
		if list := v.node.Origin.Entry.List; list.Kind == plan.OnFailure {
			outer = below[list.Requester.Index].ofHandlers
		} else if list.Requester != nil {
			outer = below[list.Requester.Index].all
		}
		own, step := chains{outer, outer}, v.server().step
		for _, recheck := range v.node.Rechecks {
			check := plan.Recheck{
				Step: step, Kind: recheck.Kind, Host: v.node.Host.Host,
				Awaits: g.awaitsOf(recheck.Awaits), OpenKeys: recheck.OpenKeys, Unpassed: recheck.Unpassed, Ambient: recheck.Ambient, Outer: own.all,
			}
			own.all = &check
			if recheck.Kind == plan.OnFailure {
				own.ofHandlers = new(check)
				own.ofHandlers.Outer = outer
			}
		}
		below[i] = own
		if own.all != nil {
			step.Rechecks = append(step.Rechecks, own.all)
		}
	}
	return nil
}
