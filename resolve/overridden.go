package resolve

import (
	"cmp"
	"maps"
	"slices"

	"nopy/js"
	"nopy/model/vars"
)

// findRecordedParams serves a replay in which KEY=value, or a new host's own
// values, have changed a step. Its hooks are run on the recorded values too, so
// that a request which differs only through the override still finds its record.
func (p *phaseRun) findRecordedParams() {
	recorded, changed := p.recordedValues()
	if !changed {
		return
	}
	formerly := map[string][]vars.Spec{}
	for _, spec := range p.probe(js.Low, p.call(p.hookValues(recorded), firstStandIn)) {
		formerly[spec.Cube] = append(formerly[spec.Cube], spec)
	}
	altered := map[string][]int{}
	for i, spec := range p.steady {
		fingerprint := spec.Params.Fingerprint()
		if same := slices.IndexFunc(formerly[spec.Cube], func(former vars.Spec) bool { return former.Params.Fingerprint() == fingerprint }); same >= 0 {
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
			asked.recordedParams = vars.Values{}
			maps.Copy(asked.recordedParams, formerly[cube][n].Params)
			for _, key := range asked.drawn {
				if asked.recordedParams[key] == p.steady[i].Params[key] {
					asked.kept = append(asked.kept, key)
				}
			}
		}
	}
}

// recordedValues returns the step's values as the recorded run had them.
func (p *phaseRun) recordedValues() (values vars.Values, changed bool) {
	if p.step.record == nil {
		return nil, false
	}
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
