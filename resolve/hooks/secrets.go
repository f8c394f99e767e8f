package hooks

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// disguises put other text in the place of a secret. The first two keep its form, so that a hook can still parse it.
var disguises = []func(string) string{scrambleInsideJSON, scramble, func(string) string { return anotherText }}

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
			changes := func(text string) bool { return changesIn(variations(), i, key, text) }
			// A drawn text is in no variation, so it goes by what stands in its place when nothing is drawn.
			if isDrawn && !slices.ContainsFunc(openTexts(settler.Masker, p.steady[i][key]), changes) {
				continue
			}
			for _, text := range openTexts(settler.Masker, value) {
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

// varySecrets returns the requests' parameters under each disguise of the secrets.
func (p *run) varySecrets(isSecret map[string]bool) (variations [][]vars.Values) {
	var last js.Call
	for _, disguise := range disguises {
		call := p.call(p.step.Variables, func(variable plan.Variable) vars.Value {
			if !isSecret[variable.Key] {
				return firstStandIn(variable)
			}
			return disguised(p.runner.Settler.Masker, variable.Value, disguise)
		})
		if !maps.Equal(call.Values, last.Values) || !maps.Equal(call.Hidden, last.Hidden) {
			variations = append(variations, p.vary(p.result.Requests, js.Low, call))
		}
		last = call
	}
	return variations
}

// changesIn reports whether a text of a parameter is gone in a variation. If none has the request, nothing shows that the text is harmless.
func changesIn(variations [][]vars.Values, request int, key, text string) bool {
	isCompared := false
	for _, variation := range variations {
		if variation[request] == nil {
			continue
		}
		isCompared = true
		if !slices.ContainsFunc(slices.Concat(variation[request][key].Parts()), func(other string) bool { return strings.Contains(other, text) }) {
			return true
		}
	}
	return !isCompared
}

// openTexts returns the texts in a value that are long enough to tell, less the secrets that are masked already and the references.
func openTexts(masker *secret.Masker, value vars.Value) (texts []string) {
	if value.HoldsReference() {
		value = value.Substitute(func(vars.Reference) vars.Value { return vars.Text("\x00") })
	}
	for _, whole := range slices.Concat(value.Parts()) {
		for i, part := range masker.Split(whole) {
			for text := range strings.SplitSeq(part, "\x00") {
				if i%2 == 0 && len(text) >= values.ShortestSecret {
					texts = append(texts, text)
				}
			}
		}
	}
	return texts
}

// disguised returns a value with each secret in it disguised, and the rest as it is.
func disguised(masker *secret.Masker, value vars.Value, disguise func(string) string) vars.Value {
	return rewriteLeaves(value, func(leaf string) string {
		parts := masker.Split(leaf)
		for i := 1; i < len(parts); i += 2 {
			parts[i] = disguise(parts[i])
		}
		return strings.Join(parts, "")
	})
}

// rewriteLeaves changes each string and number in a value. A number stays one if it can.
func rewriteLeaves(value vars.Value, change func(string) string) vars.Value {
	return value.Rewrite(func(part vars.Value) vars.Value {
		switch kind := part.Kind(); {
		case kind == vars.Number && json.Valid([]byte(change(part.Plain()))):
			return vars.Value(change(part.Plain()))
		case kind == vars.Number || kind == vars.String:
			return vars.Text(change(part.Plain()))
		default:
			return ""
		}
	})
}

func scrambleInsideJSON(text string) string {
	if !strings.ContainsAny(text, "[{") || !json.Valid([]byte(text)) {
		return scramble(text)
	}
	return string(rewriteLeaves(vars.FromJSON(text), scramble))
}

var escapeOrLetter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[[:xdigit:]]{2}|[[:alnum:]]|[^[:ascii:]]`) })

// scramble returns a text of the same form, so that a URL is still a URL, with another letter or digit in each place.
func scramble(text string) string {
	const cycles = "01234567891 abcdefghijklmnopqrstuvwxyza ABCDEFGHIJKLMNOPQRSTUVWXYZA"
	return escapeOrLetter().ReplaceAllStringFunc(text, func(found string) string {
		switch {
		case found[0] == '%':
			return "%7E"
		case found[0] > unicode.MaxASCII:
			return "x"
		default:
			return string(cycles[strings.Index(cycles, found)+1])
		}
	})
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
