package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
)

// request asks for a cube or a target.
type request struct {
	vars.Spec
	passedBy string
	inTarget bool
	// drawn holds, for each parameter that comes from the clock or from chance, the text that is always around the draw.
	drawn map[string]string
	// envSettings holds, for each parameter that is made from a dotenv file, the line there.
	envSettings map[string]envSetting
	// kept lists those of them that a replay takes from its record.
	kept []string
	// recordedParams are the parameters as the replayed run passed them, where today's differ only through an override.
	recordedParams vars.Values
	recordedDrawn  map[string]string
	// borrows marks a request of a new host, which on a recorded host takes the values of the first host's request.
	borrows bool
	// named is the record of a step that the user named in the replayed run.
	named *record
}

var phases = map[plan.Kind]js.Phase{plan.Before: js.Before, plan.Dependency: js.Dependencies, plan.After: js.After, plan.OnFailure: js.OnFailure}

// expansion is what one phase of a step asks for.
type expansion struct {
	requests    []request
	hookSecrets []plan.Variable
	consulted   []string
	partial     bool
}

// requestsOf runs one phase of a step. For equal values it runs once.
func (g *graph) requestsOf(step *node, manifest *js.Manifest, kind plan.Kind) []request {
	if !manifest.Has(phases[kind]) || g.Removal {
		return nil
	}
	key := fmt.Sprint(kind, step.lenient, step.identity)
	if g.expansions[key] == nil && !g.halted {
		phase := &phaseRun{hostState: g.hostState, step: step.settled, manifest: manifest, kind: kind}
		if err := phase.run(); err != nil {
			g.halt(err)
		}
		g.expansions[key] = &phase.expansion
	}
	if g.halted {
		return nil
	}
	found := g.expansions[key]
	step.Partial, step.HookSecrets = step.Partial || found.partial, append(step.HookSecrets, found.hookSecrets...)
	step.Consulted = append(step.Consulted, found.consulted...)
	return found.requests
}

// phaseRun is one phase of a manifest, with the probes that show what its parameters are made from.
type phaseRun struct {
	*hostState
	expansion
	step     *settled
	manifest *js.Manifest
	kind     plan.Kind

	// values and hidden are what the hooks may read. Some may be vars.Unknown.
	values, hidden vars.Values
	// read holds the secrets and the unknown values that they did read.
	read vars.Values
	// steady are their requests with the clock and chance held still, so that a probe's can be compared with them.
	steady []vars.Spec
}

func (p *phaseRun) run() error {
	p.values = p.hookValues(p.step.values())
	ran, err := p.expand()
	err = cmp.Or(p.noteConsulted(ran.Read), err)
	p.partial = slices.Contains(slices.Collect(maps.Values(p.read)), vars.Unknown) || !p.step.known() && p.manifest.TransformsWhole()
	if err != nil && p.step.lenient && (p.partial || !p.step.known()) {
		p.partial = true
		return nil
	}
	if err != nil {
		return err
	}
	place := fmt.Sprintf("%s: %s hook of %s", p.manifest.Path, p.kind, p.step.cube.ID)
	if p.kind == plan.Dependency {
		place = fmt.Sprintf("%s: dependencies of %s", p.manifest.Path, p.step.cube.ID)
	}
	for _, spec := range ran.Specs {
		p.requests = append(p.requests, request{Spec: spec, passedBy: place})
	}
	if p.steady = ran.Specs; ran.Drew {
		p.markDrawn(p.call(p.values, firstStandIn))
	}
	if err := p.checkNoDecisionByOutputs(ran.Read); err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	p.hideWhatWasCutFromSecrets()
	p.hideWhatDrawnSecretsAreMadeOf()
	p.markMadeFromEnvFiles()
	p.findRecordedParams()
	if p.partial {
		p.markUnknown()
	}
	return nil
}

// hookValues leaves out the keys that have no value, which JavaScript knows as undefined.
func (p *phaseRun) hookValues(values vars.Values) vars.Values {
	for i, field := range p.manifest.Fields {
		if values[field.Key] == vars.Null && field.Optional && (!field.Nullable || len(p.step.variables[i].Assignments) == 0) {
			delete(values, field.Key)
		}
	}
	return values
}

// expand runs the hooks. They stop at a secret that is yet to be fetched, and run again once it is.
func (p *phaseRun) expand() (ran js.Expansion, err error) {
	secrets := map[string]plan.Variable{}
	p.hidden = vars.Values{}
	for wanted := ""; ; {
		for _, key := range p.hookKeys {
			if secrets[key], err = p.hookSecret(p.step, key, key == wanted); err != nil {
				return ran, err
			}
			if secrets[key].Value != "" {
				p.hidden[key] = secrets[key].Value
			}
		}
		if call := p.call(p.values, firstStandIn); p.scouting {
			ran, err = p.manifest.Probe(js.Low, call)
		} else {
			ran, err = p.manifest.Expand(call)
		}
		i := slices.IndexFunc(ran.Read, func(key string) bool { return p.hidden[key] == vars.Unknown })
		if i < 0 || p.step.lenient {
			break
		}
		wanted = ran.Read[i]
	}
	p.read = vars.Values{}
	for _, key := range ran.Read {
		if slices.ContainsFunc(p.step.variables, func(v plan.Variable) bool { return v.Key == key && v.Open && !v.Secret && v.Value != vars.Unknown }) {
			continue
		}
		if p.read[key] = p.values[key]; p.hidden[key] != "" {
			p.read[key], p.hookSecrets = p.hidden[key], append(p.hookSecrets, secrets[key])
		}
	}
	return ran, err
}

// A standIn gives what the hooks see in place of a secret or an unknown value.
type standIn func(value vars.Value, isSecret bool) vars.Value

// firstStandIn leaves a missing value undefined, and gives text for a missing secret, which a hook may take for granted.
func firstStandIn(value vars.Value, isSecret bool) vars.Value {
	switch {
	case value != vars.Unknown:
		return value
	case isSecret:
		return vars.Text("not-known-yet")
	default:
		return ""
	}
}

func secondStandIn(value vars.Value, _ bool) vars.Value {
	if value == vars.Unknown {
		return vars.Text("ALSO NOT KNOWN 42")
	}
	return value
}

func (p *phaseRun) call(values vars.Values, replace standIn) js.Call {
	call := js.Call{Phase: phases[p.kind], Values: maps.Clone(values), Hidden: maps.Clone(p.hidden), Host: cmp.Or(p.host.Name, anyHost), Hosts: p.hostNames}
	for _, variable := range p.step.variables {
		if value := values[variable.Key]; variable.Awaited && value == variable.Input {
			call.Awaited = append(call.Awaited, variable.Key)
		} else if value == vars.Unknown || value != "" && variable.Secret {
			call.Values[variable.Key], call.Watched = replace(value, variable.Secret), append(call.Watched, variable.Key)
		} else if p.step.takesData && variable.Open {
			call.Watched = append(call.Watched, variable.Key)
		}
	}
	for key, value := range p.hidden {
		if p.step.lenient || value != vars.Unknown {
			call.Hidden[key] = replace(value, true)
		}
	}
	return call
}

func (p *phaseRun) hostNames(patterns []string) ([]string, error) {
	hosts, err := p.hostsFrom(p.host, patterns)
	names := make([]string, len(hosts))
	for i, target := range hosts {
		names[i] = cmp.Or(target.Name, anyHost)
	}
	return names, err
}

// probe runs the hooks aside. One that fails asks for nothing, so it has no counterpart for any request.
func (p *phaseRun) probe(luck js.Luck, call js.Call) []vars.Spec {
	probed, _ := p.manifest.Probe(luck, call)
	return probed.Specs
}

// counterpart returns the parameters that another run of the same hooks gave the request at that index.
func (p *phaseRun) counterpart(index int, other []vars.Spec) (params vars.Values, found bool) {
	earlier := 0
	for _, asked := range p.requests[:index] {
		if asked.Cube == p.requests[index].Cube {
			earlier++
		}
	}
	for _, spec := range other {
		if spec.Cube == p.requests[index].Cube {
			if earlier--; earlier < 0 {
				return spec.Params, true
			}
		}
	}
	return nil, false
}

// markDrawn finds the parameters that turn out otherwise with another clock and other random numbers.
func (p *phaseRun) markDrawn(call js.Call) {
	lows, highs := p.probe(js.Low, call), p.probe(js.High, call)
	p.steady = slices.Clone(p.steady)
	for i := range p.requests {
		asked := &p.requests[i]
		asked.drawn = map[string]string{}
		low, inLow := p.counterpart(i, lows)
		high, inHigh := p.counterpart(i, highs)
		for _, key := range asked.Params.Keys() {
			if inLow && low[key] != asked.Params[key] || inHigh && high[key] != asked.Params[key] {
				asked.drawn[key], asked.kept = frameOf(string(low[key]), string(high[key])), append(asked.kept, key)
			}
		}
		if inLow {
			p.steady[i].Params = low
		}
	}
}

// frameOf returns the start and the end that two texts share, which tell "shop-" + Date.now() from "blog-" + Date.now().
func frameOf(a, b string) string {
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return a[:start] + "…" + a[len(a)-end:]
}

// markUnknown finds the parameters, and the ids of cubes, that are made from a value which is not known.
func (p *phaseRun) markUnknown() {
	others := p.probe(js.Low, p.call(p.values, secondStandIn))
	var sound []request
	for i, asked := range p.requests {
		other, found := p.counterpart(i, others)
		if !found && p.CheckNames([]string{asked.Cube}) != nil {
			continue
		}
		params := vars.Values{}
		maps.Copy(params, asked.Params)
		for _, key := range slices.Concat(params.Keys(), other.Keys()) {
			if !found || other[key] != p.steady[i].Params[key] {
				params[key] = vars.Unknown
			}
		}
		asked.Params = params
		sound = append(sound, asked)
	}
	p.requests = sound
}
