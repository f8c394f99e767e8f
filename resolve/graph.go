package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/dag"
	"nopy/internal/suggest"
	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
)

// graph is one host's steps while they are being planned.
type graph struct {
	*hostState
	edges *dag.Graph[*node]
	nodes []*node
	// byCube holds the steps that other requests may merge with, and mergeable counts them.
	byCube    map[*plan.Cube][]*node
	mergeable int
	budget    budget

	askings     []*asking
	lastAskings map[string]*asking
	names       plan.Names
}

// node is a step, or a join of steps, while the plan is being built.
type node struct {
	*plan.Step
	*settled
	graph *graph
	// asking made the step.
	asking *asking
	needs  []*node
	// index counts the nodes in the order in which they were made.
	index int
	// position is the step's place in the order so far. It is 0 until all that must run before the step is planned.
	position int
	// afterHooksAround is the number of after hooks that were under way when the step began.
	afterHooksAround int
	// moved is true once an after hook has moved the step back. A pinned step cannot be moved, as more than its host waits for it.
	moved, pinned bool
	// inTarget is true once the step has met an entry of a target.
	inTarget bool
	// speculative is true below a partial step, which may ask for something else once its values are known.
	speculative bool
	// wantedPlainly is true once a request without ifChanged has been met by the step.
	wantedPlainly bool
	// visits marks a step that a hook asked for with `on`, and sendsVisits a step whose hooks did so for another host.
	visits, sendsVisits bool
	// shared marks a dependency that ends before any turn begins, and so belongs to none.
	shared bool
	rescue *rescue
	// stage is the join that ends the stages before the step's, if any.
	stage *node
	// join is set in the place of Step and settled.
	join *plan.Join
}

// graphOf returns the graph of a host, which is empty at first.
func (r *resolver) graphOf(target host.Host) *graph {
	if r.graphs[target] == nil {
		r.graphs[target] = &graph{
			hostState: r.stateOf(target), edges: dag.New[*node](), byCube: map[*plan.Cube][]*node{}, lastAskings: map[string]*asking{}, names: plan.Names{},
			budget: budget{steps: maxSteps, open: map[*plan.Cube]moment{}},
		}
		r.reached = append(r.reached, r.graphs[target])
	}
	return r.graphs[target]
}

// planEntry gives a step to a request for one cube on this host, and plans what a new step asks for. It is nil after a problem.
func (g *graph) planEntry(by demand, entry request) *node {
	wanted := g.draftOf(entry, by.from)
	if wanted == nil || !g.mayPlace(by, wanted) || !g.keepsEnvFilesLocal(wanted) {
		return nil
	}
	if by.from == nil || by.isHook() { // only dependencies may overlap
		g.batch++
		defer func() { g.batch++ }()
	}
	start := g.mark()
	step, isNew := g.meet(by, wanted)
	if step == nil {
		return nil
	}
	by.met[step], step.inTarget = true, step.inTarget || entry.inTarget || by.target != ""
	g.link(by, step, wanted)
	if isNew {
		g.loose = append(g.loose, member{step: step})
		g.bindOutputs(step, wanted, cmp.Or(by.from, step).Host)
		g.expand(step, wanted.manifest)
	}
	if isNew && step.sendsVisits && !by.takesTurns {
		g.takeTurnsOneAtATime(step, start)
	}
	return step
}

// draftOf loads the cube of a request. A secret is passed only to a cube that declares it.
func (g *graph) draftOf(asked request, from *node) *draft {
	if g.halted || asked.Cube == "" { // a replayed stage may have nothing for a host
		return nil
	}
	cube := g.Catalog[asked.Cube]
	manifest, err := g.Engine.ManifestOf(cube)
	if err = cmp.Or(g.ctx.Err(), err); err != nil {
		g.halt(err)
		return nil
	}
	if g.Removal && !g.prepareRemoval(cube, &asked) {
		return nil
	}
	asked.Params = maps.Clone(asked.Params)
	for key, value := range asked.Params {
		g.hide(key, value)
		if slices.Contains(cube.Keys, key) || key == plan.ArgumentsKey {
			continue
		}
		if g.secretKeys[key] {
			delete(asked.Params, key)
		}
		if g.Purpose == Validate {
			g.warn("%s passes %s, which %s does not declare\n%s", asked.passedBy, key, cube.ID, suggest.Hint(key, cube.Keys, "add it to that cube's schema"))
		}
	}
	return &draft{request: asked, settled: &settled{cube: cube}, manifest: manifest, speculative: from != nil && (from.Partial || from.speculative || g.NoDeps)}
}

// add makes a step for a request.
func (g *graph) add(by demand, asked *asking, wanted *draft) *node {
	if err := g.budget.spend(wanted, max(g.mergeable, len(g.open), len(g.nodes)/visitsPerStep), g.waited); err != nil {
		g.report(fmt.Errorf("%s: asking for %s %w\ncheck that no cube asks for itself with ever new parameters", wanted.passedBy, wanted.cube.ID, err))
		g.halted = true
		return nil
	}
	// A step may lead to one of equal values, but if that one does too, so would all that follow.
	isRepeat := func(outer *node) bool { return outer.graph == g && outer.identity == asked.settled.identity }
	if first := slices.IndexFunc(g.open, isRepeat); first >= 0 {
		if second := slices.IndexFunc(g.open[first+1:], isRepeat); second >= 0 {
			g.reportCycle(wanted.passedBy, g.open[first:first+1+second])
			return nil
		}
	}
	step := &node{
		Step: &plan.Step{
			Cube: wanted.cube, Host: g.host, Variables: asked.settled.variables, Outputs: wanted.manifest.Outputs, TakesData: asked.settled.takesData,
			Files: asked.settled.files, Confirm: wanted.manifest.Confirm,
		},
		settled: asked.settled, graph: g, asking: asked, index: len(g.made), afterHooksAround: g.afterHooks,
		speculative: wanted.speculative, visits: by.visits(wanted.request), rescue: g.rescue, pinned: g.rescue != nil,
	}
	if g.Removal {
		step.Outputs = nil
	}
	asked.step, g.nodes, g.made = step, append(g.nodes, step), append(g.made, step)
	g.nodesOfSteps[step.Step] = step
	if !step.visits {
		g.byCube[step.Cube] = append(g.byCube[step.Cube], step)
	}
	if !step.visits && step.rescue == nil {
		g.mergeable++
	}
	return step
}

func (g *graph) link(by demand, step *node, wanted *draft) {
	link := plan.Link{Kind: by.kind, Step: step.Step, Params: wanted.Params.Keys(), On: wanted.On != nil, IfChanged: wanted.IfChanged}
	if step.wantedPlainly = step.wantedPlainly || !wanted.IfChanged; wanted.IfChanged {
		step.IfChanged = append(step.IfChanged, changersOf(by.from.Step)...)
	}
	if by.from == nil {
		g.roots = append(g.roots, plan.Root{Link: link, Target: by.target, Segment: by.segment, Stage: by.stage})
		return
	}
	by.from.Links, by.from.sendsVisits = append(by.from.Links, link), by.from.sendsVisits || step.visits && step.graph != by.from.graph
	first, then := step, by.from
	switch by.kind {
	case plan.OnFailure:
		return
	case plan.After:
		first, then = then, first
	default:
	}
	if cycle := connect(first, then); cycle != nil {
		slices.Reverse(cycle)
		g.reportCycle(wanted.passedBy, cycle)
	}
}

// connect makes one step wait for another. A cycle within a host shows at once, any other when the plan is ordered.
func connect(first, then *node) (cycle []*node) {
	then.needs = append(then.needs, first)
	if first.graph != then.graph || first.visits || then.visits {
		first.pinned, then.pinned = true, true
		return nil
	}
	return first.graph.edges.Connect(first, then)
}

// reportCycle names the steps of a cycle, each of which waits for the next.
func (r *resolver) reportCycle(place string, cycle []*node) {
	cycle = slices.DeleteFunc(slices.Clone(cycle), func(step *node) bool { return step.join != nil })
	crosses := slices.ContainsFunc(cycle, func(step *node) bool { return step.graph != cycle[0].graph })
	var names []string
	for _, step := range cycle {
		if names = append(names, step.Cube.ID); crosses && step.Host.Spec != "" {
			names[len(names)-1] += " on " + step.Host.Spec
		}
	}
	r.report(fmt.Errorf("%s: dependency cycle: %s → %s\ntake one of these dependencies or hooks away",
		cmp.Or(place, cycle[0].Cube.ManifestPath()), strings.Join(names, " → "), names[0]))
}

// expand plans all that a new step asks for, and the step in its place among those.
func (g *graph) expand(step *node, manifest *js.Manifest) {
	defer g.budget.enter(step.Cube, g.waited)()
	outer := g.scope
	g.open = append(g.open, step)
	g.follow(step, manifest, plan.Before)
	g.follow(step, manifest, plan.Dependency)
	g.putLast(step)
	afterStart := len(g.made)
	g.afterHooks++
	g.follow(step, manifest, plan.After)
	g.planRescue(step, manifest, afterStart)
	g.afterHooks--
	g.open, g.scope = g.open[:len(g.open)-1], outer
}

func (r *resolver) putLast(step *node) {
	r.lastPosition++
	step.position, step.stage, step.Batch = r.lastPosition, r.stageGate, r.batch
	if r.gate != nil {
		step.needs = append(step.needs, r.gate)
	}
	if r.rescue != nil {
		r.rescue.add(step)
	}
}

// follow plans what a step asks for in one phase. Its dependencies are one list, and so is each request of a hook.
func (g *graph) follow(step *node, manifest *js.Manifest, kind plan.Kind) {
	var list []listed
	for _, asked := range g.requestsOf(step, manifest, kind) {
		if list = append(list, listOf(g.flatten(asked))...); kind != plan.Dependency {
			g.planList(demand{from: step, kind: kind}, []*graph{g}, list)
			list = nil
		}
	}
	g.planList(demand{from: step, kind: kind}, []*graph{g}, list)
}

func byPosition(a, b *node) int { return cmp.Compare(a.position, b.position) }
