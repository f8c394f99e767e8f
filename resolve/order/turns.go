package order

import (
	"slices"

	"nopy/model/plan"
)

// formTurns makes a turn of each host's part of a stage: its step, with all that its hooks ask for.
func formTurns(g *graph) error {
	// A stage belongs to an entry, or to a cube that takes turns without `on`.
	stages := map[any]*plan.Stage{}
	for _, binding := range g.tree.Bindings {
		entry, node := binding.Entry, binding.Node
		var turn *plan.Turn
		requester := entry.List.Requester
		if requester != nil && !entry.IsShared {
			turn = g.of(requester).step.Turn
		}
		if entry.TakesTurns || binding.OwnTurn {
			var owner any = entry
			if binding.OwnTurn {
				owner = node.Cube
			}
			if stages[owner] == nil {
				stages[owner] = &plan.Stage{Window: entry.Window(len(entry.Hosts))}
			}
			turn = &plan.Turn{Stage: stages[owner], Parent: turn, Cube: node.Cube, Host: node.Host.Host, Visit: node.Visits && entry.TakesTurns}
			turn.Aside = requester != nil && requester.Cube.IsBuiltinTask() && !node.Cube.IsBuiltinTask()
			if node.SendsVisits {
				turn.Stage.Window = max(turn.Stage.Window, 1)
			}
		}
		if binding.IsNew() {
			g.of(node).step.Turn = turn
		}
	}
	return nil
}

// awaitShared has a turn begin when the shared dependencies of its steps have ended.
func awaitShared(g *graph) error {
	members := map[*plan.Turn][]*vertex{}
	for _, v := range g.steps {
		for turn := range v.step.Turns() {
			members[turn] = append(members[turn], v)
		}
	}
	for _, shared := range g.shared {
		for turn := range shared.requester.step.Turns() {
			waitInTurn(turn, members[turn], shared.end)
		}
	}
	return nil
}

// waitInTurn has a turn's members wait for a join, but for those that the join itself needs.
func waitInTurn(turn *plan.Turn, members []*vertex, join *vertex) {
	mayNeedMember := func(v *vertex) bool { return v.newest >= members[0].newest }
	_, needed := reachable(filter([]*vertex{join}, mayNeedMember), func(v *vertex) []*vertex { return filter(v.needs, mayNeedMember) })
	// A hook's step in an inner turn serves the dependency. The inner turns before that one cannot wait for it.
	if slices.ContainsFunc(members, func(v *vertex) bool { return needed[v] && v.step.Turn != turn }) {
		return
	}
	for _, v := range members {
		if v.node.Watched == nil && !needed[v] {
			v.waitFor(join)
		}
	}
}
