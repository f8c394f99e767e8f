package order

import (
	"slices"

	"nopy/model/plan"
	"nopy/resolve/expand"
)

// member is a step or a turn that is not part of a turn yet, or the join of some shared dependencies.
type member struct {
	step   *vertex
	turn   *plan.Turn
	shared *vertex
}

// turnMaker goes through the tree. Each of its methods adds what it finds to the members so far, and returns them.
type turnMaker struct {
	*graph
	isShared map[*vertex]bool
	// ownStages holds the stage of each cube that takes turns without `on`.
	ownStages map[*plan.Cube]*plan.Stage
}

// formTurns makes a turn of each host's part of a stage: its step, with all that its hooks ask for.
func formTurns(g *graph) error {
	t := turnMaker{g, map[*vertex]bool{}, map[*plan.Cube]*plan.Stage{}}
	for _, lists := range g.tree.Segments {
		t.inLists(lists, nil)
	}
	return nil
}

func (t turnMaker) inLists(lists []*expand.List, members []member) []member {
	for _, list := range lists {
		first := len(members)
		for i, entry := range list.Entries {
			members = t.inEntry(entry, members)
			if i+1 != list.Shared {
				continue
			}
			// Shared dependencies belong to no turn around them.
			for _, v := range t.made(expand.Span{From: list.Entries[0].Made.From, To: entry.Made.To}) {
				t.isShared[v] = true
			}
			members = append(members[:first], member{shared: t.sharedEnds[list]})
		}
	}
	return members
}

func (t turnMaker) inEntry(entry *expand.Entry, members []member) []member {
	var stage *plan.Stage
	if entry.TakesTurns {
		stage = &plan.Stage{Window: entry.Window(len(entry.Hosts))}
	}
	for _, meeting := range entry.Meetings {
		node, first := meeting.Node, len(members)
		if meeting.IsNew() {
			members = append(members, member{step: t.of(node)})
			for _, lists := range [][]*expand.List{node.Ahead, node.Behind, node.Handlers} {
				members = t.inLists(lists, members)
			}
		}
		if !entry.TakesTurns && !meeting.OwnTurn {
			continue
		}
		turn := &plan.Turn{Stage: stage, Cube: node.Cube, Host: node.Host.Host.Host, Visit: node.Visits && entry.TakesTurns}
		if meeting.OwnTurn {
			turn.Stage = t.ownStageOf(node.Cube)
		}
		if node.SendsVisits && turn.Stage.Window == 0 {
			turn.Stage.Window = 1
		}
		members = append(members[:first], t.enclose(turn, slices.Clone(members[first:]), meeting.Made)...)
	}
	return members
}

func (t turnMaker) ownStageOf(cube *plan.Cube) *plan.Stage {
	if t.ownStages[cube] == nil {
		t.ownStages[cube] = &plan.Stage{}
	}
	return t.ownStages[cube]
}

// enclose makes members part of a turn, which begins when its shared dependencies have ended. It returns what an outer turn gets.
func (t turnMaker) enclose(turn *plan.Turn, members []member, made expand.Span) []member {
	outer := []member{{turn: turn}}
	for _, next := range members {
		switch {
		case next.step != nil:
			next.step.step.Turn = turn
		case next.turn != nil:
			next.turn.Parent = turn
		case next.shared != nil:
			t.waitForShared(next.shared, turn, made)
			outer = append(outer, next)
		}
	}
	return outer
}

// waitForShared has a turn's steps wait for a join, but for those that the join itself needs.
func (t turnMaker) waitForShared(join *vertex, turn *plan.Turn, made expand.Span) {
	needed := map[*vertex]bool{}
	var visit func(*vertex)
	visit = func(v *vertex) {
		if v.newest < made.From || needed[v] {
			return
		}
		needed[v] = true
		for _, earlier := range v.needs {
			visit(earlier)
		}
	}
	visit(join)
	for v := range needed {
		// A hook's step in an inner turn has met the dependency. The inner turns before that one cannot wait for it.
		if v.step != nil && !t.isShared[v] && v.step.Turn != nil && v.step.Turn != turn {
			return
		}
	}
	for _, v := range t.made(made) {
		if !t.isShared[v] && v.node.Watched == nil && !needed[v] {
			v.waitFor(join)
		}
	}
}
