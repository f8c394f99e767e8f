package expand

import (
	"cmp"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
)

// bind returns the step that a request gets: a planned one where it may merge, else a new one. It is nil after a problem.
func (e *expander) bind(d *demand) *Node {
	if len(d.Drawn) > 0 {
		e.findUse(d) // a replay compares the recorded draw
	}
	node := d.agreeingStep()
	if node != nil && d.wouldLoseRecord() {
		d.countsAsNamed = true
		node = nil
	}
	if node == nil {
		e.findUse(d)
		node = e.stepOfUse(d)
	}
	if node != nil && d.use != nil {
		d.use.node = cmp.Or(d.use.node, node)
	}
	return node
}

// wouldLoseRecord reports whether merging would leave an unlinked record unused: one fits the request, and every step that agrees was named by the user.
func (d *demand) wouldLoseRecord() bool {
	if d.host.Records == nil || d.host.Records.UnlinkedRecord(Lookup{Cube: d.cube.ID, Params: d.inputs, Drawn: d.Drawn}) == nil {
		return false
	}
	return !slices.ContainsFunc(d.host.stepsOf(d.cube).mergeable, func(node *Node) bool { return node.Origin.Request.Record == nil && node.agrees(d.inputs) })
}

func (e *expander) stepOfUse(d *demand) *Node {
	// A step that was named twice in the same way is one, whatever is overridden now.
	if node := d.stepOfRecord(func(node *Node) bool { return node.use.fingerprint == d.use.fingerprint }); node != nil {
		return node
	}
	if d.use.node != nil && (d.Record != nil || d.countsAsNamed) {
		e.useAgain(d)
	}
	if !e.settle(d) {
		return nil
	}
	node := d.stepOfRecord(func(node *Node) bool { return node.Values.Identity == d.use.settled.Identity })
	// The recorded entries of a target have been merged as far as they may be.
	if node == nil && (d.Record == nil || d.list.Target == "") && !d.visits() {
		node = e.equalStep(d)
	}
	if node != nil {
		return node
	}
	if d.use.node != nil {
		e.useAgain(d)
	}
	if !e.settle(d) {
		return nil
	}
	return e.add(d)
}

// stepOfRecord returns a step that has the record of a named request, and that fits.
func (d *demand) stepOfRecord(fits func(*Node) bool) *Node {
	if d.Record == nil {
		return nil
	}
	for _, node := range d.host.stepsOf(d.cube).having(byRecord, d.Record.ID) {
		if node.Record == d.Record && fits(node) {
			return node
		}
	}
	return nil
}

// agreeingStep returns a step whose values agree with every parameter of a dependency or a before hook.
// A step that is still gathering its own dependencies counts only from within an after hook.
func (d *demand) agreeingStep() *Node {
	if d.list.Kind != plan.Dependency && d.list.Kind != plan.Before || d.visits() {
		return nil
	}
	for _, node := range d.host.stepsOf(d.cube).mayAgreeWith(d.inputs) {
		if (node.isPlaced() || node.afterDepth < d.scope.afterDepth) && node.agrees(d.inputs) && d.canServe(node) {
			return node
		}
	}
	return nil
}

func (n *Node) agrees(inputs vars.Values) bool {
	if n.Values.Variable(plan.ArgumentsKey).Key != "" { // it does something else than the task without them
		return false
	}
	for key, input := range inputs {
		variable := n.Values.Variable(key)
		if variable.Is(vars.Final) || n.Values.TakesData && variable.Open || !input.Equal(variable.Input) {
			return false
		}
	}
	return true
}

// equalStep returns a step with the same values. For an after hook that is the last such step, which moves behind the hook's cube.
func (e *expander) equalStep(d *demand) *Node {
	var last *Node
	for _, node := range d.host.stepsOf(d.cube).having(byIdentity, d.use.settled.Identity) {
		switch {
		case !d.canServe(node):
		case d.list.Kind != plan.After:
			return node
		case last == nil || node.Position > last.Position:
			last = node
		}
	}
	if last != nil && e.moveBehindRequester(d, last) {
		return last
	}
	return nil
}

// canServe reports whether a planned step stands where it can serve a request.
func (d *demand) canServe(node *Node) bool {
	if d.siblings[node] || node.Watched != d.scope.watch || d.list.Kind == plan.OnFailure {
		return false
	}
	if d.list.Kind == plan.After || !node.isPlaced() {
		return true
	}
	if d.isUndone(node) {
		return false
	}
	// A step that was moved behind the requester cannot also run ahead of it.
	requester := d.list.Requester
	return !node.moved || requester == nil || requester.Host != d.host || d.host.graph.Path(requester, node) == nil
}

// isUndone reports whether a later step of the cube keeps a planned one from serving the request. That is so if the later one is
// an earlier entry of the same target, if it has other values and the request is a before hook's, or if it overwrites the task's files.
func (d *demand) isUndone(node *Node) bool {
	steps := d.host.stepsOf(d.cube)
	isLater := func(other *Node) bool { return other.Position > node.Position && other.Watched == node.Watched }
	differsLater := func(other *Node) bool { return isLater(other) && other.Values.Identity != node.Values.Identity }
	isLaterSibling := func(other *Node) bool { return d.siblings[other] && isLater(other) }
	isOverwritten := func(pattern string) bool {
		return pattern[0] != '!' && slices.ContainsFunc(steps.having(byProduct, pattern), differsLater)
	}
	return d.siblings != nil && slices.ContainsFunc(node.placedAfter(), isLaterSibling) ||
		d.list.Kind == plan.Before && slices.ContainsFunc(node.placedAfter(), differsLater) ||
		slices.ContainsFunc(node.Values.Files.Generates, isOverwritten)
}

// moveBehindRequester moves a step, with all that follows from it, behind the cube whose after hook asks for it.
// It does not where that would undo an order that someone else relies on.
func (e *expander) moveBehindRequester(d *demand, node *Node) bool {
	requester := d.list.Requester
	if node == requester || node.pinned && node.isPlaced() {
		return false
	}
	followers := d.host.graph.Dependents(node)
	if slices.Contains(followers, requester) {
		return false
	}
	followers = slices.DeleteFunc(followers, func(follower *Node) bool { return !follower.isPlaced() })
	if slices.ContainsFunc(followers, func(follower *Node) bool { return follower.Cube == node.Cube || follower.mustStay() }) {
		return false
	}
	if node.isPlaced() {
		slices.SortFunc(followers, func(a, b *Node) int { return cmp.Compare(a.Position, b.Position) })
		d.moved = append([]*Node{node}, followers...)
		for _, moved := range d.moved {
			moved.moved = true
			e.place(moved)
		}
	}
	return true
}

// mustStay reports whether moving a step would take it out of its stage or its target, past another step of its cube, or away from its before hooks.
func (n *Node) mustStay() bool {
	return n.pinned || n.inTarget || len(n.placedAfter()) > 0 ||
		slices.ContainsFunc(n.Bindings, func(binding *Binding) bool { return binding.Entry.List.Kind == plan.Before })
}
