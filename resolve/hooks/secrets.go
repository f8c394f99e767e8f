package hooks

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// hideWhatIsMadeFromSecrets makes a secret of each text in a parameter that changes when the secrets do.
func (p *run) hideWhatIsMadeFromSecrets() {
	settler := p.runner.Settler
	isSecret := map[string]bool{}
	for _, variable := range p.readVariables() {
		if variable.Value != vars.Unknown && !variable.Value.IsBlank() && settler.HoldsSecret(p.step.Cube, variable) {
			isSecret[variable.Key] = true
		}
	}
	if len(isSecret) == 0 {
		return
	}
	variations := sync.OnceValue(func() [][]vars.Values { return p.varySecrets(isSecret) })
	var made []string
	for i, request := range p.result.Requests {
		for key, value := range request.Params {
			_, isDrawn := request.Drawn[key]
			changes := func(text string) bool { return values.ChangesIn(variations()[i], key, text) }
			// A drawn text is in no variation, so it goes by what stands in its place when nothing is drawn.
			if isDrawn && !slices.ContainsFunc(values.OpenTexts(settler.Masker, p.steady[i][key]), changes) {
				continue
			}
			for _, text := range values.OpenTexts(settler.Masker, value) {
				if isDrawn || changes(text) {
					made = append(made, text)
				}
			}
		}
	}
	for _, text := range made {
		settler.Masker.Add(text)
	}
}

// varySecrets returns, for each request, its parameters under each disguise of the secrets.
func (p *run) varySecrets(isSecret map[string]bool) [][]vars.Values {
	variations := make([][]vars.Values, len(p.result.Requests))
	var last js.Call
	for _, disguise := range values.Disguises {
		call := p.call(p.step.Variables, func(variable plan.Variable) vars.Value {
			if !isSecret[variable.Key] {
				return firstStandIn(variable)
			}
			return values.Disguised(p.runner.Settler.Masker, variable.Value, disguise)
		})
		if maps.Equal(call.Values, last.Values) && maps.Equal(call.Hidden, last.Hidden) {
			continue
		}
		for i, params := range p.vary(p.result.Requests, js.Low, call) {
			variations[i] = append(variations[i], params)
		}
		last = call
	}
	return variations
}

// hideWhatDrawnSecretsAreMadeOf makes a secret of each drawn parameter that is part of a drawn secret, so that it is not recorded.
func (p *run) hideWhatDrawnSecretsAreMadeOf() {
	var secrets, others []string
	for _, request := range p.result.Requests {
		for key := range request.Drawn {
			if p.runner.Settler.Secrets.Keys[key] {
				secrets = append(secrets, request.Params[key].Leaves()...)
			} else {
				others = append(others, request.Params[key].Leaves()...)
			}
		}
	}
	for _, other := range others {
		holdsIt := func(secret string) bool { return strings.Contains(strings.ToLower(secret), strings.ToLower(other)) }
		if len(other) >= values.ShortestSecret && slices.ContainsFunc(secrets, holdsIt) {
			p.runner.Settler.Masker.Add(other)
		}
	}
}
