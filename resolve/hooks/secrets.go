package hooks

import (
	"cmp"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// maskDerivedSecrets makes a secret of each text in a parameter that changes when the secrets do.
func (p *run) maskDerivedSecrets() {
	settler, secrets := p.runner.Settler, vars.Values{}
	for _, variable := range p.result.Variables {
		if variable.Value != vars.Unknown && !variable.Value.IsBlank() && settler.HoldsSecret(p.step.Cube, variable) {
			secrets[variable.Key] = variable.Value
		}
	}
	if len(secrets) == 0 {
		return
	}
	var made []values.Derived
	for _, request := range p.result.Requests {
		made = append(made, values.Derived{Values: request.Params, Seeded: request.seeded, Drawn: request.Drawn})
	}
	settler.MaskDerived(secrets, made, func(altered vars.Values) []vars.Values {
		see := func(variable plan.Variable) vars.Value {
			return cmp.Or(altered[variable.Key], placeholder(variable))
		}
		return p.vary(p.result.Requests, js.LowSeed, p.call(p.step.Variables, see))
	})
}

// maskPartsOfRandomSecrets makes a secret of each drawn parameter that is part of a drawn secret, so that it is not recorded.
func (p *run) maskPartsOfRandomSecrets() {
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
