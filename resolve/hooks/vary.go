package hooks

import (
	"maps"
	"slices"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// vary runs the hooks on a copy of the manifest, and returns the parameters that each request gets there. The nth request
// for a cube corresponds to the nth there. One without a counterpart gets nil, and so do all if the hooks fail.
func (p *run) vary(requests []Request, chance js.Seed, call js.Call) []vars.Values {
	byCube := map[string][]vars.Values{}
	if ran, err := p.Manifest.Probe(chance, call); err == nil {
		for _, other := range requestsOf(ran, "") {
			params := vars.Values{}
			maps.Copy(params, other.Params)
			byCube[other.Cube] = append(byCube[other.Cube], params)
		}
	}
	counterparts := make([]vars.Values, len(requests))
	for i, request := range requests {
		if left := byCube[request.Cube]; len(left) > 0 {
			counterparts[i] = left[0]
			byCube[request.Cube] = left[1:]
		}
	}
	return counterparts
}

// markDrawn finds the parameters that turn out otherwise with another clock and other random numbers.
func (p *run) markDrawn(requests []Request, ran js.Expansion, call js.Call) {
	if !ran.UsedRandomness {
		return
	}
	lows, highs := p.vary(requests, js.LowSeed, call), p.vary(requests, js.HighSeed, call)
	for i := range requests {
		request, low, high := &requests[i], lows[i], highs[i]
		request.Drawn = map[string]string{}
		for _, key := range request.Params.Keys() {
			if low != nil && low[key] != request.Params[key] || high != nil && high[key] != request.Params[key] {
				request.Drawn[key] = commonAffixes(string(low[key]), string(high[key]))
				request.FromRecord = append(request.FromRecord, key)
			}
		}
		if low != nil {
			request.seeded = low
		}
	}
}

// commonAffixes returns the start and the end that two texts share, which tell "shop-" + Date.now() from "blog-" + Date.now().
func commonAffixes(a, b string) string {
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return a[:start] + "…" + a[len(a)-end:]
}

func otherPlaceholder(variable plan.Variable) vars.Value {
	if variable.Value == vars.Unknown {
		return vars.Text(values.AnotherText)
	}
	return variable.Value
}

// markUnknown finds, for a preview, the parameters and the ids of cubes that are made from a missing value.
func (p *run) markUnknown() {
	others := p.vary(p.result.Requests, js.LowSeed, p.call(p.step.Variables, otherPlaceholder))
	var sound []Request
	for i, request := range p.result.Requests {
		other := others[i]
		if other == nil && !p.runner.Exists(request.Cube) {
			continue
		}
		params := vars.Values{}
		maps.Copy(params, request.Params)
		for _, key := range slices.Concat(params.Keys(), other.Keys()) {
			if other == nil || other[key] != request.seeded[key] {
				params[key] = vars.Unknown
			}
		}
		request.Params = params
		sound = append(sound, request)
	}
	p.result.Requests = sound
}
