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
	"nopy/model/vars"
)

var phases = map[dag.Kind]js.Phase{dag.Before: js.Before, dag.Dependency: js.Dependencies, dag.After: js.After}

// node is a step while its host's graph is being built.
type node struct {
	*plan.Step
	*settled
	// added is true once all that must run before the step is planned.
	added bool
	// doubtful is true in a preview when the step, or one that led to it, lacks a value.
	doubtful bool
	// afterHooks is the number of after hooks that were under way when the step began.
	afterHooks int
}

// asked is a cube that a hook or the dependencies ask for.
type asked struct {
	vars.Spec
	// drawn lists the parameters that the manifest draws at random. Only a replay looks for them.
	drawn []string
}

// builder grows one host's graph.
type builder struct {
	*hostState
	*recording
	result     plan.HostPlan
	byCube     map[*plan.Cube][]*node
	byValues   map[string]*node
	afterHooks int
	budget     budget
	// late holds the after hooks' links to steps that were planned already.
	late []lateLink
}

type lateLink struct {
	from *plan.Step
	link int
}

func (h *hostState) build(roots []root, replayed *recording) *builder {
	b := &builder{
		hostState: h, recording: replayed, result: plan.HostPlan{Host: h.host, HookSecrets: h.hookSecrets, Graph: dag.New[*plan.Step]()},
		byCube: map[*plan.Cube][]*node{}, byValues: map[string]*node{}, budget: budget{steps: maxSteps, open: map[*plan.Cube]moment{}},
	}
	if h.Purpose != Deploy {
		b.budget.steps += 2 * len(roots) // a preview may be of the whole catalogue
	}
	for i, named := range roots {
		if h.Purpose != Deploy && i > 0 && i%manifestsAtOnce == 0 {
			b.Engine.Forget()
		}
		if b.scouting() && b.reached[named.record] {
			continue
		}
		wanted := b.want(named.Spec, "target "+named.target)
		if wanted == nil {
			continue
		}
		wanted.record = named.record
		if step, isNew := b.stepFor(wanted); step != nil {
			b.result.Roots = append(b.result.Roots, plan.Root{Link: plan.Link{Step: step.Step, Params: wanted.params.Keys()}, Target: named.target})
			if isNew {
				b.expand(step, wanted.manifest)
			}
			if isNew && b.scouting() {
				b.forget(step)
			}
		}
	}
	return b
}

// want loads the cube of a request. A secret is passed only to a cube that declares it.
func (b *builder) want(spec vars.Spec, passedBy string) *draft {
	if b.halted {
		return nil
	}
	cube := b.Catalog[spec.Cube]
	manifest, err := b.Engine.Load(cube.ManifestPath())
	if err = cmp.Or(b.ctx.Err(), err); err != nil {
		b.halt(err)
		return nil
	}
	params := maps.Clone(spec.Params)
	for key, value := range spec.Params {
		b.hide(key, value)
		if slices.Contains(cube.Keys, key) {
			continue
		}
		if b.secretKeys[key] {
			delete(params, key)
		}
		if b.Purpose == Validate {
			b.warn("%s passes %s, which %s does not declare\n%s", passedBy, key, cube.ID, suggest.Hint(key, cube.Keys, "add it to that cube's schema"))
		}
	}
	return &draft{settled: &settled{cube: cube}, manifest: manifest, params: params, passedBy: passedBy}
}

// stepFor settles a cube on its own, and merges it with a step of equal values.
func (b *builder) stepFor(wanted *draft) (step *node, isNew bool) {
	if err := b.budget.spend(wanted, len(b.byValues), b.waited); err != nil {
		b.report(fmt.Errorf("%s: asking for %s %w\ncheck that no cube asks for itself with ever new parameters", wanted.passedBy, wanted.cube.ID, err))
		b.halted = true
		return nil, false
	}
	position := b.claim(wanted.record)
	s := b.settle(wanted)
	if s == nil {
		return nil, false
	}
	if step = b.byValues[s.identity]; step != nil {
		return step, false
	}
	step = &node{Step: &plan.Step{Cube: s.cube, Host: b.host, Variables: s.variables, Recorded: position}, settled: s, afterHooks: b.afterHooks}
	step.doubtful = s.incomplete || wanted.doubtful
	b.byValues[s.identity], b.byCube[s.cube] = step, append(b.byCube[s.cube], step)
	return step, true
}

func (b *builder) expand(step *node, manifest *js.Manifest) {
	defer b.budget.enter(step.cube, b.waited)()
	b.follow(step, manifest, dag.Before)
	b.follow(step, manifest, dag.Dependency)
	step.added, b.result.Steps = true, append(b.result.Steps, step.Step)
	b.afterHooks++
	b.follow(step, manifest, dag.After)
	b.afterHooks--
}

// follow plans what a step asks for in one phase.
func (b *builder) follow(step *node, manifest *js.Manifest, kind dag.Kind) {
	place := fmt.Sprintf("%s: %s hook of %s", manifest.Path, kind, step.cube.ID)
	if kind == dag.Dependency {
		place = fmt.Sprintf("%s: dependencies of %s", manifest.Path, step.cube.ID)
	}
	for _, requested := range b.requestsOf(step, manifest, phases[kind]) {
		for _, spec := range b.flatten(requested.Spec, place, nil) {
			if wanted := b.want(spec, place); wanted != nil {
				wanted.doubtful = step.doubtful
				b.restoreDrawn(wanted, requested.drawn)
				b.link(step, kind, wanted)
			}
		}
	}
}

func (b *builder) requestsOf(step *node, manifest *js.Manifest, phase js.Phase) []asked {
	identity := string(phase) + step.identity
	if requests, done := b.expanded[identity]; done || b.halted {
		return requests
	}
	values := step.values()
	for _, field := range manifest.Fields {
		if values[field.Key] == vars.Null && field.Optional && (!field.Nullable || len(step.Variable(field.Key).Assignments) == 0) {
			delete(values, field.Key) // JavaScript knows "no value" as undefined
		}
	}
	specs, err := b.runHooks(manifest, phase, values)
	again := specs
	if err == nil && b.Replay != nil && b.drew {
		again, _ = b.runHooks(manifest, phase, values) // it only tells which parameters differ
	}
	if err != nil && step.doubtful {
		step.Partial = true
		return nil
	}
	if err != nil {
		b.halt(err)
	}
	b.expanded[identity] = markDrawn(specs, again)
	return b.expanded[identity]
}

// link meets a request with a planned step, or else with one of its own.
func (b *builder) link(from *node, kind dag.Kind, wanted *draft) {
	to, isNew := b.planned(wanted), false
	if to == nil {
		wanted.record = b.match(wanted)
		if to, isNew = b.stepFor(wanted); to == nil {
			from.Partial = from.doubtful
			return
		}
	}
	link := plan.Link{Kind: kind, Step: to.Step, Params: wanted.params.Keys()}
	from.Links = append(from.Links, link)
	if kind == dag.After && !isNew {
		b.late = append(b.late, lateLink{from.Step, len(from.Links) - 1})
	} else if cycle := b.result.Graph.Connect(link.Ends(from.Step)); cycle != nil {
		var ids []string
		for _, step := range slices.Backward(cycle) {
			ids = append(ids, step.Cube.ID)
		}
		b.report(fmt.Errorf("%s: dependency cycle: %s → %s\ntake one of these dependencies or hooks away", wanted.passedBy, strings.Join(ids, " → "), ids[0]))
	}
	if isNew {
		b.expand(to, wanted.manifest)
	}
}

// planned returns a step whose values agree with every parameter. A step that
// is still gathering its own dependencies counts only from within an after hook.
func (b *builder) planned(wanted *draft) *node {
	candidates := b.byCube[wanted.cube]
	if len(candidates) == 0 {
		return nil
	}
	inputs := wanted.paramInputs()
	for _, step := range candidates {
		if (step.added || step.afterHooks < b.afterHooks) && agree(inputs, func(key string) vars.Value {
			if variable := step.Variable(key); !variable.AsIs {
				return variable.Input
			}
			return ""
		}) {
			return step
		}
	}
	return nil
}

// paramInputs returns the parameters as the schema would be given them.
func (s *draft) paramInputs() vars.Values {
	inputs := vars.Values{}
	for key, value := range s.params {
		inputs[key] = vars.Guess(value)
	}
	for _, field := range s.manifest.Fields {
		if value, passed := s.params[field.Key]; passed {
			converted, _ := read(s.manifest, field, value) // settling reports a bad one
			inputs[field.Key] = cmp.Or(converted, value)
		}
	}
	return inputs
}

func agree(params vars.Values, valueOf func(key string) vars.Value) bool {
	for key, value := range params {
		if !value.Equal(valueOf(key)) {
			return false
		}
	}
	return true
}

// finish orders the steps. A step that an after hook asks for moves behind the
// hook's cube, unless that cube needs it first.
func (b *builder) finish() *plan.HostPlan {
	if len(b.problems) > 0 {
		return &b.result
	}
	for _, late := range b.late {
		link := &late.from.Links[late.link]
		link.Earlier = b.result.Graph.Connect(link.Ends(late.from)) != nil
	}
	b.result.Steps = b.result.Graph.Order(inRecordedOrder(b.result.Steps))
	return &b.result
}
