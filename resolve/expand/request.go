package expand

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// ErrNeedsHosts says that a task has asked for a cube, and that the request has no host to put it on.
var ErrNeedsHosts = errors.New("no host is named, and nopy never guesses one\npass --host HOST, or --host @local for this machine")

// demand is a request for one cube on one host, while its step is being found. Nothing keeps it, so its manifest can be freed.
type demand struct {
	Request
	scope    scope
	list     *List
	host     *Host
	cube     *plan.Cube
	manifest *js.Manifest
	// inputs are the parameters as the schema reads them.
	inputs vars.Values
	use    *use
	// moved lists the steps that have moved for it.
	moved []*Node
	// countsAsNamed marks a request that gets its own step only because of its record. Unless the new
	// session lists it as named, the next replay would merge it.
	countsAsNamed bool
}

// visits reports whether it is a hook's request with `on`, whose step belongs to the requester's turn alone.
func (d *demand) visits() bool { return d.list.IsHook() && d.On != nil }

// expandRequest gives a step to a request, and plans what a new step asks for. It is nil after a problem.
func (e *expander) expandRequest(s scope, entry *Entry, on *Host, request Request) *Binding {
	d := e.demandOf(s, entry.List, on, request)
	if d == nil || !e.mayPlace(d) {
		return nil
	}
	binding := &Binding{Entry: entry, Extent: e.now()}
	binding.Node = e.bind(d)
	if binding.Node == nil {
		return nil
	}
	binding.Request, binding.Moved = d.Request, d.moved
	node := binding.Node
	node.Origin = cmp.Or(node.Origin, binding)
	binding.IsNamed = entry.List.Requester == nil || d.countsAsNamed && binding.IsNew()
	node.inTarget = node.inTarget || request.siblings != nil || entry.List.Target != ""
	if request.siblings != nil {
		request.siblings[node] = true
	}
	e.tree.Bindings = append(e.tree.Bindings, binding)
	e.link(binding)
	if binding.IsNew() {
		e.expandNode(s, node, d.manifest)
		// A turn within a turn of the same cube would wait for itself.
		binding.OwnTurn = node.SendsVisits && !entry.TakesTurns &&
			!slices.ContainsFunc(e.tree.Nodes[node.Index+1:], func(inner *Node) bool { return inner.Cube == node.Cube })
	}
	binding.Extent = e.since(binding.Extent)
	return binding
}

// demandOf loads the cube of a request, and checks its parameters.
func (e *expander) demandOf(s scope, list *List, on *Host, request Request) *demand {
	cube := e.Catalog[request.Cube]
	if e.halted || cube == nil {
		return nil
	}
	manifest, err := e.Engine.ManifestOf(cube)
	if err = cmp.Or(e.ctx.Err(), err); err != nil {
		e.halt(err)
		return nil
	}
	d := &demand{Request: request, scope: s, list: list, host: on, cube: cube, manifest: manifest}
	for _, key := range request.Params.Keys() {
		e.Hooks.Settler.Mask(key, request.Params[key])
		e.checkParam(d, key)
	}
	d.Params = e.paramsFor(cube, request.Params)
	d.inputs = values.Inputs(manifest, d.Params)
	return d
}

// paramsFor returns the parameters that reach a cube: a secret only if it declares it, and in a removal no output.
func (e *expander) paramsFor(cube *plan.Cube, params vars.Values) vars.Values {
	params = maps.Clone(params)
	maps.DeleteFunc(params, func(key string, value vars.Value) bool {
		return e.Hooks.Settler.Secrets.Keys[key] && !slices.Contains(cube.Keys, key) || e.Removal && value.HoldsReference()
	})
	return params
}

// checkParam looks at a parameter that the cube may not declare. A recorded one has had its effect already.
func (e *expander) checkParam(d *demand, key string) {
	if slices.Contains(d.cube.Keys, key) || key == plan.ArgumentsKey || d.Record != nil {
		return
	}
	place := cmp.Or(d.Entries[key], d.Place)
	var exempt []plan.Variable
	if d.list.Requester != nil {
		exempt = d.list.Requester.Values.Variables
	}
	// A built-in cube reads only its own keys. Those of pyinfra, such as ssh_user, are not in capitals.
	isUseless := d.cube.Source.Builtin && key == strings.ToUpper(key) && !hasKey(exempt, key)
	undeclared := fmt.Sprintf("%s passes %s, which %s does not declare", place, key, d.cube.ID)
	switch err := checkSpelling(place, key, d.cube.ID, d.cube.Keys, exempt); {
	case isUseless:
		e.report(fmt.Errorf("%s\n%s", undeclared, suggest.Hint(key, d.cube.Keys, "take it out; `nopy show "+d.cube.ID+"` lists its variables")))
	case err != nil:
		e.report(err)
	case e.Validate:
		e.Warn(undeclared + "\n" + suggest.Hint(key, d.cube.Keys, "add it to that cube's schema"))
	}
}

// mayPlace reports whether a cube can run where it is asked for, and notes a use of the run's hosts.
func (e *expander) mayPlace(d *demand) bool {
	cube, on := d.cube, d.host
	switch runsCommands := !cube.OnlyGathers() || d.manifest.Outputs != nil; {
	case e.Removal && cube.Task != nil:
		e.report(fmt.Errorf("%s cannot be uninstalled, because a task has no remove.py\nwrite a task that undoes it, or make it a cube", cube.ID))
	case e.Removal && !exists(cube.ScriptPath()):
		e.report(fmt.Errorf("%s cannot be uninstalled, because it has no %s\nwrite one in %s; `nopy show %[1]s` may say why there is none", cube.ID, cube.ScriptFile, cube.Dir))
	case cube.IsLocalTask() && runsCommands && d.On != nil && on.Name != host.Local:
		e.report(fmt.Errorf("%s: on sends the task %s to %s, but it runs on this machine\ntake on away, or give the task remote: true", d.Place, cube.ID, strings.Join(d.On, ", ")))
	case cube.IsLocalTask() || e.NoDeps && d.list.Requester != nil:
		return true
	case d.scope.dotenv != nil:
		e.report(d.scope.dotenv.refusal(cube))
	case on.Host == host.None:
		e.halt(fmt.Errorf("%s runs on a host, but %w", cube.ID, ErrNeedsHosts))
	case cube.Task != nil && cube.Task.Deploy != "" && cube.Task.Unless != "" && !on.HasShell() && on.Spec != "":
		e.report(fmt.Errorf("task %s: nopy cannot run unless on %s\nname its hosts one by one, or decide in the deploy script", cube.ID, on.Spec))
	default:
		e.tree.UsesRunHosts = e.tree.UsesRunHosts || !d.scope.placed
		return true
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// add makes a step for a request. It is nil after a problem.
func (e *expander) add(d *demand) *Node {
	if err := d.host.budget.spend(d, e.Hooks.Settler.ActiveTime()); err != nil {
		e.report(at(d.Place, err))
		e.halted = true
		return nil
	}
	if cycle := findCycle(d); cycle != nil {
		e.report(CycleError(d.Place, cycle))
		return nil
	}
	node := &Node{
		Cube: d.cube, Host: d.host, Values: d.use.settled, Record: d.use.record, Index: len(e.tree.Nodes),
		Confirm: d.manifest.Confirm, Visits: d.visits(), Watched: d.scope.watch,
		use: d.use, afterDepth: d.scope.afterDepth, pinned: d.scope.watch != nil,
	}
	if !e.Removal {
		node.Outputs = d.manifest.Outputs
	}
	d.use.node = node
	d.host.Nodes = append(d.host.Nodes, node)
	if !node.Visits {
		steps := d.host.stepsOf(d.cube)
		steps.mergeable = append(steps.mergeable, node)
	}
	e.tree.Nodes = append(e.tree.Nodes, node)
	return node
}

// findCycle returns the chain of requesters between two steps that both have the request's values. A step
// may request one with equal values once. If that one does it again, the chain would never end.
func findCycle(d *demand) (cycle []*Node) {
	identity := d.use.settled.Identity
	if _, isWithin := d.host.budget.open[d.cube]; !isWithin {
		return nil
	}
	repeats := 0
	for requester := d.list.Requester; requester != nil; requester = requester.Requester() {
		if repeats == 1 {
			cycle = append(cycle, requester)
		}
		if requester.Host == d.host && requester.Values.Identity == identity {
			repeats++
		}
		if repeats == 2 {
			slices.Reverse(cycle)
			return cycle
		}
	}
	return nil
}

// link adds a binding to its requester, and to the graph where both steps are of one host. A cycle across hosts shows when the plan is ordered.
func (e *expander) link(binding *Binding) {
	list, node := binding.Entry.List, binding.Node
	requester := list.Requester
	if requester == nil {
		return
	}
	requester.Bindings = append(requester.Bindings, binding)
	requester.SendsVisits = requester.SendsVisits || node.Visits && node.Host != requester.Host
	switch on := node.Host; {
	case list.Kind == plan.OnFailure:
	case on != requester.Host || node.Visits || requester.Visits:
		pin(node, requester)
	case list.Kind == plan.After:
		on.graph.Connect(requester, node)
	default:
		on.mayCycle = on.mayCycle || !binding.IsNew() && !node.isPlaced()
		if on.mayCycle && !binding.IsNew() {
			if cycle := on.graph.Path(requester, node); cycle != nil {
				slices.Reverse(cycle)
				e.report(CycleError(binding.Request.Place, cycle))
				return
			}
		}
		on.graph.Connect(node, requester)
	}
}

// CycleError names the steps of a cycle, each of which waits for the next.
func CycleError(place string, cycle []*Node) error {
	crosses := slices.ContainsFunc(cycle, func(node *Node) bool { return node.Host != cycle[0].Host })
	names := make([]string, len(cycle))
	for i, node := range cycle {
		names[i] = node.Cube.ID
		if crosses && node.Host.Spec != "" {
			names[i] += " on " + node.Host.Spec
		}
	}
	return fmt.Errorf("%s: dependency cycle: %s → %s\ntake one of these dependencies or hooks away",
		cmp.Or(place, cycle[0].Cube.ManifestPath()), strings.Join(names, " → "), names[0])
}
