package resolve

import (
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
)

// demand says who asks for a step, and how.
type demand struct {
	// from is nil for what the user named, and target is then the name of the target, if it was one.
	from   *node
	kind   plan.Kind
	target string
	// segment and stage say where on the command line that is, as a plan.Root does.
	segment, stage int
	// takesTurns is true when the request is a stage of its own.
	takesTurns bool
	// met holds the steps of the same target's earlier entries.
	met map[*node]bool
}

func (d demand) isHook() bool { return d.from != nil && d.kind != plan.Dependency }

// visits reports whether a request is a hook's with `on`, whose step belongs to the asker's turn alone.
func (d demand) visits(asked request) bool { return d.isHook() && asked.On != nil }

// meet returns the step that a request gets: a planned one where it may merge, else a new one. It is nil after a problem.
func (g *graph) meet(by demand, wanted *draft) (step *node, isNew bool) {
	if len(wanted.drawn) > 0 {
		g.askingOf(wanted) // a replay compares the recorded draw
	}
	agreeing := g.agreeingStep(by, wanted)
	if agreeing != nil && !g.hasOwnRecord(wanted) {
		return wanted.asking.metBy(agreeing), false
	}
	asked := g.askingOf(wanted)
	// A step that was named twice in the same way is one, whatever is overridden now.
	if step = g.stepOfRecord(wanted.named, func(step *node) bool { return step.asking.fingerprint == asked.fingerprint }); step != nil {
		return asked.metBy(step), false
	}
	if asked.step != nil && g.hasOwnRecord(wanted) {
		asked = g.askAgain(wanted)
	}
	if by.kind == plan.After && asked.record == nil && asked.settled == nil {
		asked.record = g.recordFromBeforeIDs(wanted)
	}
	if !g.settle(asked, wanted) {
		return nil, false
	}
	step = g.stepOfRecord(wanted.named, func(step *node) bool { return step.identity == asked.settled.identity })
	// The recorded entries of a target have been merged as far as they may be.
	if step == nil && (wanted.named == nil || by.target == "") && !by.visits(wanted.request) {
		step = g.equalStep(by, asked.settled)
	}
	if step != nil {
		return asked.metBy(step), false
	}
	if asked.step != nil {
		if asked = g.askAgain(wanted); !g.settle(asked, wanted) {
			return nil, false
		}
	}
	if step = g.add(by, asked, wanted); step != nil && agreeing != nil {
		// The request alone would not give this entry a step in the next replay.
		g.roots = append(g.roots, plan.Root{Link: plan.Link{Step: step.Step}})
	}
	return step, true
}

// agreeingStep returns a step whose values agree with every parameter of a dependency or a before hook.
// A step that is still gathering its own dependencies counts only from within an after hook.
func (g *graph) agreeingStep(by demand, wanted *draft) *node {
	if by.from == nil || by.kind == plan.After || by.kind == plan.OnFailure || by.visits(wanted.request) || len(g.byCube[wanted.cube]) == 0 {
		return nil
	}
	inputs := wanted.paramInputs()
	for _, step := range g.byCube[wanted.cube] {
		if (step.position > 0 || step.afterHooksAround < g.afterHooks) && step.agrees(inputs) && g.mayMeet(by, step) {
			return step
		}
	}
	return nil
}

func (n *node) agrees(params vars.Values) bool {
	if n.Variable(plan.ArgumentsKey).Key != "" { // it does something else than the task without them
		return false
	}
	for key, value := range params {
		if variable := n.Variable(key); variable.AsIs || n.LeavesToData(variable) || !value.Equal(variable.Input) {
			return false
		}
	}
	return true
}

// equalStep returns a step with the same values. For an after hook that is the last such step, which moves behind the hook's cube.
func (g *graph) equalStep(by demand, wanted *settled) *node {
	var equal []*node
	for _, step := range g.byCube[wanted.cube] {
		if step.identity == wanted.identity && g.mayMeet(by, step) {
			equal = append(equal, step)
		}
	}
	if len(equal) == 0 {
		return nil
	}
	if by.kind != plan.After {
		return equal[0]
	}
	if last := slices.MaxFunc(equal, byPosition); g.moveBehind(last, by.from) {
		return last
	}
	return nil
}

// mayMeet reports whether a planned step stands where it can serve a request.
func (g *graph) mayMeet(by demand, step *node) bool {
	if by.met[step] || step.rescue != g.rescue || by.kind == plan.OnFailure {
		return false
	}
	if by.kind == plan.After || step.position == 0 {
		return true
	}
	for _, later := range g.byCube[step.Cube] {
		// A target's entries keep their order. What a before hook asks for must still hold, and so must a task's files.
		undoes := later.identity != step.identity && (by.kind == plan.Before || step.files.SharedProduct(later.files) != "")
		if later.position > step.position && later.rescue == step.rescue && (by.met[later] || undoes) {
			return false
		}
	}
	// A step that was moved behind the asker cannot also run ahead of it.
	return !step.moved || by.from == nil || by.from.graph != g || !slices.Contains(g.edges.Dependents(by.from), step)
}

// moveBehind moves a step, with all that follows from it, behind the cube whose after hook asks for it.
// It does not where that would undo an order that someone else relies on.
func (g *graph) moveBehind(step, asker *node) bool {
	followers := g.edges.Dependents(step)
	if step == asker || step.pinned && step.position > 0 || slices.Contains(followers, asker) {
		return false
	}
	followers = slices.DeleteFunc(followers, func(follower *node) bool { return follower.position == 0 })
	if slices.ContainsFunc(followers, func(follower *node) bool { return follower.Cube == step.Cube || g.mustStay(follower) }) {
		return false
	}
	if step.position > 0 {
		slices.SortFunc(followers, byPosition)
		for _, moved := range append([]*node{step}, followers...) {
			moved.moved = true
			g.putLast(moved)
		}
	}
	return true
}

// mustStay reports whether moving a step would take it out of its stage or its target, past another step of its cube, or away from its before hooks.
func (g *graph) mustStay(step *node) bool {
	return step.pinned || step.inTarget || slices.ContainsFunc(g.byCube[step.Cube], func(other *node) bool { return other.position > step.position }) ||
		slices.ContainsFunc(step.Links, func(link plan.Link) bool { return link.Kind == plan.Before })
}
