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
	"nopy/resolve/hooks"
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
	// countsAsNamed marks a request that gets its own step only through its record, and so would not in the next replay.
	countsAsNamed bool
}

// visits reports whether it is a hook's request with `on`, whose step belongs to the asker's turn alone.
func (d *demand) visits() bool { return d.list.IsHook() && d.On != nil }

// expandRequest gives a step to a request, and plans what a new step asks for. It is nil after a problem.
func (e *expander) expandRequest(s scope, entry *Entry, on *Host, request Request) *Meeting {
	d := e.demandOf(s, entry.List, on, request)
	if d == nil || !e.mayPlace(d) {
		return nil
	}
	meeting := &Meeting{Entry: entry, Made: Span{From: len(e.tree.Nodes)}}
	meeting.Node = e.meet(d)
	if meeting.Node == nil {
		return nil
	}
	meeting.Request, meeting.Moved = d.Request, d.moved
	node := meeting.Node
	node.Origin = cmp.Or(node.Origin, meeting)
	meeting.IsNamed = entry.List.Asker == nil || d.countsAsNamed && meeting.IsNew()
	node.inTarget = node.inTarget || request.InTarget || entry.List.Target != ""
	request.siblings.add(node)
	e.tree.Meetings = append(e.tree.Meetings, meeting)
	e.link(meeting)
	if meeting.IsNew() {
		e.expandNode(s, node, d.manifest)
		// A turn within a turn of the same cube would wait for itself.
		meeting.OwnTurn = node.SendsVisits && !entry.TakesTurns &&
			!slices.ContainsFunc(e.tree.Nodes[node.Index+1:], func(inner *Node) bool { return inner.Cube == node.Cube })
	}
	meeting.Made.To = len(e.tree.Nodes)
	return meeting
}

// demandOf loads the cube of a request, and checks its parameters.
func (e *expander) demandOf(s scope, list *List, on *Host, request Request) *demand {
	if e.halted {
		return nil
	}
	cube := e.Catalog[request.Cube]
	manifest, err := e.Engine.ManifestOf(cube)
	if err = cmp.Or(e.ctx.Err(), err); err == nil && e.Removal {
		if err := checkRemovable(cube); err != nil {
			e.report(err)
			return nil
		}
	} else if err != nil {
		e.halt(err)
		return nil
	}
	d := &demand{Request: request, scope: s, list: list, host: on, cube: cube, manifest: manifest}
	for _, key := range request.Params.Keys() {
		e.Hooks.Settler.Hide(key, request.Params[key])
		e.checkParam(d, key)
	}
	d.Params = e.delivered(cube, request.Params)
	d.inputs = values.Inputs(manifest, d.Params)
	return d
}

func checkRemovable(cube *plan.Cube) error {
	if cube.Task != nil {
		return fmt.Errorf("%s cannot be uninstalled, because a task has no remove.py\nwrite a task that undoes it, or make it a cube", cube.ID)
	}
	if _, err := os.Stat(cube.ScriptPath()); err != nil {
		return fmt.Errorf("%s cannot be uninstalled, because it has no %s\nwrite one in %s; `nopy show %[1]s` may say why there is none", cube.ID, cube.ScriptFile, cube.Dir)
	}
	return nil
}

// delivered returns the parameters that reach a cube: a secret only if it declares it, and in a removal no output.
func (e *expander) delivered(cube *plan.Cube, params vars.Values) vars.Values {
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
	if err := checkSpelling(place, key, d.cube.ID, d.cube.Keys, variablesOf(d.list.Asker)); err != nil {
		e.report(err)
	} else if e.Validate {
		e.Warn(fmt.Sprintf("%s passes %s, which %s does not declare\n%s", place, key, d.cube.ID, suggest.Hint(key, d.cube.Keys, "add it to that cube's schema")))
	}
}

func variablesOf(node *Node) []plan.Variable {
	if node == nil {
		return nil
	}
	return node.Values.Variables
}

// mayPlace reports whether a cube can run where it is asked for, and notes a use of the run's hosts.
func (e *expander) mayPlace(d *demand) bool {
	cube, on := d.cube, d.host
	switch runsCommands := !cube.OnlyGathers() || d.manifest.Outputs != nil; {
	case cube.IsLocalTask() && runsCommands && d.On != nil && on.Name != host.Local:
		e.report(fmt.Errorf("%s: on sends the task %s to %s, but it runs on this machine\ntake on away, or give the task remote: true", d.Place, cube.ID, strings.Join(d.On, ", ")))
	case cube.IsLocalTask() || e.NoDeps && d.list.Asker != nil:
		return true
	case d.scope.dotenv != nil:
		e.report(d.scope.dotenv.refusal(cube))
	case on.Host.Host == host.None:
		e.halt(fmt.Errorf("%s runs on a host, but %w", cube.ID, ErrNeedsHosts))
	case cube.Task != nil && cube.Task.Deploy != "" && cube.Task.Unless != "" && !on.HasShell() && on.Spec != "":
		e.report(fmt.Errorf("task %s: nopy cannot run unless on %s\nname its hosts one by one, or decide in the deploy script", cube.ID, on.Spec))
	default:
		e.tree.UsesRunHosts = e.tree.UsesRunHosts || !d.scope.placed
		return true
	}
	return false
}

// add makes a step for a request. It is nil after a problem.
func (e *expander) add(d *demand) *Node {
	if err := d.host.budget.spend(d, e.Hooks.Settler.Waited); err != nil {
		e.report(at(d.Place, err))
		e.halted = true
		return nil
	}
	if cycle := repetition(d); cycle != nil {
		e.report(CycleError(d.Place, cycle))
		return nil
	}
	node := &Node{
		Cube: d.cube, Host: d.host, Values: d.use.settled.Settled, Record: d.use.record, Index: len(e.tree.Nodes),
		Confirm: d.manifest.Confirm, Visits: d.visits(), Watched: d.scope.watch,
		use: d.use, afterDepth: d.scope.afterDepth, pinned: d.scope.watch != nil,
	}
	if !e.Removal {
		node.Outputs = d.manifest.Outputs
	}
	d.use.node = node
	d.host.Nodes = append(d.host.Nodes, node)
	d.host.stepsOf(d.cube).add(node)
	e.tree.Nodes = append(e.tree.Nodes, node)
	return node
}

// repetition returns the askers from one step with the request's values down to a second. A step may
// lead to one of equal values, but if that one does too, so would all that follow.
func repetition(d *demand) (cycle []*Node) {
	identity := d.use.settled.Identity
	if !d.host.budget.isWithin(d.cube) {
		return nil
	}
	repeats := 0
	for asker := d.list.Asker; asker != nil; asker = asker.Asker() {
		if repeats == 1 {
			cycle = append(cycle, asker)
		}
		if asker.Host == d.host && asker.Values.Identity == identity {
			repeats++
		}
		if repeats == 2 {
			slices.Reverse(cycle)
			return cycle
		}
	}
	return nil
}

// link adds a meeting to its asker, and to the graph where both steps are of one host. A cycle across hosts shows when the plan is ordered.
func (e *expander) link(meeting *Meeting) {
	list, node := meeting.Entry.List, meeting.Node
	asker := list.Asker
	if asker == nil {
		return
	}
	asker.Meetings = append(asker.Meetings, meeting)
	asker.SendsVisits = asker.SendsVisits || node.Visits && node.Host != asker.Host
	switch on := node.Host; {
	case list.Kind == plan.OnFailure:
	case on != asker.Host || node.Visits || asker.Visits:
		pin(node, asker)
	case list.Kind == plan.After:
		on.graph.Connect(asker, node)
	default:
		on.mayCycle = on.mayCycle || !meeting.IsNew() && !node.isPlaced()
		if on.mayCycle && !meeting.IsNew() {
			if cycle := on.graph.Path(asker, node); cycle != nil {
				slices.Reverse(cycle)
				e.report(CycleError(meeting.Request.Place, cycle))
				return
			}
		}
		on.graph.Connect(node, asker)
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

// expandNode plans all that a new step asks for, and the step in its place among those.
func (e *expander) expandNode(s scope, node *Node, manifest *js.Manifest) {
	defer node.Host.budget.enter(node.Cube, e.Hooks.Settler.Waited)()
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

// place puts a step last in the order so far.
func (e *expander) place(node *Node) {
	e.lastPosition++
	node.Position = e.lastPosition
	node.Host.stepsOf(node.Cube).notePlaced(node)
	if producers := e.producers[node.Cube]; producers != nil {
		clear(producers.sources)
	}
}

// watchOf returns a step with those of its after hooks, of which the new ones have been made since afterStart.
func (e *expander) watchOf(node *Node, afterStart int) *Watch {
	steps := append([]*Node{node}, e.tree.Nodes[afterStart:]...)
	for _, meeting := range node.Meetings {
		if met := meeting.Node; meeting.Entry.List.Kind == plan.After && met.Index < afterStart && met.isPlaced() {
			steps = append(steps, met)
		}
	}
	steps = slices.DeleteFunc(steps, func(other *Node) bool { return other.shared || other.Watched != node.Watched })
	pin(steps...)
	return &Watch{steps}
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
	subject := hooks.Subject{Manifest: manifest, Kind: kind, Host: on.Host.Host}
	if on.Memory != nil {
		subject.FormerHost = on.Memory.FormerHost()
	}
	result, err := e.Hooks.Run(e.ctx, node.Values, subject)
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
	e.noteReads(node, result)
	s.speculative = s.speculative || node.Partial
	first := len(node.Meetings)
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
		inner.dotenv = cmp.Or(s.dotenv, dotenvReadBy(node, result, asked))
		list := &List{Asker: node, Kind: kind, Hook: asked.Hook}
		e.expandList(inner, list, []*Host{node.Host}, Stages(requests))
		lists, requests = append(lists, list), nil
	}
	e.noteDecision(node, kind, result, node.Meetings[first:], hooks.Subject{Manifest: manifest, Kind: kind}.Place)
	return lists
}

func (e *expander) noteReads(node *Node, result *hooks.Result) {
	node.Partial = node.Partial || result.Partial
	node.HookSecrets = append(node.HookSecrets, result.Secrets...)
	node.SecretsRead = append(node.SecretsRead, result.Secrets...)
	for _, variable := range node.Values.Variables {
		if result.HasRead(variable.Key) && e.Hooks.Settler.HoldsSecret(node.Cube, variable) {
			node.SecretsRead = append(node.SecretsRead, variable)
		}
	}
}

// dotenvRead is a hook's reading of a value from a dotenv file.
type dotenvRead struct {
	hook     string
	variable plan.Variable
}

func dotenvReadBy(node *Node, result *hooks.Result, asked hooks.Request) *dotenvRead {
	for _, variable := range node.Values.Variables {
		if variable.Is(vars.Dotenv) && slices.Contains(result.Read[asked.Hook], variable.Key) {
			return &dotenvRead{asked.Place, variable}
		}
	}
	return nil
}

func (r *dotenvRead) refusal(cube *plan.Cube) error {
	return fmt.Errorf("%s: it reads %s from %s and leads to %s, but a dotenv file never changes a server\npass %[2]s=value, or set it in the config instead",
		r.hook, r.variable.Key, r.variable.Winner().Place, cube.ID)
}
