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
	"nopy/model/plan"
)

// graph is one host's steps while they are being planned.
type graph struct {
	*hostState
	edges  *dag.Graph[*node]
	nodes  []*node
	byCube map[*plan.Cube][]*node
	roots  []plan.Root
	// open holds the steps whose hooks and dependencies are being planned, the outermost first.
	open []*node
	// afterHooks counts those of them that are in their after hooks.
	afterHooks   int
	lastPosition int
	budget       budget

	askings     []*asking
	lastAskings map[string]*asking
	names       plan.Names
}

// node is a step while its host's graph is being built.
type node struct {
	*plan.Step
	*settled
	// asking made the step.
	asking *asking
	// position is the step's place in the order so far. It is 0 until all that must run before the step is planned.
	position int
	// afterHooksAround is the number of after hooks that were under way when the step began.
	afterHooksAround int
	// moved is true once an after hook has moved the step back.
	moved bool
	// speculative is true below a partial step, which may ask for something else once its values are known.
	speculative bool
}

// root is one name that the user gave: a cube, or a target with its entries.
type root struct {
	target  string
	entries []request
}

func (h *hostState) newGraph() *graph {
	return &graph{
		hostState: h, edges: dag.New[*node](), byCube: map[*plan.Cube][]*node{}, lastAskings: map[string]*asking{}, names: plan.Names{},
		budget: budget{steps: maxSteps, open: map[*plan.Cube]moment{}},
	}
}

func (g *graph) planRoots(roots []root) {
	for i, named := range roots {
		if g.Purpose != Deploy { // a preview may be of the whole catalogue
			if g.budget.steps += 2 * len(named.entries); i > 0 && i%manifestsAtOnce == 0 {
				g.Engine.Forget()
			}
		}
		g.planEntries(demand{target: named.target}, named.entries)
	}
}

// planEntries gives a step to a request, or to each entry of the target that it names.
func (g *graph) planEntries(by demand, entries []request) {
	by.met = map[*node]bool{}
	for _, entry := range entries {
		wanted := g.draftOf(entry, by.from)
		if wanted == nil {
			continue
		}
		step, isNew := g.meet(by, wanted)
		if step == nil {
			continue
		}
		by.met[step] = true
		g.link(by, step, wanted)
		if isNew {
			g.expand(step, wanted.manifest)
		}
	}
}

// draftOf loads the cube of a request. A secret is passed only to a cube that declares it.
func (g *graph) draftOf(asked request, from *node) *draft {
	if g.halted {
		return nil
	}
	cube := g.Catalog[asked.Cube]
	manifest, err := g.Engine.Load(cube.ManifestPath())
	if err = cmp.Or(g.ctx.Err(), err); err != nil {
		g.halt(err)
		return nil
	}
	asked.Params = maps.Clone(asked.Params)
	for key, value := range asked.Params {
		g.hide(key, value)
		if slices.Contains(cube.Keys, key) {
			continue
		}
		if g.secretKeys[key] {
			delete(asked.Params, key)
		}
		if g.Purpose == Validate {
			g.warn("%s passes %s, which %s does not declare\n%s", asked.passedBy, key, cube.ID, suggest.Hint(key, cube.Keys, "add it to that cube's schema"))
		}
	}
	return &draft{request: asked, settled: &settled{cube: cube}, manifest: manifest, speculative: from != nil && (from.Partial || from.speculative)}
}

// add makes a step for a request.
func (g *graph) add(asked *asking, wanted *draft) *node {
	if err := g.budget.spend(wanted, len(g.nodes), g.waited); err != nil {
		g.report(fmt.Errorf("%s: asking for %s %w\ncheck that no cube asks for itself with ever new parameters", wanted.passedBy, wanted.cube.ID, err))
		g.halted = true
		return nil
	}
	// A step may lead to one of equal values, but if that one does too, so would all that follow.
	isRepeat := func(outer *node) bool { return outer.identity == asked.settled.identity }
	if first := slices.IndexFunc(g.open, isRepeat); first >= 0 {
		if second := slices.IndexFunc(g.open[first+1:], isRepeat); second >= 0 {
			g.reportCycle(wanted, g.open[first:first+1+second])
			return nil
		}
	}
	step := &node{
		Step: &plan.Step{Cube: wanted.cube, Host: g.host, Variables: asked.settled.variables}, settled: asked.settled,
		asking: asked, afterHooksAround: g.afterHooks, speculative: wanted.speculative,
	}
	asked.step, g.nodes, g.byCube[step.Cube] = step, append(g.nodes, step), append(g.byCube[step.Cube], step)
	return step
}

func (g *graph) link(by demand, step *node, wanted *draft) {
	link := plan.Link{Kind: by.kind, Step: step.Step, Params: wanted.Params.Keys()}
	if by.from == nil {
		g.roots = append(g.roots, plan.Root{Link: link, Target: by.target})
		return
	}
	by.from.Links = append(by.from.Links, link)
	first, then := step, by.from
	if by.kind == plan.After {
		first, then = then, first
	}
	if cycle := g.edges.Connect(first, then); cycle != nil {
		slices.Reverse(cycle)
		g.reportCycle(wanted, cycle)
	}
}

func (g *graph) reportCycle(wanted *draft, cycle []*node) {
	var ids []string
	for _, step := range cycle {
		ids = append(ids, step.Cube.ID)
	}
	g.report(fmt.Errorf("%s: dependency cycle: %s → %s\ntake one of these dependencies or hooks away", wanted.passedBy, strings.Join(ids, " → "), ids[0]))
}

func (g *graph) expand(step *node, manifest *js.Manifest) {
	defer g.budget.enter(step.Cube, g.waited)()
	g.open = append(g.open, step)
	g.follow(step, manifest, plan.Before)
	g.follow(step, manifest, plan.Dependency)
	g.putLast(step)
	g.afterHooks++
	g.follow(step, manifest, plan.After)
	g.afterHooks--
	g.open = g.open[:len(g.open)-1]
}

func (g *graph) putLast(step *node) {
	g.lastPosition++
	step.position = g.lastPosition
}

// follow plans what a step asks for in one phase.
func (g *graph) follow(step *node, manifest *js.Manifest, kind plan.Kind) {
	for _, asked := range g.requestsOf(step, manifest, kind) {
		g.planEntries(demand{from: step, kind: kind}, g.flatten(asked))
	}
}

func byPosition(a, b *node) int { return cmp.Compare(a.position, b.position) }

// addTo orders the host's steps and adds them to the plan. It runs last, when every secret of the run is known.
func (g *graph) addTo(result *plan.Plan) {
	for _, step := range g.nodes {
		g.markDerivedSecrets(step)
	}
	g.assignIDs()
	for _, step := range g.nodes {
		for _, link := range step.Links {
			if link.Kind == plan.After {
				link.Step.Needs = append(link.Step.Needs, step.ID)
			} else {
				step.Needs = append(step.Needs, link.Step.ID)
			}
		}
	}
	slices.SortFunc(g.nodes, byPosition)
	for _, step := range g.edges.Order(inRecordedOrder(g.nodes)) {
		slices.Sort(step.Needs)
		step.Needs = slices.Compact(step.Needs)
		result.Steps = append(result.Steps, step.Step)
	}
	result.Roots = append(result.Roots, g.roots...)
	if g.Replay != nil {
		result.Differences = append(result.Differences, g.differences()...)
	}
}
