package resolve

import (
	"cmp"
	"maps"
	"slices"

	"nopy/js"
	"nopy/model/host"
	"nopy/model/vars"
)

// findRecordedParams serves a replay in which KEY=value, or a new host's own
// values, have changed a step. Its hooks are run on the recorded values too, so
// that a request which differs only through the override still finds its record.
func (p *phaseRun) findRecordedParams() {
	recorded, changed := p.recordedValues()
	if !changed && (!p.hostNotInSession || len(p.Replay.Hosts) == 0) {
		return
	}
	call := p.call(p.hookValues(recorded), firstStandIn)
	if p.hostNotInSession && len(p.Replay.Hosts) > 0 {
		first, _ := host.Parse(p.Replay.Hosts[0]) // one that does not parse has no name
		call.Host = first.Name
	}
	former := &phaseRun{hostState: p.hostState, step: p.step, manifest: p.manifest}
	ran, _ := p.manifest.Probe(js.Low, call) // hooks that fail asked for nothing
	for _, spec := range ran.Specs {
		former.requests = append(former.requests, request{Spec: spec})
	}
	if former.steady = ran.Specs; ran.Drew {
		former.markDrawn(call)
	}
	formerly := map[string][]request{}
	for _, asked := range former.requests {
		formerly[asked.Cube] = append(formerly[asked.Cube], asked)
	}
	altered := map[string][]int{}
	for i, spec := range p.steady {
		fingerprint := spec.Params.Fingerprint()
		if same := slices.IndexFunc(formerly[spec.Cube], func(other request) bool { return other.Params.Fingerprint() == fingerprint }); same >= 0 {
			formerly[spec.Cube] = slices.Delete(formerly[spec.Cube], same, same+1)
		} else {
			altered[spec.Cube] = append(altered[spec.Cube], i)
		}
	}
	for cube, indexes := range altered {
		for n, i := range indexes {
			asked := &p.requests[i]
			asked.kept = nil
			// Where the override adds or takes away requests, it is unclear which has become which.
			if len(formerly[cube]) != len(indexes) {
				continue
			}
			asked.recordedParams, asked.borrows = vars.Values{}, p.hostNotInSession
			maps.Copy(asked.recordedParams, formerly[cube][n].Params)
			asked.recordedDrawn = formerly[cube][n].drawn
			for key := range asked.drawn {
				if asked.recordedParams[key] == p.steady[i].Params[key] {
					asked.kept = append(asked.kept, key)
				}
			}
		}
	}
}

// recordedValues returns the step's values as the recorded run had them.
func (p *phaseRun) recordedValues() (values vars.Values, changed bool) {
	values = p.step.values()
	for i, variable := range p.step.variables {
		input := p.step.record.value(variable.Key)
		if input == "" || variable.Origin() == vars.FromSession || input.Equal(variable.Input) {
			continue
		}
		values[variable.Key], changed = input, true
		if i < len(p.manifest.Fields) && !slices.Contains(p.step.record.AsIs, variable.Key) {
			converted, _ := read(p.manifest, p.manifest.Fields[i], input)
			output, _ := p.manifest.Output(variable.Key, converted)
			values[variable.Key] = cmp.Or(output, input) // today's schema may reject it
		}
	}
	return values, changed
}
