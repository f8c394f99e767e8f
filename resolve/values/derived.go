package values

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"nopy/model/vars"
)

// A text that changes when a secret changes is a secret too. To find such texts, a copy of the manifest is run with altered secrets.

// AnotherText is like no likely value.
const AnotherText = "ALSO NOT KNOWN 42"

// alterations are the ways to alter a secret. The first two keep its form, so that a manifest can still parse it.
var alterations = []func(string) string{scrambleInsideJSON, scramble, func(string) string { return AnotherText }}

// Derived holds values that a manifest's code has computed.
type Derived struct {
	Values vars.Values
	// Seeded holds the same values as computed with a fixed clock and fixed random numbers. Drawn has a key for each that differs.
	Seeded vars.Values
	Drawn  map[string]string
}

// MaskDerived makes a secret of each text that changes when the secrets in some inputs do.
// remake computes each entry of made again from other inputs, and gives nil for one that it cannot.
func (s *Settler) MaskDerived(inputs vars.Values, made []Derived, remake func(inputs vars.Values) []vars.Values) {
	variations := sync.OnceValue(func() (variations [][]vars.Values) {
		var last vars.Values
		for _, alteration := range alterations {
			other := vars.Values{}
			for key, value := range inputs {
				other[key] = s.altered(value, alteration)
			}
			if !maps.Equal(other, last) {
				variations = append(variations, remake(other))
			}
			last = other
		}
		return variations
	})
	var secrets []string
	for i, one := range made {
		for key, value := range one.Values {
			stays := func(text string) bool { return staysIn(variations(), i, key, text) }
			if _, isDrawn := one.Drawn[key]; !isDrawn {
				secrets = append(secrets, slices.DeleteFunc(s.unmaskedTexts(value), stays)...)
			} else if len(slices.DeleteFunc(s.unmaskedTexts(one.Seeded[key]), stays)) > 0 { // the drawn text itself is in no variation
				secrets = append(secrets, s.unmaskedTexts(value)...)
			}
		}
	}
	for _, text := range secrets {
		s.Masker.Add(text)
	}
}

// staysIn reports whether a text of a key's value is in each variation. If all have failed, nothing shows that it is harmless.
func staysIn(variations [][]vars.Values, index int, key, text string) (stays bool) {
	for _, variation := range variations {
		if variation[index] == nil {
			continue
		}
		stays = slices.ContainsFunc(slices.Concat(variation[index][key].Parts()), func(other string) bool { return strings.Contains(other, text) })
		if !stays {
			return false
		}
	}
	return stays
}

// maskTransformedSecrets makes a secret of each text that the schema has made from one.
func (d *draft) maskTransformedSecrets(input vars.Values) {
	secrets, made := vars.Values{}, vars.Values{}
	for key, value := range input {
		if d.settler.Masker.Holds(value, ShortestSecret) {
			secrets[key] = value
		}
	}
	for _, variable := range d.variables {
		mayBeMade := secrets[variable.Key] != "" || len(secrets) > 0 && d.Manifest.TransformsWhole()
		if mayBeMade && variable.Value != variable.Input && variable.Value != vars.Unknown {
			made[variable.Key] = variable.Value
		}
	}
	d.settler.MaskDerived(secrets, []Derived{{Values: made}}, func(altered vars.Values) []vars.Values {
		other := maps.Clone(input)
		maps.Copy(other, altered)
		return []vars.Values{d.Manifest.ParseOnCopy(other)}
	})
}

// unmaskedTexts returns the texts in a value that are long enough to mask. It leaves out references, and secrets that are masked already.
func (s *Settler) unmaskedTexts(value vars.Value) (texts []string) {
	if value.HoldsReference() {
		value = value.Substitute(func(vars.Reference) vars.Value { return vars.Text("\x00") })
	}
	for _, whole := range slices.Concat(value.Parts()) {
		for i, part := range s.Masker.Split(whole) {
			for text := range strings.SplitSeq(part, "\x00") {
				if i%2 == 0 && len(text) >= ShortestSecret {
					texts = append(texts, text)
				}
			}
		}
	}
	return texts
}

// altered returns a value with each secret in it altered, and the rest as it is.
func (s *Settler) altered(value vars.Value, alteration func(string) string) vars.Value {
	return rewriteLeaves(value, func(leaf string) string {
		parts := s.Masker.Split(leaf)
		for i := 1; i < len(parts); i += 2 {
			parts[i] = alteration(parts[i])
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
