package resolve

import (
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"nopy/js"
	"nopy/model/vars"
)

// hideWhatWasCutFromSecrets makes a secret of each part of one that a parameter holds, such as the password of a URL.
func (p *phaseRun) hideWhatWasCutFromSecrets() {
	var wholes []string
	for _, value := range p.read {
		if value.HoldsReference() {
			continue
		}
		for _, leaf := range value.Leaves() {
			decoded, _ := url.PathUnescape(leaf)
			wholes = append(wholes, leaf, decoded)
		}
	}
	if wholes == nil {
		return
	}
	scrambledRun := sync.OnceValue(func() []vars.Spec { return p.probe(js.Low, p.call(p.values, scrambled)) })
	for i, asked := range p.requests {
		for key, value := range asked.Params {
			for _, leaf := range value.Leaves() {
				holds := func(whole string) bool { return holdsInAnyCase(whole, leaf) }
				if len(leaf) < shortestTelling || !slices.ContainsFunc(wholes, holds) || p.Masker.Holds(vars.Text(leaf), math.MaxInt) {
					continue
				}
				// A text that the hooks pass whatever the secret is, such as "postgres", is in it by chance.
				if other, _ := p.counterpart(i, scrambledRun()); !slices.Contains(other[key].Leaves(), leaf) {
					p.Masker.Add(leaf)
				}
			}
		}
	}
}

// hideWhatDrawnSecretsAreMadeOf makes a secret of each drawn parameter that is part of a drawn secret, so that it is not recorded.
func (p *phaseRun) hideWhatDrawnSecretsAreMadeOf() {
	var secrets, others []string
	for _, asked := range p.requests {
		for key := range asked.drawn {
			if p.secretKeys[key] {
				secrets = append(secrets, asked.Params[key].Leaves()...)
			} else {
				others = append(others, asked.Params[key].Leaves()...)
			}
		}
	}
	for _, other := range others {
		if len(other) >= shortestTelling && slices.ContainsFunc(secrets, func(secret string) bool { return holdsInAnyCase(secret, other) }) {
			p.Masker.Add(other)
		}
	}
}

func holdsInAnyCase(whole, part string) bool {
	return strings.Contains(strings.ToLower(whole), strings.ToLower(part))
}

var escapeOrCharacter = regexp.MustCompile(`%[[:xdigit:]]{2}|[[:alnum:]]`)

// scrambled stands in for a secret with one of the same form, so that a URL is still a URL, and no other letter or digit in common.
func scrambled(value vars.Value, isSecret bool) vars.Value {
	if !value.IsText() {
		return firstStandIn(value, isSecret)
	}
	const cycles = "01234567890 abcdefghijklmnopqrstuvwxyza ABCDEFGHIJKLMNOPQRSTUVWXYZA"
	return vars.Text(escapeOrCharacter.ReplaceAllStringFunc(value.Plain(), func(found string) string {
		if found[0] == '%' {
			return "%7E"
		}
		return string(cycles[strings.Index(cycles, found)+1])
	}))
}
