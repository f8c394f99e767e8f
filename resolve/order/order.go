// Package order turns a tree of steps into a plan. Each pass adds one kind of edge or mark to the graph, and has a file of its own.
package order

import (
	"cmp"
	"fmt"
	"slices"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
	"nopy/resolve/expand"
)

// Options are the parts of the command line that bear on the order.
type Options struct {
	Config *config.Config
	// RunHosts counts the tree's first hosts, which --host names.
	RunHosts int
	// Limit holds the patterns of --limit. Without any, LeftOut lists the hosts that a replayed run left out.
	Limit, LeftOut []string
	// Within holds the patterns for each inventory that a replayed run narrowed, and Resumes tells that it is continued.
	Within  map[string][]string
	Resumes bool
	// Force has the named tasks run even if they are up to date, and NoDeps leaves out all that is not named.
	Force, NoDeps bool
	// HadNoDeps tells that the replayed run had NoDeps.
	HadNoDeps bool
	// Part is that of the command line, and HadPart that of the replayed run.
	Part, HadPart plan.Part
}

// Ordered is a plan, with what a session records of it.
type Ordered struct {
	Plan *plan.Plan
	Tree *expand.Tree
	// RunHosts counts the first hosts, which --host names.
	RunHosts int
	// Hosts and Nodes are in the plan's order, with each local task still on the hosts that asked for it.
	Hosts []host.Host
	Nodes []*expand.Node
	// steps is in the order of the tree's nodes.
	steps []*plan.Step
}

// StepOf returns the step that carries a node out.
func (o *Ordered) StepOf(node *expand.Node) *plan.Step { return o.steps[node.Index] }

var passes = []func(*graph) error{
	linkRequests,
	awaitOutputs,
	chainHandlers,
	gateStages,
	formTurns,
	awaitShared,
	numberBatches,
	sortSteps,
	applyLimit,
	narrowInventories,
	markNamed,
	applyPart,
	shareLocalTasks,
	moveLocalTasks,
	holdForRechecks,
	attachRechecks,
}

// Order runs the passes over a tree.
func Order(tree *expand.Tree, options Options) (*Ordered, error) {
	g := newGraph(tree, options)
	for _, pass := range passes {
		if err := pass(g); err != nil {
			return nil, err
		}
	}
	ordered := &Ordered{Plan: g.finish(), Tree: tree, RunHosts: options.RunHosts, Hosts: g.hosts, steps: stepsOf(g.steps)}
	for _, v := range g.requestedOrder {
		ordered.Nodes = append(ordered.Nodes, v.node)
	}
	return ordered, nil
}

// graph is what the passes work on.
type graph struct {
	Options
	tree *expand.Tree
	// hosts are those of the run, and the others that have steps.
	hosts []host.Host
	// steps has a vertex for each node, at the node's index.
	steps, joins []*vertex
	// sourceEnds holds what ends when the sources of a reference have.
	sourceEnds map[*expand.Group]*vertex
	groups     map[*expand.Group][]*plan.Step
	shared     []sharedDependencies
	// requestedOrder is the order of the steps. final is the same after equal local tasks have merged.
	requestedOrder, final []*vertex
	leftOut               []host.Host
	emptied               []string
}

// vertex is a step, or a join of steps.
type vertex struct {
	// Either node and step are set, or join is.
	node  *expand.Node
	step  *plan.Step
	join  *plan.Join
	needs []*vertex
	// position is its place in the order unless an edge moves it. newest is the highest index of the nodes that it covers.
	position, newest int

	// stage is the join that ends the stages before the step's, if any.
	stage *vertex
	// triggers, unless nil, are the steps of which one must change something for this one to run.
	triggers []*vertex
	// isInPlace marks a step that must run where it stands: one that is named, or that of a cube's before hook.
	isInPlace bool
	// A local task may be mergedInto an equal one of another host, which lists it in merged.
	// isLate is true if that one has run in an earlier stage or turn.
	mergedInto *vertex
	merged     []*vertex
	isLate     bool
}

func newGraph(tree *expand.Tree, options Options) *graph {
	g := &graph{Options: options, tree: tree, sourceEnds: map[*expand.Group]*vertex{}, groups: map[*expand.Group][]*plan.Step{}}
	for i, on := range tree.Hosts {
		if i < options.RunHosts || on.Nodes != nil {
			g.hosts = append(g.hosts, on.Host)
		}
	}
	g.steps = make([]*vertex, len(tree.Nodes))
	for i, node := range tree.Nodes {
		on := node.Host.Host
		step := &plan.Step{
			ID: plan.ID(on, node.Name), Cube: node.Cube, Host: on, Variables: node.Values.Variables, Files: node.Values.Files, TakesData: node.Values.TakesData,
			Outputs: node.Outputs, Confirm: node.Confirm, HookSecrets: node.HookSecrets, Partial: node.Partial,
		}
		if node.Record != nil {
			step.Replays = plan.ID(on, node.Record.ID)
		}
		g.steps[i] = &vertex{node: node, step: step, position: node.Position, newest: i}
	}
	return g
}

func (g *graph) of(node *expand.Node) *vertex { return g.steps[node.Index] }

func (g *graph) allOf(nodes []*expand.Node) []*vertex {
	vertices := make([]*vertex, len(nodes))
	for i, node := range nodes {
		vertices[i] = g.of(node)
	}
	return vertices
}

func (g *graph) made(span expand.Span) []*vertex { return g.steps[span.From:span.To] }

func filter(vertices []*vertex, fits func(*vertex) bool) []*vertex {
	return slices.DeleteFunc(slices.Clone(vertices), func(v *vertex) bool { return !fits(v) })
}

// reachable returns the start vertices and all that next leads to from them, breadth first, as a list and as a set.
func reachable(starts []*vertex, next func(*vertex) []*vertex) (inOrder []*vertex, set map[*vertex]bool) {
	set = map[*vertex]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		if v := queue[0]; !set[v] {
			set[v] = true
			inOrder = append(inOrder, v)
			queue = append(queue, next(v)...)
		}
	}
	return inOrder, set
}

// boundBy returns the steps of those bindings that fit.
func (g *graph) boundBy(bindings []*expand.Binding, fits func(*expand.Binding) bool) (steps []*vertex) {
	for _, binding := range bindings {
		if fits(binding) {
			steps = append(steps, g.of(binding.Node))
		}
	}
	return steps
}

// withGathered returns some steps and, for each task that only gathers others, the steps of its requests that fit.
func (g *graph) withGathered(steps []*vertex, fits func(*expand.Binding) bool) (inOrder []*vertex, set map[*vertex]bool) {
	return reachable(steps, func(v *vertex) []*vertex {
		if !v.node.Cube.OnlyGathers() {
			return nil
		}
		return g.boundBy(v.node.Bindings, fits)
	})
}

func byPosition(a, b *vertex) int { return cmp.Compare(a.position, b.position) }

// waitFor adds an edge, unless there is nothing to wait for.
func (v *vertex) waitFor(first *vertex) {
	if first != nil {
		v.needs = append(v.needs, first)
	}
}

// join returns a vertex that ends when all the given ones have. It is nil when there is none to wait for.
func (g *graph) join(groups ...[]*vertex) *vertex {
	needs := slices.DeleteFunc(slices.Concat(groups...), func(v *vertex) bool { return v == nil })
	switch {
	case len(needs) == 0:
		return nil
	case needs[0].join != nil && !slices.ContainsFunc(needs, func(v *vertex) bool { return v != needs[0] }):
		return needs[0]
	}
	// No host's name holds a space, so this is no step's id.
	joined := &vertex{join: &plan.Join{ID: fmt.Sprint("join ", len(g.joins)+1)}, needs: needs}
	for _, needed := range needs {
		joined.position = max(joined.position, needed.position)
		joined.newest = max(joined.newest, needed.newest)
	}
	g.joins = append(g.joins, joined)
	return joined
}

// server returns the vertex that runs for this one: the one that it has merged into, or itself.
func (v *vertex) server() *vertex { return cmp.Or(v.mergedInto, v) }
