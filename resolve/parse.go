package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
)

// parse converts each winning value to its declared type and has the schema
// parse them together. It reports every value that is rejected.
func (h *hostState) parse(s *draft, missing []string) (sound bool, err error) {
	sound = true
	input := vars.Values{}
	for i := range s.variables {
		variable := &s.variables[i]
		if slices.Contains(missing, variable.Key) {
			continue
		}
		var field *vars.Field
		if i < len(s.manifest.Fields) {
			field = &s.manifest.Fields[i]
		}
		if err := h.convert(s.manifest, field, variable); err != nil {
			h.reject(s, *variable, err.Error())
			sound, missing = false, append(missing, variable.Key)
			continue
		}
		h.hide(variable.Key, variable.Input)
		variable.Value = variable.Input
		if variable.Input == unread && variable.Secret {
			s.incomplete, missing = true, append(missing, variable.Key)
		} else if field != nil && !variable.AsIs && !h.meansUnset(*field, *variable) {
			input[variable.Key] = variable.Input
		}
	}

	output, issues, err := s.manifest.Parse(input)
	if err != nil && len(missing) == 0 {
		return false, err
	}
	for _, issue := range issues {
		i := slices.IndexFunc(s.variables, func(variable plan.Variable) bool { return variable.Key == issue.Key })
		switch {
		case slices.Contains(missing, issue.Key) || i < 0 && len(missing) > 0:
		case i < 0:
			h.reject(s, plan.Variable{}, issue.Message)
			sound = false
		case h.Purpose != Deploy && requiredByOthers(s.manifest, s.variables[i], input):
			s.variables[i].Value, s.incomplete = "", true
		default:
			h.reject(s, s.variables[i], issue.Message)
			sound = false
		}
	}
	if err == nil && len(issues) == 0 {
		h.adopt(s, input, output, missing)
	}
	for i := range s.variables {
		h.share(&s.variables[i])
	}
	return sound, nil
}

// share keeps one copy of a large value, however many hosts and steps have it.
func (r *resolver) share(variable *plan.Variable) {
	values := []*vars.Value{&variable.Value, &variable.Input}
	for i := range variable.Assignments {
		values = append(values, &variable.Assignments[i].Value)
	}
	for _, value := range values {
		if len(*value) > 1<<10 {
			*value = cmp.Or(r.shared[*value], *value)
			r.shared[*value] = *value
		}
	}
}

// requiredByOthers reports whether a key that nobody set is sound alone, and
// fails only a rule across keys such as "one of these two". A preview calls that unset.
func requiredByOthers(manifest *js.Manifest, variable plan.Variable, input vars.Values) bool {
	if variable.Origin() != vars.FromDefault || !variable.Input.IsBlank() {
		return false
	}
	issues, err := manifest.Check(variable.Key, input[variable.Key])
	return err == nil && len(issues) == 0
}

// meansUnset reports whether a null stands for "no value", as it does in a session, and not for itself.
func (h *hostState) meansUnset(field vars.Field, variable plan.Variable) bool {
	return variable.Input == vars.Null && (len(variable.Assignments) == 0 ||
		!field.Nullable && (field.Optional || field.HasDefault && variable.Origin() == vars.FromSession && h.saysNamed))
}

// convert sets the variable's Input. field is nil for a key that the schema does not name.
func (h *hostState) convert(manifest *js.Manifest, field *vars.Field, variable *plan.Variable) (err error) {
	if variable.Key == "" || strings.ContainsAny(variable.Key, "=\x00") {
		return errors.New(`a key cannot be empty or hold "="`)
	}
	variable.Input = vars.Null
	if len(variable.Assignments) == 0 {
		return nil
	}
	value := variable.Assignments[0].Value
	if err := value.CheckLimits(); err != nil {
		return err
	}
	h.hide(variable.Key, value)
	typed := variable.Origin() == vars.FromDefault || variable.Origin() == vars.FromSession && h.saysNamed
	switch {
	case variable.AsIs, value == unread, typed && (field == nil || slices.Contains(field.Kinds, vars.Any)):
		variable.Input = value
	case field == nil:
		variable.Input = vars.Guess(value)
	default:
		variable.Input, err = read(manifest, *field, value)
	}
	return cmp.Or(err, variable.Input.CheckLimits())
}

// read returns the first reading of a value that the field accepts, else the likeliest.
func read(manifest *js.Manifest, field vars.Field, value vars.Value) (vars.Value, error) {
	readings, err := field.Readings(value)
	if err != nil {
		return "", err
	}
	for _, reading := range readings {
		if len(readings) == 1 {
			break
		}
		if issues, err := manifest.Check(field.Key, reading); err == nil && len(issues) == 0 {
			return reading, nil
		}
	}
	return readings[0], nil
}

// adopt takes the schema's output as the values to deploy.
func (h *hostState) adopt(s *draft, input, output vars.Values, missing []string) {
	for i := range s.variables {
		variable := &s.variables[i]
		// Given no input, the schema has evaluated the default once more: that value is not the settled one.
		defaulted := i < len(s.manifest.Fields) && s.manifest.Fields[i].HasDefault
		if _, parsed := input[variable.Key]; parsed {
			variable.Value = cmp.Or(output[variable.Key], vars.Null)
		} else if !defaulted && !variable.AsIs && !slices.Contains(missing, variable.Key) {
			variable.Value = cmp.Or(output[variable.Key], variable.Value)
		}
		h.hide(variable.Key, variable.Value)
		delete(output, variable.Key)
	}
	for _, key := range output.Keys() { // keys that a transform of the whole object added
		s.variables = append(s.variables, plan.Variable{Key: key, Value: output[key], Secret: h.secretKeys[key], DeclaredSecret: h.secretKeys[key]})
		h.hide(key, output[key])
	}
}

func (h *hostState) reject(s *draft, variable plan.Variable, why string) {
	if len(variable.Assignments) == 0 {
		h.report(fmt.Errorf("%s: %s\nthe rule is in %s", h.subject(s), strings.TrimPrefix(variable.Key+": "+why, ": "), s.manifest.Path))
		return
	}
	winner := variable.Assignments[0]
	// In a preview, a parameter built from an unset value is no fault of the manifest.
	if text := string(winner.Value); s.doubtful && winner.Origin == vars.FromParam && strings.Contains(text, "undefined") {
		return
	}
	shown := " " + string(winner.Value)
	if variable.Secret && strings.ContainsAny(string(variable.Input[:min(1, len(variable.Input))]), "[{") {
		why = "it does not fit the schema" // the message could quote a key from inside it
	}
	if variable.Secret || len(shown) > 80 || h.Masker.Holds(winner.Value, 1) {
		shown = ""
	}
	h.report(fmt.Errorf("%s: invalid value%s for %s (from %s): %s\n`nopy show %s` describes the variable", h.subject(s), shown, variable.Key, winner.Source(), why, s.cube.ID))
}
