package resolve

import (
	"slices"

	"nopy/js"
	"nopy/model/plan"
)

// member is a step or a turn that is not part of a turn yet, or the join of some shared dependencies.
type member struct {
	step   *node
	turn   *plan.Turn
	shared *node
}

// mark is a moment of the planning, from which all that is planned later can be found.
type mark struct{ made, loose int }

func (r *resolver) mark() mark { return mark{len(r.made), len(r.loose)} }

// enclose makes a turn of all that has been planned since the mark. It begins when its shared dependencies have ended.
func (r *resolver) enclose(turn *plan.Turn, start mark) {
	members := slices.Clone(r.loose[start.loose:])
	r.loose = append(r.loose[:start.loose], member{turn: turn})
	for _, next := range members {
		switch {
		case next.step != nil:
			next.step.Turn, next.step.pinned = turn, true
		case next.turn != nil:
			next.turn.Parent = turn
		case next.shared != nil:
			r.waitForShared(next.shared, turn, start)
			r.loose = append(r.loose, next)
		}
	}
}

// waitForShared has a turn's steps wait for a join, but for those that the join itself needs.
func (r *resolver) waitForShared(join *node, turn *plan.Turn, start mark) {
	needed := map[*node]bool{}
	var visit func(*node)
	visit = func(next *node) {
		if next.index < start.made || needed[next] {
			return
		}
		needed[next] = true
		for _, earlier := range next.needs {
			visit(earlier)
		}
	}
	visit(join)
	for step := range needed {
		// A hook's step in an inner turn has met the dependency. The inner turns before that one cannot wait for it.
		if step.join == nil && !step.shared && step.Turn != nil && step.Turn != turn {
			return
		}
	}
	for _, step := range r.made[start.made:] {
		if step.join == nil && !step.shared && step.rescue == nil && !needed[step] {
			step.needs = append(step.needs, join)
		}
	}
}

// takeTurnsOneAtATime serves a cube whose hooks reach other hosts, although no `on` asked for it.
func (r *resolver) takeTurnsOneAtATime(step *node, start mark) {
	stage := r.implicitStages[step.Cube]
	if stage == nil {
		stage = &plan.Stage{Window: 1}
		r.implicitStages[step.Cube] = stage
	}
	// A turn within a turn of the same stage would wait for itself.
	if !slices.ContainsFunc(r.made[step.index+1:], func(inner *node) bool { return inner.join == nil && inner.Cube == step.Cube }) {
		r.enclose(&plan.Turn{Stage: stage, Cube: step.Cube, Host: step.Host}, start)
	}
}

// rescue is the steps of one cube's onFailure hooks, which merge with no others and depend only on each other.
type rescue struct {
	watched []*plan.Step
	last    *node
}

func (r *rescue) add(step *node) {
	if step.OnFailure = r.watched; r.last != nil {
		step.needs = append(step.needs, r.last)
	}
	r.last = step
}

// planRescue plans a step's onFailure hooks. The steps of its after hooks have been made since afterStart.
func (g *graph) planRescue(step *node, manifest *js.Manifest, afterStart int) {
	if g.requestsOf(step, manifest, plan.OnFailure) == nil {
		return
	}
	watched := append([]*node{step}, g.made[afterStart:]...)
	for _, link := range step.Links {
		if linked := g.nodeOf(link.Step); link.Kind == plan.After && linked.index < afterStart && linked.position > 0 {
			watched = append(watched, linked)
		}
	}
	g.scope = scope{rescue: &rescue{}}
	for _, other := range watched {
		if other.join == nil && !other.shared && other.rescue == step.rescue {
			other.pinned, g.rescue.watched = true, append(g.rescue.watched, other.Step)
		}
	}
	g.follow(step, manifest, plan.OnFailure)
}
