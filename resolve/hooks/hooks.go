// Package hooks runs a step's hooks or dependencies, and tells what their requests are made from.
//
// It tracks which keys they read and which outputs they call for. To see which parameters are made from
// a secret, a random number or a missing value, it runs them on a copy of the manifest with that one input changed (vary.go).
package hooks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// AnyHost is the name that hooks see in a preview that has no host.
const AnyHost = "HOST"

var phases = map[plan.Kind]js.Phase{plan.Before: js.Before, plan.Dependency: js.Dependencies, plan.After: js.After, plan.OnFailure: js.OnFailure}

// Has reports whether a manifest makes requests of a kind.
func Has(manifest *js.Manifest, kind plan.Kind) bool { return manifest.Has(phases[kind]) }

// Runner runs the hooks of one plan.
type Runner struct {
	Settler *values.Settler
	// Hosts returns the hosts that patterns choose, as a step on some host means them.
	Hosts func(own host.Host, patterns []string) ([]host.Host, error)
	// InRun returns those of some hosts that --limit leaves in the run.
	InRun func(specs []string) []string
	// Exists tells the ids of cubes and targets.
	Exists func(id string) bool
	// Silent runs the hooks on a copy of their manifest, and drops what they print.
	Silent bool
}

// Invocation is a step's hooks of one kind, or its dependencies.
type Invocation struct {
	Manifest *js.Manifest
	Kind     plan.Kind
	Host     host.Host
	// TemplateHost is the name of the recorded host whose steps a new host of a replay takes.
	TemplateHost string
}

// Place names the hooks in a message.
func (i Invocation) Place(cube *plan.Cube) string {
	if i.Kind == plan.Dependency {
		return fmt.Sprintf("%s: dependencies of %s", i.Manifest.Path, cube.ID)
	}
	return fmt.Sprintf("%s: %s hook of %s", i.Manifest.Path, i.Kind, cube.ID)
}

// Request asks for a cube or a target.
type Request struct {
	vars.Spec
	// Place says who asks. Hook counts the functions of the requester's list, from 0.
	Place string
	Hook  int
	// Drawn holds each parameter that comes from the clock or a random number, with the fixed text around that part.
	Drawn map[string]string
	// FromRecord lists those of them that a replay takes from its record.
	FromRecord []string
	// Previous is the request as the replayed run made it, where today's differs only through a new value or a new host.
	Previous *Previous

	// seeded holds the parameters as computed with a fixed clock and fixed random numbers. Variations are compared with these.
	seeded vars.Values
}

// Result is what an invocation did.
type Result struct {
	Requests []Request
	// Read lists the keys that each function read, and Outputs the references that any called for.
	Read    [][]string
	Outputs []vars.Reference
	// Variables are those that were read, and Secrets those of them that no schema names.
	Variables, Secrets []plan.Variable
	// Partial tells that a value which is missing was read.
	Partial bool
}

// run is one invocation in progress.
type run struct {
	Invocation
	runner *Runner
	step   *values.Settled
	result Result
	// hidden are the secrets that no schema names. Some may be vars.Unknown.
	hidden []plan.Variable
}

// Run runs a step's hooks of one kind.
func (r *Runner) Run(ctx context.Context, step *values.Settled, invocation Invocation) (*Result, error) {
	p := &run{Invocation: invocation, runner: r, step: step}
	ran, err := p.expand(ctx)
	p.noteReads(ran)
	if i := slices.IndexFunc(p.result.Variables, plan.Variable.Expected); i >= 0 && !step.Lenient {
		return nil, fmt.Errorf("cube %s: no value for %s, which its hooks or dependencies read\nplanning cannot see an inventory's data, so pass %[2]s=value or set it in the config",
			step.Cube.ID, p.result.Variables[i].Key)
	}
	if err != nil && step.Lenient && (p.result.Partial || !step.Known()) {
		return &Result{Partial: true, Variables: p.result.Secrets, Secrets: p.result.Secrets}, nil
	}
	if err != nil {
		return nil, err
	}
	p.result.Requests = requestsOf(ran, invocation.Place(step.Cube))
	p.markDrawn(p.result.Requests, ran, p.call(step.Variables, placeholder))
	p.maskDerivedSecrets()
	p.maskPartsOfRandomSecrets()
	p.findPrevious()
	if p.result.Partial {
		p.markUnknown()
	}
	return &p.result, nil
}

func requestsOf(ran js.Expansion, place string) (requests []Request) {
	for i, hook := range ran.Hooks {
		for _, spec := range hook.Specs {
			requests = append(requests, Request{Spec: spec, Place: place, Hook: i, seeded: spec.Params})
		}
	}
	return requests
}

// expand runs the hooks. They stop at a secret that is yet to be fetched, and run again once it is.
func (p *run) expand(ctx context.Context) (ran js.Expansion, err error) {
	for wanted := ""; ; {
		p.hidden = nil
		for _, key := range p.runner.Settler.Secrets.ForHooks {
			secret, err := p.runner.Settler.HookSecret(ctx, p.step, key, key == wanted)
			if err != nil {
				return js.Expansion{}, err
			}
			if secret.Value != "" {
				p.hidden = append(p.hidden, secret)
			}
		}
		call := p.call(p.step.Variables, placeholder)
		if p.runner.Silent {
			ran, err = p.Manifest.Probe(js.LowSeed, call)
		} else {
			ran, err = p.Manifest.Expand(call)
		}
		lacking := slices.IndexFunc(p.hidden, func(secret plan.Variable) bool {
			return secret.Value == vars.Unknown && slices.ContainsFunc(ran.Hooks, func(hook js.Hook) bool { return slices.Contains(hook.Read, secret.Key) })
		})
		if lacking < 0 || p.step.Lenient {
			return ran, err
		}
		wanted = p.hidden[lacking].Key
	}
}

func (p *run) noteReads(ran js.Expansion) {
	anyIsUnknown := slices.ContainsFunc(p.step.Variables, func(variable plan.Variable) bool { return variable.Value == vars.Unknown })
	called := map[vars.Value]bool{}
	for _, hook := range ran.Hooks {
		read := hook.Read
		// A transform of the whole schema may make any key from the others, and may add keys once it has them all.
		if p.Manifest.TransformsWhole() && (read != nil || anyIsUnknown) {
			read = slices.Concat(read, p.Manifest.Keys)
		}
		p.result.Read = append(p.result.Read, read)
		for _, text := range hook.Outputs {
			if !called[text] {
				references, _ := text.References() // output() has checked it
				p.result.Outputs = append(p.result.Outputs, references...)
				called[text] = true
			}
		}
	}
	allRead := slices.Concat(p.result.Read...)
	isUnread := func(variable plan.Variable) bool { return !slices.Contains(allRead, variable.Key) }
	p.result.Secrets = slices.DeleteFunc(slices.Clone(p.hidden), isUnread)
	p.result.Variables = slices.Concat(p.result.Secrets, slices.DeleteFunc(slices.Clone(p.step.Variables), isUnread))
	p.result.Partial = slices.ContainsFunc(p.result.Variables, func(variable plan.Variable) bool { return variable.Value == vars.Unknown && !variable.Awaited })
}

// A view gives what the hooks see of a variable.
type view func(plan.Variable) vars.Value

// placeholder leaves a missing value undefined, and gives text for a missing secret, which a hook may take for granted.
func placeholder(variable plan.Variable) vars.Value {
	switch {
	case variable.Value != vars.Unknown:
		return variable.Value
	case variable.Secret:
		return vars.Text("not-known-yet")
	default:
		return ""
	}
}

func (p *run) call(variables []plan.Variable, see view) js.Call {
	call := p.runner.call(p.Invocation, variables, see)
	for _, secret := range p.hidden {
		call.Hidden[secret.Key] = secret.Value
		if p.step.Lenient || secret.Value != vars.Unknown {
			call.Hidden[secret.Key] = see(secret)
		}
	}
	return call
}

func (r *Runner) call(invocation Invocation, variables []plan.Variable, see view) js.Call {
	call := js.Call{Phase: phases[invocation.Kind], Values: vars.Values{}, Hidden: vars.Values{}, Host: cmp.Or(invocation.Host.Name, AnyHost)}
	call.Hosts = func(patterns []string) (names []string, _ error) {
		hosts, err := r.Hosts(invocation.Host, patterns)
		for _, target := range hosts {
			names = append(names, cmp.Or(target.Name, AnyHost))
		}
		return names, err
	}
	call.HostsInRun = func(patterns []string) (specs []string, _ error) {
		hosts, err := r.Hosts(invocation.Host, patterns)
		for _, target := range hosts {
			specs = append(specs, cmp.Or(target.Spec, AnyHost))
		}
		return r.InRun(specs), err
	}
	fields := invocation.Manifest.Fields
	for i, variable := range variables {
		isUnset := variable.Value == vars.Null && i < len(fields) && fields[i].Optional && (!fields[i].Nullable || len(variable.Assignments) == 0)
		switch {
		case variable.Awaited:
			call.Values[variable.Key] = variable.Input
			call.Awaited = append(call.Awaited, variable.Key)
		case !isUnset:
			call.Values[variable.Key] = see(variable)
		case variable.Open:
			call.Unset = append(call.Unset, variable.Key)
		}
	}
	return call
}

// Rerun runs an invocation on the named copy of its manifest, with some values of its step. outputs holds what output() returns.
func (r *Runner) Rerun(invocation Invocation, copyName string, step *plan.Step, outputs vars.Values) ([]Request, error) {
	call := r.call(invocation, step.Variables, placeholder)
	call.Copy, call.Outputs = copyName, outputs
	for _, secret := range step.HookSecrets {
		call.Hidden[secret.Key] = placeholder(secret)
	}
	ran, err := invocation.Manifest.Probe(js.LowSeed, call)
	return requestsOf(ran, invocation.Place(step.Cube)), err
}
