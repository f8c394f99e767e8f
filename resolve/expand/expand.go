// Package expand turns roots into a tree of steps, lazily: a step's hooks run once its values are settled.
//
// Each request is bound to a planned step where it may merge (merge.go), and else to a new one, whose own requests
// follow (node.go). Merging depends on position, so each step gets the next number once all that runs before it is planned.
// What waits for what is left to package order.
package expand

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"nopy/dag"
	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
	"nopy/resolve/hooks"
	"nopy/resolve/values"
)

// Options say what is expanded, and how.
type Options struct {
	Names
	Engine   *js.Engine
	Hooks    *hooks.Runner
	Warn     func(message string)
	Segments []Segment
	// RunHosts get the requests without `on`. The tree has the OtherHosts even if no request reaches them.
	RunHosts, OtherHosts []host.Host
	// Port is the SSH port of the hosts that name none.
	Port int
	// OpenRecords is nil outside a replay. It says what the session knows of a host, and adds that to the host's sources.
	OpenRecords func(on *values.HostSources, isOfRun bool) Records
	// Spared holds the ids of the recorded steps that are not expected to run, and so need no secret.
	Spared map[string]bool
	// A Preview needs no required value. To Validate is to go on after a manifest has thrown, and to warn of stray parameters.
	Preview, Validate bool
	// InspectOnly is set when the cubes are only inspected, so that a missing output is no error.
	InspectOnly bool
	// With NoDeps only the roots will run. A Removal has no hooks, dependencies or outputs.
	NoDeps, Removal bool
}

// Segment gives a host's roots in one part of the command line. A target with stages is a part, and so are the names between two such targets.
type Segment func(*Host) ([]Root, error)

// Given returns the segment with the same roots for every host.
func Given(roots []Root) Segment { return func(*Host) ([]Root, error) { return roots, nil } }

// Root is one name that the user gave: a cube, or a target with its entries.
type Root struct {
	Target   string
	Requests []Request
}

// HasStages reports whether any of some requests chooses its hosts, as a built-in task does too. Each then ends before the next starts.
func (n Names) HasStages(requests []Request) bool {
	return slices.ContainsFunc(requests, func(request Request) bool {
		cube := n.Catalog[request.Cube]
		return request.On != nil || request.Stage != nil || cube != nil && cube.IsBuiltinTask()
	})
}

// expander builds one tree.
type expander struct {
	Options
	ctx      context.Context
	tree     Tree
	hosts    map[host.Host]*Host
	problems []error
	// halted is set by a problem after which going on would be slow or pointless.
	halted bool
	// lastPosition is the one sequence number, and lastStage counts the stages of the command line.
	lastPosition, lastStage int
	// localValues holds each way to ask for a local task, which is settled once for all hosts.
	localValues map[string]*values.Settled
	producers   map[*plan.Cube]*producers
}

// scope is what surrounds a request. It is passed down, and never changes.
type scope struct {
	// depth counts the requesters above, and afterDepth the after hooks among them.
	depth, afterDepth int
	// placed is true below an `on` that leads away from the run's hosts, and inTurn within a turn.
	placed, inTurn bool
	// speculative is true below a step that may ask for something else once its values are known, or whose requests do not run.
	speculative bool
	watch       *Group
	// dotenv is set below a hook that has read a value from a dotenv file.
	dotenv *dotenvRead
}

// Expand plans the segments. The error lists every problem.
func Expand(ctx context.Context, options Options) (*Tree, error) {
	e := &expander{Options: options, ctx: ctx, hosts: map[host.Host]*Host{}, localValues: map[string]*values.Settled{}, producers: map[*plan.Cube]*producers{}}
	own := e.hostsOf(options.RunHosts)
	e.hostsOf(options.OtherHosts)
	for number, segment := range options.Segments {
		e.tree.Segments = append(e.tree.Segments, e.expandSegment(number, segment, own))
	}
	for _, on := range e.tree.Hosts {
		if e.problems == nil {
			e.nameSteps(on)
		}
		on.expansionState = nil
	}
	return &e.tree, errors.Join(e.problems...)
}

func (e *expander) report(problem error) {
	if problem != nil {
		e.problems = append(e.problems, problem)
		e.halted = e.halted || errors.Is(problem, errTooLarge)
	}
}

// halt reports a manifest's own failure. Only Validate goes on, until runaway manifests have used up its time.
func (e *expander) halt(problem error) {
	e.report(problem)
	e.halted = e.halted || !e.Validate || e.ctx.Err() != nil || e.Engine.Overruns() > 1
}

func (e *expander) hostsOf(targets []host.Host) []*Host {
	hosts := make([]*Host, len(targets))
	for i, target := range targets {
		if e.hosts[target] == nil {
			e.addHost(target)
		}
		hosts[i] = e.hosts[target]
	}
	return hosts
}

func (e *expander) addHost(target host.Host) {
	env, err := e.Config.EnvOfHost(target.WithPort(e.Port))
	e.report(err)
	added := &Host{HostSources: values.HostSources{Host: target, Env: env}, expansionState: &expansionState{
		graph: dag.New[*Node](), cubes: map[*plan.Cube]*cubeSteps{}, latestUses: map[string]*use{}, names: plan.Names{},
		results: map[resultKey]*hooks.Result{}, budget: budget{open: map[*plan.Cube]time.Duration{}},
	}}
	if e.OpenRecords != nil {
		added.Records = e.OpenRecords(&added.HostSources, len(e.tree.Hosts) < len(e.RunHosts))
	}
	e.hosts[target] = added
	e.tree.Hosts = append(e.tree.Hosts, added)
}

// ManifestsAtOnce bounds the memory that a preview of a whole catalogue takes.
const ManifestsAtOnce = 100

// expandSegment plans one part of the command line. It ends before the next starts, so its steps cannot move from then on.
func (e *expander) expandSegment(number int, segment Segment, own []*Host) (lists []*List) {
	defer e.pinSince(len(e.tree.Nodes))
	for _, on := range own {
		roots, err := segment(on)
		e.report(err)
		for i, root := range roots {
			list := &List{Target: root.Target, Segment: number}
			if e.HasStages(root.Requests) {
				return []*List{e.expandList(scope{}, list, own, root.Requests)}
			}
			if e.Preview { // it may be of the whole catalogue
				on.budget.spent -= 2 * len(root.Requests) * visitsPerStep
			}
			if e.Preview && i > 0 && i%ManifestsAtOnce == 0 {
				e.Engine.Reset()
			}
			lists = append(lists, e.expandList(scope{}, list, []*Host{on}, root.Requests))
		}
	}
	return lists
}

// expandList plans requests in order, and returns the list with them. own are the hosts of those without `on`.
func (e *expander) expandList(s scope, list *List, own []*Host, requests []Request) *List {
	list.Staged = e.HasStages(requests)
	shared := 0
	for i, request := range requests {
		if list.Kind == plan.Dependency && s.watch == nil && e.leavesTurn(s, list.Requester, request) {
			shared = i + 1
		}
	}
	if list.Staged && (list.Kind == plan.Before || list.Kind == plan.After) {
		list.Follows = e.requestedSoFar(list.Requester)
		pin(list.Follows...)
	}
	for i, request := range requests {
		entry := &Entry{Options: request.Options, List: list, Hosts: own, IsShared: i < shared}
		list.Entries = append(list.Entries, entry)
		e.expandEntry(s, entry, request)
		if i+1 == shared {
			e.markShared(list.Entries)
		}
	}
	return list
}

// leavesTurn reports whether a dependency is on another host than that of a turn. Such a one is shared between turns.
func (e *expander) leavesTurn(s scope, requester *Node, request Request) bool {
	runsHere := e.IsLocalTask(request) && !e.Catalog[request.Cube].OnlyGathers()
	return request.On != nil || requester.Visits || runsHere && s.inTurn
}

func (e *expander) markShared(entries []*Entry) {
	for _, entry := range entries {
		for _, binding := range entry.Bindings {
			pin(binding.Node)
		}
	}
	for _, made := range e.tree.Nodes[entries[0].Made.From:] {
		made.shared, made.pinned = true, true
	}
}

// requestedSoFar returns what a hook's step on another host must wait for: all that the cube has requested since its last such step.
func (e *expander) requestedSoFar(requester *Node) (asked []*Node) {
	since := Span{requester.Index, len(e.tree.Nodes)}
	if requester.Origin.Entry.List.Kind == plan.After {
		asked = append(asked, requester.Requester())
	}
	for _, binding := range slices.Backward(requester.Bindings) {
		if list := binding.Entry.List; list.Staged && list.IsHook() {
			since.From = binding.Entry.Made.To
			break
		}
		asked = append(asked, binding.Node)
	}
	asked = append(append(asked, requester), e.tree.Nodes[since.From:since.To]...)
	return slices.DeleteFunc(asked, func(node *Node) bool { return !node.isPlaced() })
}

// expandEntry plans one request on each of its hosts.
func (e *expander) expandEntry(s scope, entry *Entry, asked Request) {
	start := e.now()
	if entry.List.Staged {
		s = e.enterStage(s, entry, asked)
	}
	for _, on := range entry.Hosts {
		binding := e.expandRequest(s, entry, on, asked.of(on))
		if binding == nil {
			continue
		}
		entry.Bindings = append(entry.Bindings, binding)
		if entry.List.Staged || binding.OwnTurn {
			pin(binding.Node)
			e.pinSince(binding.Made.From)
		}
	}
	entry.Extent = e.since(start)
}

// now returns an extent that starts here, for since to end.
func (e *expander) now() Extent {
	return Extent{Made: Span{From: len(e.tree.Nodes)}, Placed: Span{From: e.lastPosition}}
}

func (e *expander) since(start Extent) Extent {
	return Extent{Made: Span{start.Made.From, len(e.tree.Nodes)}, Placed: Span{start.Placed.From, e.lastPosition}}
}

// enterStage finds a stage's hosts and whether they take turns, and returns the scope within it.
func (e *expander) enterStage(s scope, entry *Entry, request Request) scope {
	own, requester := entry.Hosts, entry.List.Requester
	if requester == nil {
		e.lastStage++
		entry.Stage = e.lastStage
	}
	entry.TakesTurns = entry.On != nil || requester == nil && !e.IsLocalTask(request.of(own[0]))
	if entry.On != nil {
		entry.Hosts = e.hostsOfStage(request, requester)
		s.placed = s.placed || requester == nil || requester.Cube.IsBuiltinTask() || !slices.Equal(entry.Hosts, own)
	}
	if i := slices.IndexFunc(entry.Hosts, func(on *Host) bool { return on.IsMany() }); i >= 0 && entry.Parallel != "" {
		e.report(fmt.Errorf("%s: parallel of %s: the hosts of %s all go in one step, and cannot take turns\nlist them in a group, or take parallel away",
			request.Place, request.Cube, entry.Hosts[i].Spec))
	}
	s.inTurn = s.inTurn || entry.TakesTurns
	return s
}

func (e *expander) hostsOfStage(request Request, requester *Node) []*Host {
	if request.Stage != nil {
		return e.hostsOf(request.Stage.Hosts)
	}
	own := host.None
	if requester != nil {
		own = requester.Host.Host
	}
	hosts, err := e.Hooks.Hosts(own, request.On)
	if err != nil && !errors.As(err, new(config.HostSourceError)) {
		err = fmt.Errorf("%s: on of %s: %w", request.Place, request.Cube, err)
	}
	e.report(err)
	return e.hostsOf(hosts)
}

func pin(nodes ...*Node) {
	for _, node := range nodes {
		node.pinned = true
	}
}

func (e *expander) pinSince(index int) { pin(e.tree.Nodes[index:]...) }
