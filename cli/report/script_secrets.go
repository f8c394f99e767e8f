package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
)

// scriptSecrets decides which environment variable a script reads each secret from.
type scriptSecrets struct {
	masker *secret.Masker
	// known holds the secrets that have a variable; needed those that the script reads.
	known  []scriptSecret
	needed []scriptSecret
	// byValue files the known secrets by their values' fingerprints, since a fleet may have one for each host.
	byValue         map[string][]scriptSecret
	taken, isNeeded map[string]bool
	// suffixes holds the last number that was tried after each variable's name.
	suffixes map[string]int
}

type scriptSecret struct {
	name, purpose string
	key           string
	value         vars.Value
	// inside is the value as it stands within a JSON string.
	inside string
}

func fingerprintOf(value vars.Value) string { return vars.Values{"": value}.Fingerprint() }

func newScriptSecrets(resolved *plan.Plan, masker *secret.Masker) *scriptSecrets {
	secrets := &scriptSecrets{masker: masker, byValue: map[string][]scriptSecret{}, taken: map[string]bool{}, isNeeded: map[string]bool{}, suffixes: map[string]int{}}
	for _, step := range resolved.Steps {
		for _, variable := range step.Variables {
			if variable.DeclaredSecret && variable.Origin() != vars.FromParam && !variable.Input.IsBlank() {
				secrets.own(variable.Key, variable.Input, stepName(step))
			}
		}
	}
	for _, step := range resolved.Steps {
		for _, variable := range step.HookSecrets {
			secrets.own(variable.Key, variable.Value, "the hooks on "+step.Host.Spec)
		}
	}
	return secrets
}

// own returns the variable for a key's value. A key with several values in one plan gets a variable for each.
func (s *scriptSecrets) own(key string, value vars.Value, user string) scriptSecret {
	fingerprint := fingerprintOf(value)
	for _, known := range s.byValue[fingerprint] {
		if known.key == key {
			return known
		}
	}
	stem := secret.Variable(key)
	name := stem
	for s.taken[name] {
		s.suffixes[stem] = max(s.suffixes[stem], 1) + 1
		name = fmt.Sprintf("%s_%d", stem, s.suffixes[stem])
	}
	s.taken[name] = true
	purpose := key + " of " + user
	if !value.IsText() {
		purpose += ", as JSON"
	}
	quoted := string(vars.Text(value.Plain()))
	added := scriptSecret{name: name, purpose: purpose, key: key, value: value, inside: quoted[1 : len(quoted)-1]}
	s.known = append(s.known, added)
	s.byValue[fingerprint] = append(s.byValue[fingerprint], added)
	return added
}

func (s *scriptSecrets) need(name, purpose string) string {
	if !s.isNeeded[name] {
		s.isNeeded[name] = true
		s.needed = append(s.needed, scriptSecret{name: name, purpose: purpose})
	}
	return name
}

// word spells KEY=value for a secret. A value that a manifest built from other secrets is built the same way.
func (s *scriptSecrets) word(step *plan.Step, variable plan.Variable) (string, error) {
	if !variable.Value.Equal(variable.Input) {
		return "", errors.New("it is a secret that the schema transforms")
	}
	start, value := variable.Key+"=", variable.Value
	if variable.Origin() == vars.FromParam || !variable.DeclaredSecret {
		if word, built := s.build(start, value, variable.DeclaredSecret); built {
			return word, nil
		}
	}
	own := s.own(variable.Key, value, stepName(step))
	if !value.IsText() {
		if given := variable.Assignments[0].Value.Plain(); !json.Valid([]byte(given)) || !vars.FromJSON(given).Equal(value) {
			return "", errors.New("it is a secret that is no string and is not written as JSON")
		}
		return quote(start) + `"$` + s.need(own.name, own.purpose) + `"`, nil
	}
	return quote(start+`"`) + s.escaped(own) + quote(`"`), nil
}

// plain spells a secret as the text of an environment variable.
func (s *scriptSecrets) plain(step *plan.Step, variable plan.Variable) string {
	if same := s.byValue[fingerprintOf(variable.Value)]; same != nil && variable.Origin() == vars.FromParam {
		return `"$` + s.need(same[0].name, same[0].purpose) + `"`
	}
	own := s.own(variable.Key, variable.Value, stepName(step))
	return `"$` + s.need(own.name, own.purpose) + `"`
}

func (s *scriptSecrets) escaped(known scriptSecret) string {
	return `"$(json "$` + s.need(known.name, known.purpose) + `")"`
}

// build writes the text between known secrets as it is. That is no way for a declared secret, unless one of them is all of it.
func (s *scriptSecrets) build(start string, value vars.Value, wholeOnly bool) (word string, built bool) {
	if value.IsText() {
		value = vars.Text(value.Plain())
	}
	eligible := s.known
	if wholeOnly {
		eligible = s.byValue[fingerprintOf(value)]
	}
	var candidates []scriptSecret
	for _, known := range eligible {
		if known.inside != "" && strings.Contains(string(value), known.inside) {
			candidates = append(candidates, known)
		}
	}
	slices.SortStableFunc(candidates, func(a, b scriptSecret) int { return cmp.Compare(len(b.value), len(a.value)) })
	literals, text := []string{""}, string(value)
	var used []scriptSecret
	for from, i := 0, 0; i <= len(text); i++ {
		literals[len(literals)-1] = text[from:i]
		if j := slices.IndexFunc(candidates, func(known scriptSecret) bool { return strings.HasPrefix(text[i:], known.inside) }); j >= 0 {
			literals = append(literals, "")
			used = append(used, candidates[j])
			from = i + len(candidates[j].inside)
			i = from - 1
		}
	}
	if used == nil || slices.ContainsFunc(literals, func(literal string) bool { return literal != `"` && s.masker.Text(literal) != literal }) {
		return "", false
	}
	word = quote(start + escapeJSON(literals[0]))
	for i, known := range used {
		word += s.escaped(known) + quote(escapeJSON(literals[i+1]))
	}
	return word, true
}
