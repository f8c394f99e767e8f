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

// Former is a request as the replayed run made it.
type Former struct {
	Params vars.Values
	Drawn  map[string]string
	// ByOtherHost tells that it was made on the recorded host for which a new one stands in.
	ByOtherHost bool
}

// findFormer handles a replay in which KEY=value, or a new host's own values, have changed a step. It runs the hooks on the
// recorded values too, so that a request which differs only because of that change still finds its record.
func (p *run) findFormer() {
	recorded, isChanged := p.recordedVariables()
	if !isChanged && p.FormerHost == "" {
		return
	}
	call := p.call(recorded, firstStandIn)
	call.Host = cmp.Or(p.FormerHost, call.Host)
	ran, err := p.Manifest.Probe(js.LowSeed, call)
	if err != nil {
		ran = js.Expansion{} // hooks that fail asked for nothing
	}
	former := requestsOf(ran, "")
	p.markDrawn(former, ran, call)
	unmatched := without(former, p.result.Requests)
	for cube, indexes := range without(p.result.Requests, former) {
		for n, i := range indexes {
			request := &p.result.Requests[i]
			request.Kept = nil
			// Where the change adds or takes away requests, it is unclear which has become which.
			if len(unmatched[cube]) != len(indexes) {
				continue
			}
			was := former[unmatched[cube][n]]
			request.Former = &Former{Params: maps.Clone(was.Params), Drawn: was.Drawn, ByOtherHost: p.FormerHost != ""}
			for key := range request.Drawn {
				if was.Params[key] == request.steady[key] {
					request.Kept = append(request.Kept, key)
				}
			}
		}
	}
}

// without returns, by cube, the indexes of the requests that have no equal among the others. Each of the others matches only once.
func without(requests, others []Request) map[string][]int {
	counts := map[string]int{}
	for _, other := range others {
		counts[other.steady.Fingerprint()+other.Cube]++
	}
	left := map[string][]int{}
	for i, request := range requests {
		identity := request.steady.Fingerprint() + request.Cube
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
