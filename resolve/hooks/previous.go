package hooks

import (
	"cmp"
	"maps"
	"slices"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// Previous is a request as the replayed run made it.
type Previous struct {
	Params vars.Values
	Drawn  map[string]string
	// ByOtherHost tells that it was made on the recorded host for which a new one stands in.
	ByOtherHost bool
}

// findPrevious handles a replay in which KEY=value, or a new host's own values, have changed a step. It runs the hooks on the
// recorded values too, so that a request which differs only because of that change still finds its record.
func (p *run) findPrevious() {
	recorded, isChanged := p.recordedVariables()
	if !isChanged && p.TemplateHost == "" {
		return
	}
	call := p.call(recorded, placeholder)
	call.Host = cmp.Or(p.TemplateHost, call.Host)
	ran, err := p.Manifest.Probe(js.LowSeed, call)
	if err != nil {
		ran = js.Expansion{} // hooks that fail asked for nothing
	}
	previous := requestsOf(ran, "")
	p.markDrawn(previous, ran, call)
	unmatched := subtract(previous, p.result.Requests)
	for cube, indexes := range subtract(p.result.Requests, previous) {
		for n, i := range indexes {
			request := &p.result.Requests[i]
			request.FromRecord = nil
			// Where the change adds or takes away requests, it is unclear which has become which.
			if len(unmatched[cube]) != len(indexes) {
				continue
			}
			was := previous[unmatched[cube][n]]
			request.Previous = &Previous{Params: maps.Clone(was.Params), Drawn: was.Drawn, ByOtherHost: p.TemplateHost != ""}
			for key := range request.Drawn {
				if was.Params[key] == request.seeded[key] {
					request.FromRecord = append(request.FromRecord, key)
				}
			}
		}
	}
}

// subtract returns, by cube, the indexes of the requests that have no equal among the others. Each of the others matches only once.
func subtract(requests, others []Request) map[string][]int {
	counts := map[string]int{}
	for _, other := range others {
		counts[other.seeded.Fingerprint()+other.Cube]++
	}
	left := map[string][]int{}
	for i, request := range requests {
		identity := request.seeded.Fingerprint() + request.Cube
		counts[identity]--
		if counts[identity] < 0 {
			left[request.Cube] = append(left[request.Cube], i)
		}
	}
	return left
}

// recordedVariables returns the step's variables with the values that the recorded run had.
func (p *run) recordedVariables() (variables []plan.Variable, isChanged bool) {
	record := p.step.Record
	if record == nil {
		return p.step.Variables, false
	}
	variables = slices.Clone(p.step.Variables)
	for i := range variables {
		variable := &variables[i]
		input := record.Variables[variable.Key]
		if input == "" || variable.Origin() == vars.FromSession || input.Equal(variable.Input) {
			continue
		}
		isChanged = true
		variable.Value, variable.Input, variable.Awaited = input, input, input.HoldsReference()
		if i < len(p.Manifest.Fields) && !variable.Awaited && !slices.Contains(record.AsIs, variable.Key) {
			output, _ := p.Manifest.Output(variable.Key, values.Input(p.Manifest, variable.Key, input))
			variable.Value = cmp.Or(output, input) // today's schema may reject it
		}
	}
	return variables, isChanged
}
