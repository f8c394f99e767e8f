package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"nopy/internal/suggest"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// bindOutputs ties each reference in a new step's parameters to the steps whose output it stands for.
func (g *graph) bindOutputs(step *node, wanted *draft, asker host.Host) {
	for i, variable := range step.Variables {
		if !variable.Awaited {
			continue
		}
		references, _ := variable.Input.References() // settling has checked them
		for _, reference := range references {
			sources, err := g.sourcesOf(reference, asker)
			if err == nil && len(sources) != 1 && (sources == nil || !takesList(wanted.field(i), variable.Input, reference)) && !g.Sampler {
				err = errNotOneSource(reference, sources)
			}
			if err != nil {
				g.report(fmt.Errorf("%s: %s of %s refers to %s: %w", wanted.passedBy, variable.Key, step.Cube.ID, reference, err))
			}
			await := plan.Await{Reference: reference}
			for _, source := range sources {
				await.Steps, source.pinned = append(await.Steps, source.Step), true
				// A handler runs after a failure of those that it watches, so it reads their outputs as they then are.
				if step.rescue == nil || !slices.Contains(step.rescue.watched, source.Step) {
					step.needs = append(step.needs, source)
				}
			}
			step.Awaits = append(step.Awaits, await)
		}
	}
	if step.Outputs != nil && step.rescue == nil {
		g.withOutputs[step.Cube] = append(g.withOutputs[step.Cube], step)
	}
}

// takesList reports whether a reference is the whole value of a key that is declared as an array.
func takesList(field *vars.Field, value vars.Value, reference vars.Reference) bool {
	return field != nil && slices.Contains(field.Kinds, vars.Array) && value == reference.Text
}

func errNotOneSource(reference vars.Reference, sources []*node) error {
	if sources == nil {
		return fmt.Errorf("no step of %s is planned before it there\nput that cube earlier in the target, or among the dependencies of whoever passes this", reference.Cube)
	}
	if !slices.ContainsFunc(sources, func(other *node) bool { return other.Host != sources[0].Host }) {
		return fmt.Errorf("%d steps have that output, all on %s, and only a key that is an array takes several\ntake it from a cube or a task that runs there once", len(sources), sources[0].Host.Name)
	}
	return fmt.Errorf("%d steps have that output, and only a key that is an array takes several\nnarrow them with \"on\", as in \"on\": %q", len(sources), sources[0].Host.Name)
}

func (g *graph) sourcesOf(reference vars.Reference, asker host.Host) (sources []*node, err error) {
	cube, err := g.Find(reference.Cube)
	if err != nil {
		return nil, err
	}
	manifest, err := g.Engine.ManifestOf(cube)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, output := range manifest.Outputs {
		keys = append(keys, output.Key)
	}
	if !slices.Contains(keys, reference.Key) {
		return nil, fmt.Errorf("%s has no such output\n%s", cube.ID, suggest.Hint(reference.Key, keys, "add it under outputs in "+cube.ManifestPath()))
	}
	candidates := g.withOutputs[cube]
	if cube.IsLocalTask() { // the hosts share its steps, so one host's serve
		if own := slices.DeleteFunc(slices.Clone(candidates), func(step *node) bool { return step.graph != g }); len(own) > 0 {
			candidates = own
		}
		candidates = slices.CompactFunc(slices.Clone(candidates), func(a, b *node) bool { return a.identity == b.identity })
	} else if reference.On != nil {
		hosts, err := g.hostsFrom(asker, reference.On)
		if err != nil {
			return nil, err
		}
		candidates = nil
		for _, target := range hosts {
			if other := g.graphs[target]; other != nil {
				candidates = append(candidates, slices.DeleteFunc(slices.Clone(other.nodes), func(step *node) bool { return step.Cube != cube || step.rescue != nil })...)
			}
		}
	}
	for _, source := range candidates {
		if source.position == 0 {
			continue
		}
		if !source.Host.HasShell() && !cube.IsLocalTask() && source.Host.Spec != "" {
			return nil, fmt.Errorf("nopy cannot run a command on %s\nname its hosts one by one, or pass the value itself", source.Host.Spec)
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// WithOutputs returns a step with the values that it awaited, once the outputs are known. It is safe for concurrent use.
func (p *Planner) WithOutputs(ctx context.Context, step *plan.Step, outputsOf func(vars.Reference) []string) (*plan.Step, error) {
	completed, err := p.complete(ctx, step, func(d *draft, index int) (assignment vars.Assignment, replaces bool) {
		variable := d.variables[index]
		if !variable.Awaited {
			return assignment, false
		}
		substituted := func(typed func(vars.Value) vars.Value) vars.Value {
			return variable.Input.Substitute(func(reference vars.Reference) vars.Value {
				var values []vars.Value
				for _, text := range outputsOf(reference) {
					values = append(values, typed(vars.Text(text)))
				}
				if takesList(d.field(index), variable.Input, reference) {
					return vars.List(values)
				}
				return values[0]
			})
		}
		assignment = variable.Assignments[0]
		assignment.Value, assignment.Place = substituted(func(text vars.Value) vars.Value { return text }), "an output; "+assignment.Place
		// An output is text, which within an array or an object may stand for a number.
		if d.field(index) != nil && !assignment.Value.IsText() {
			if issues, _ := d.manifest.Check(variable.Key, assignment.Value); issues != nil {
				assignment.Value = substituted(vars.Guess)
			}
		}
		return assignment, true
	})
	if err != nil {
		return nil, err
	}
	for _, key := range step.Consulted {
		if variable := completed.Variable(key); step.Variable(key).Awaited && !variable.Value.Equal(variable.Input) {
			return nil, fmt.Errorf("cube %s: %w", step.Cube.ID, errTransformedOutput(key))
		}
	}
	return completed, nil
}

// complete parses a step's values once more, with the assignments that late gives above all others.
func (p *Planner) complete(ctx context.Context, step *plan.Step, late func(d *draft, index int) (vars.Assignment, bool)) (*plan.Step, error) {
	p.completing.Lock()
	defer p.completing.Unlock()
	manifest, err := p.Engine.ManifestOf(step.Cube)
	if err != nil {
		return nil, err
	}
	h := &hostState{resolver: &resolver{Planner: p, ctx: ctx, shared: map[vars.Value]vars.Value{}, reported: map[string]bool{}}, host: step.Host}
	// A key that a transform made has no input, and is made again.
	variables := slices.DeleteFunc(slices.Clone(step.Variables), func(variable plan.Variable) bool { return variable.Input == "" })
	d := &draft{settled: &settled{cube: step.Cube, variables: variables}, manifest: manifest}
	for i := range variables {
		variable := &variables[i]
		assignment, replaces := late(d, i)
		if !replaces {
			continue
		}
		variable.Assignments, variable.AsIs = []vars.Assignment{assignment}, false
		variable.Secret = variable.Secret || p.Masker.Holds(assignment.Value, 1)
		if err := h.convert(d, d.field(i), variable); err != nil {
			h.reject(d, *variable, err.Error())
			variable.Input = vars.Unknown
		}
		variable.Awaited, variable.Expected, variable.Open = false, false, false
	}
	_, err = h.validate(d)
	completed := *step
	completed.Variables, completed.Files = d.variables, d.files
	return &completed, errors.Join(append(h.problems, err)...)
}
