package values

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"nopy/model/secret"
	"nopy/model/vars"
)

// A text that changes when a secret changes is a secret. To find those, a manifest's code is run aside with each disguise.

// AnotherText is like no likely value.
const AnotherText = "ALSO NOT KNOWN 42"

// Disguises put other text in the place of a secret. The first two keep its form, so that a manifest can still parse it.
var Disguises = []func(string) string{scrambleInsideJSON, scramble, func(string) string { return AnotherText }}

// ChangesIn reports whether a text of a key's value is gone in a variation. One that failed is nil. If all did, nothing shows that the text is harmless.
func ChangesIn(variations []vars.Values, key, text string) bool {
	isCompared := false
	for _, variation := range variations {
		if variation == nil {
			continue
		}
		isCompared = true
		if !slices.ContainsFunc(slices.Concat(variation[key].Parts()), func(other string) bool { return strings.Contains(other, text) }) {
			return true
		}
	}
	return !isCompared
}

// hideWhatIsTransformedFromSecrets makes a secret of each text that the schema has made from one.
func (d *draft) hideWhatIsTransformedFromSecrets(input vars.Values) {
	masker := d.settler.Masker
	secretInputs := slices.DeleteFunc(input.Keys(), func(key string) bool { return !masker.Holds(input[key], ShortestSecret) })
	if len(secretInputs) == 0 {
		return
	}
	variations := sync.OnceValue(func() (variations []vars.Values) {
		for _, disguise := range Disguises {
			other := maps.Clone(input)
			for _, key := range secretInputs {
				other[key] = Disguised(masker, input[key], disguise)
			}
			variations = append(variations, d.Manifest.ParseAside(other))
		}
		return variations
	})
	var made []string
	for _, variable := range d.variables {
		mayBeMade := d.Manifest.TransformsWhole() || slices.Contains(secretInputs, variable.Key)
		if !mayBeMade || variable.Value == variable.Input || variable.Value == vars.Unknown {
			continue
		}
		for _, text := range OpenTexts(masker, variable.Value) {
			if ChangesIn(variations(), variable.Key, text) {
				made = append(made, text)
			}
		}
	}
	for _, text := range made {
		masker.Add(text)
	}
}

// OpenTexts returns the texts in a value that are long enough to tell, less the secrets that are masked already and the references.
func OpenTexts(masker *secret.Masker, value vars.Value) (texts []string) {
	if value.HoldsReference() {
		value = value.Substitute(func(vars.Reference) vars.Value { return vars.Text("\x00") })
	}
	for _, whole := range slices.Concat(value.Parts()) {
		for i, part := range masker.Split(whole) {
			for text := range strings.SplitSeq(part, "\x00") {
				if i%2 == 0 && len(text) >= ShortestSecret {
					texts = append(texts, text)
				}
			}
		}
	}
	return texts
}

// Disguised returns a value with each secret in it disguised, and the rest as it is.
func Disguised(masker *secret.Masker, value vars.Value, disguise func(string) string) vars.Value {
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
