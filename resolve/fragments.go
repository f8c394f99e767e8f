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
				holds := func(whole string) bool { return strings.Contains(whole, leaf) }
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
