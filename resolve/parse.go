package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
)

// parse converts each winning value to its declared type and has the schema
// parse them together. It reports every value that is rejected.
func (h *hostState) parse(d *draft, missing []string) (sound bool, err error) {
	sound = true
	for i := range d.variables {
		variable := &d.variables[i]
		if slices.Contains(missing, variable.Key) {
			variable.Input = vars.Unknown
		} else if err := h.convert(d, d.field(i), variable); err != nil {
			h.reject(d, *variable, err.Error())
			sound, variable.Input = false, vars.Unknown
		}
		h.hide(variable.Key, variable.Input)
	}
	valid, err := h.validate(d)
	return sound && valid, err
}

// validate has the schema parse the variables' inputs, and takes its output for their values.
func (h *hostState) validate(d *draft) (sound bool, err error) {
	sound = true
	input, complete := vars.Values{}, true
	for i := range d.variables {
		variable := &d.variables[i]
		if variable.Value = variable.Input; variable.Awaited {
			variable.Value = vars.Unknown
		}
		variable.Blank = i < len(d.manifest.Fields) && meansUnset(d.manifest.Fields[i], *variable)
		if variable.Value == vars.Unknown {
			complete = false
		} else if i < len(d.manifest.Fields) && !variable.AsIs && !variable.Blank {
			input[variable.Key] = variable.Input
		}
	}
	output, issues, err := d.manifest.Parse(input)
	if err != nil && complete {
		return false, err
	}
	for _, issue := range issues {
		i := slices.IndexFunc(d.variables, func(variable plan.Variable) bool { return variable.Key == issue.Key })
		switch {
		case i < 0 && !complete || i >= 0 && d.variables[i].Value == vars.Unknown:
		case i < 0:
			h.reject(d, plan.Variable{}, issue.Message)
			sound = false
		case d.lenient && requiredByOthers(d.manifest, d.variables[i], input):
			d.variables[i].Value = vars.Unknown
		default:
			h.reject(d, d.variables[i], issue.Message)
			sound = false
		}
	}
	if sound && (err != nil || len(issues) > 0) {
		output = outputsAlone(d.manifest, input)
	}
	if sound {
		h.adopt(d, input, output)
	}
	for i := range d.variables {
		h.share(&d.variables[i])
	}
	if !sound {
		return false, nil
	}
	return true, h.settleTask(d)
}

// outputsAlone parses each value by itself, for want of the others.
func outputsAlone(manifest *js.Manifest, input vars.Values) vars.Values {
	output := vars.Values{}
	for key, value := range input {
		parsed, _ := manifest.Output(key, value) // the whole schema reports a failure once the others are known
		output[key] = cmp.Or(parsed, value)
	}
	return output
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

// meansUnset reports whether a null stands for "no value", and not for itself.
func meansUnset(field vars.Field, variable plan.Variable) bool {
	return variable.Input == vars.Null && (len(variable.Assignments) == 0 || field.Optional && !field.Nullable)
}

// convert sets the variable's Input. field is nil for a key that the schema does not name.
func (h *hostState) convert(d *draft, field *vars.Field, variable *plan.Variable) (err error) {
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
	hasItsType := variable.Origin() == vars.FromDefault || variable.Origin() == vars.FromSession && !d.record.Unlinked()
	if variable.Origin() == vars.FromParam {
		references, err := value.References()
		if variable.Awaited = references != nil; err != nil {
			return err
		}
	}
	switch {
	case variable.AsIs, variable.Awaited, value == vars.Unknown, hasItsType && (field == nil || slices.Contains(field.Kinds, vars.Any)):
		variable.Input = value
	case field == nil:
		variable.Input = vars.Guess(value)
	default:
		variable.Input, err = read(d.manifest, *field, value)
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
func (h *hostState) adopt(d *draft, input, output vars.Values) {
	for i := range d.variables {
		variable := &d.variables[i]
		// Given no input, the schema has evaluated the default once more: that value is not the settled one.
		defaulted := i < len(d.manifest.Fields) && d.manifest.Fields[i].HasDefault
		switch _, parsed := input[variable.Key]; {
		case variable.Value == vars.Unknown:
		case parsed:
			variable.Value = cmp.Or(output[variable.Key], vars.Null)
		case !defaulted && !variable.AsIs:
			variable.Value = cmp.Or(output[variable.Key], variable.Value)
		}
		h.hide(variable.Key, variable.Value)
		delete(output, variable.Key)
	}
	for _, key := range output.Keys() { // keys that a transform of the whole object added
		d.variables = append(d.variables, plan.Variable{Key: key, Value: output[key], Secret: h.secretKeys[key], DeclaredSecret: h.secretKeys[key]})
		h.hide(key, output[key])
	}
}

// urlWithLogin finds a password or a token that nobody declared.
var urlWithLogin = regexp.MustCompile(`://[^/]*@`)

func (h *hostState) reject(d *draft, variable plan.Variable, why string) {
	if len(variable.Assignments) == 0 {
		h.report(fmt.Errorf("%s: %s\nthe rule is in %s", h.subject(d), strings.TrimPrefix(variable.Key+": "+why, ": "), d.manifest.Path))
		return
	}
	winner := variable.Assignments[0]
	shown := " " + string(winner.Value)
	if variable.Secret && strings.ContainsAny(string(variable.Input[:min(1, len(variable.Input))]), "[{") {
		why = "it does not fit the schema" // the message could quote a key from inside it
	}
	if variable.Secret || len(shown) > 80 || h.Masker.Holds(winner.Value, 1) || urlWithLogin.MatchString(shown) {
		shown = ""
	}
	h.report(fmt.Errorf("%s: invalid value%s for %s (from %s): %s\n`nopy show %s` describes the variable", h.subject(d), shown, variable.Key, winner.Source(), why, d.cube.ID))
}
