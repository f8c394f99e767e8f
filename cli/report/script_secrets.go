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
}

type scriptSecret struct {
	name, purpose string
	key           string
	value         vars.Value
}

func newScriptSecrets(resolved *plan.Plan, masker *secret.Masker) *scriptSecrets {
	secrets := &scriptSecrets{masker: masker}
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
	if i := slices.IndexFunc(s.known, func(known scriptSecret) bool { return known.key == key && known.value.Equal(value) }); i >= 0 {
		return s.known[i]
	}
	name := secret.Variable(key)
	for n := 2; slices.ContainsFunc(s.known, func(known scriptSecret) bool { return known.name == name }); n++ {
		name = fmt.Sprintf("%s_%d", secret.Variable(key), n)
	}
	purpose := key + " of " + user
	if !value.IsText() {
		purpose += ", as JSON"
	}
	s.known = append(s.known, scriptSecret{name, purpose, key, value})
	return s.known[len(s.known)-1]
}

func (s *scriptSecrets) need(name, purpose string) string {
	if !slices.ContainsFunc(s.needed, func(needed scriptSecret) bool { return needed.name == name }) {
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
	if i := slices.IndexFunc(s.known, func(known scriptSecret) bool { return known.value.Equal(variable.Value) }); i >= 0 && variable.Origin() == vars.FromParam {
		return `"$` + s.need(s.known[i].name, s.known[i].purpose) + `"`
	}
	own := s.own(variable.Key, variable.Value, stepName(step))
	return `"$` + s.need(own.name, own.purpose) + `"`
}

func (s *scriptSecrets) escaped(known scriptSecret) string {
	return `"$(json "$` + s.need(known.name, known.purpose) + `")"`
}

// build writes the text between known secrets as it is. That is no way for a declared secret, unless one of them is all of it.
func (s *scriptSecrets) build(start string, value vars.Value, wholeOnly bool) (word string, built bool) {
	inside := func(known scriptSecret) string {
		text := string(vars.Text(known.value.Plain()))
		return text[1 : len(text)-1]
	}
	if value.IsText() {
		value = vars.Text(value.Plain())
	}
	candidates := slices.DeleteFunc(slices.Clone(s.known), func(known scriptSecret) bool {
		return known.value.Plain() == "" || wholeOnly && !known.value.Equal(value)
	})
	slices.SortStableFunc(candidates, func(a, b scriptSecret) int { return cmp.Compare(len(b.value), len(a.value)) })
	literals, text := []string{""}, string(value)
	var used []scriptSecret
	for from, i := 0, 0; i <= len(text); i++ {
		literals[len(literals)-1] = text[from:i]
		if j := slices.IndexFunc(candidates, func(known scriptSecret) bool { return strings.HasPrefix(text[i:], inside(known)) }); j >= 0 {
			literals, used = append(literals, ""), append(used, candidates[j])
			from = i + len(inside(candidates[j]))
			i = from - 1
		}
	}
	if used == nil || slices.ContainsFunc(literals, func(literal string) bool { return literal != `"` && s.masker.Text(literal) != literal }) {
		return "", false
	}
	word = quote(start + inertJSON(literals[0]))
	for i, known := range used {
		word += s.escaped(known) + quote(inertJSON(literals[i+1]))
	}
	return word, true
}
