package expand

import (
	"cmp"
	"slices"

	"nopy/js"
	"nopy/model/plan"
	"nopy/resolve/hooks"
)

// expandNode plans all that a new step asks for, and the step in its place among those.
func (e *expander) expandNode(s scope, node *Node, manifest *js.Manifest) {
	defer node.Host.budget.enter(node.Cube, e.Hooks.Settler.ActiveTime())()
	if node.Cube.IsBuiltinTask() {
		e.noteBuiltinTask(node)
	}
	s.depth++
	s.speculative = s.speculative || e.NoDeps
	node.Ahead = e.bindAwaits(s, node, manifest)
	e.noteProducer(node)
	node.Ahead = append(node.Ahead, e.expandHooks(s, node, manifest, plan.Before)...)
	node.Ahead = append(node.Ahead, e.expandHooks(s, node, manifest, plan.Dependency)...)
	e.place(node)
	s.afterDepth++
	afterStart := len(e.tree.Nodes)
	node.Behind = e.expandHooks(s, node, manifest, plan.After)
	if result := e.run(node, manifest, plan.OnFailure); result != nil && result.Requests != nil {
		s.watch = e.watchOf(node, afterStart)
	}
	node.Handlers = e.expandHooks(s, node, manifest, plan.OnFailure)
}

// noteBuiltinTask marks the entries that have led to one. It waits for the steps before those, so they cannot move any more.
func (e *expander) noteBuiltinTask(node *Node) {
	if requester := node.Requester(); requester != nil && requester.Cube.IsBuiltinTask() {
		return
	}
	e.pinSince(0)
	for ; node != nil; node = node.Requester() {
		node.Origin.Entry.LeadsToBuiltinTask = true
	}
}

// place puts a step last in the order so far.
func (e *expander) place(node *Node) {
	e.lastPosition++
	node.Position = e.lastPosition
	if !node.Visits {
		steps := node.Host.stepsOf(node.Cube)
		steps.placed = append(steps.placed, node)
		node.rank = len(steps.placed)
	}
	if producers := e.producers[node.Cube]; producers != nil {
		clear(producers.sources)
	}
}

// watchOf returns a step with those of its after hooks, of which the new ones have been made since afterStart.
func (e *expander) watchOf(node *Node, afterStart int) *Group {
	steps := append([]*Node{node}, e.tree.Nodes[afterStart:]...)
	for _, binding := range node.Bindings {
		if requested := binding.Node; binding.Entry.List.Kind == plan.After && requested.Index < afterStart && requested.isPlaced() {
			steps = append(steps, requested)
		}
	}
	steps = slices.DeleteFunc(steps, func(other *Node) bool { return other.shared || other.Watched != node.Watched })
	pin(steps...)
	return &Group{steps}
}

// resultKey is what the result of hooks depends on, on one host.
type resultKey struct {
	kind     plan.Kind
	lenient  bool
	identity string
}

// run runs a step's hooks of one kind, once for equal values. It is nil if there are none, or after a problem.
func (e *expander) run(node *Node, manifest *js.Manifest, kind plan.Kind) *hooks.Result {
	if !hooks.Has(manifest, kind) || e.Removal || e.halted {
		return nil
	}
	on, key := node.Host, resultKey{kind, node.Values.Lenient, node.Values.Identity}
	if result, hasRun := on.results[key]; hasRun {
		return result
	}
	invocation := hooks.Invocation{Manifest: manifest, Kind: kind, Host: on.Host, TemplateHost: on.TemplateHost}
	result, err := e.Hooks.Run(e.ctx, node.Values, invocation)
	if err != nil {
		e.halt(err)
	}
	on.results[key] = result
	return result
}

// expandHooks plans what a step asks for with its hooks of one kind. Its dependencies are one list, and so is each request of a hook.
func (e *expander) expandHooks(s scope, node *Node, manifest *js.Manifest, kind plan.Kind) (lists []*List) {
	result := e.run(node, manifest, kind)
	if result == nil {
		return nil
	}
	node.Partial = node.Partial || result.Partial
	node.Read = append(node.Read, result.Variables...)
	node.HookSecrets = append(node.HookSecrets, result.Secrets...)
	s.speculative = s.speculative || node.Partial
	first := len(node.Bindings)
	var requests []Request
	for i, asked := range result.Requests {
		flat, err := e.Flatten(asked, node.Values.Variables)
		e.report(err)
		requests = append(requests, flat...)
		if kind == plan.Dependency && i < len(result.Requests)-1 {
			continue
		}
		inner := s
		inner.inTurn = s.inTurn || node.SendsVisits
		inner.dotenv = cmp.Or(s.dotenv, dotenvReadBy(manifest, result, asked))
		list := &List{Requester: node, Kind: kind, Hook: asked.Hook}
		lists = append(lists, e.expandList(inner, list, []*Host{node.Host}, requests))
		requests = nil
	}
	e.addRecheck(node, hooks.Invocation{Manifest: manifest, Kind: kind}, result, node.Bindings[first:])
	return lists
}
