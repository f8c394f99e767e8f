package values

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/vars"
)

// convert gives a variable its Input: the winning value, in the type that the schema declares.
func (d *draft) convert(variable *plan.Variable, field *vars.Field) {
	d.settler.Mask(variable.Key, variable.Winner().Value)
	input, err := d.inputOf(field, *variable)
	if err = cmp.Or(err, input.CheckLimits()); err != nil {
		d.reject(*variable, err.Error())
		input = vars.Unknown
	}
	variable.Input = input
	d.settler.Mask(variable.Key, input)
}

func (d *draft) inputOf(field *vars.Field, variable plan.Variable) (vars.Value, error) {
	value := variable.Winner().Value
	if variable.Key == "" || strings.ContainsAny(variable.Key, "=\x00") {
		return "", errors.New(`a key cannot be empty or hold "="`)
	}
	if err := value.CheckLimits(); err != nil {
		return "", err
	}
	takesAny := field == nil || slices.Contains(field.Kinds, vars.Any)
	switch {
	case len(variable.Assignments) == 0:
		return vars.Null, nil
	case variable.Awaited:
		_, err := value.References()
		return value, err
	case value == vars.Unknown, variable.Is(vars.Final), variable.Is(vars.Typed) && takesAny:
		return value, nil
	case field == nil:
		return vars.Guess(value), nil
	default:
		return read(d.Manifest, *field, value)
	}
}

// read returns the first reading of a value that the field accepts, else the likeliest.
func read(manifest *js.Manifest, field vars.Field, value vars.Value) (vars.Value, error) {
	readings, err := field.Readings(value)
	if err != nil {
		return "", err
	}
	for i := 0; i < len(readings) && len(readings) > 1; i++ {
		if issues, err := manifest.Check(field.Key, readings[i]); err == nil && len(issues) == 0 {
			return readings[i], nil
		}
	}
	return readings[0], nil
}

// FieldOf returns the field of a key, or nil if the schema does not name it.
func FieldOf(manifest *js.Manifest, key string) *vars.Field {
	if i := slices.Index(manifest.Keys, key); i >= 0 {
		return &manifest.Fields[i]
	}
	return nil
}

// Input returns a value as the schema would be given it. One that cannot be converted stays as it is.
func Input(manifest *js.Manifest, key string, value vars.Value) vars.Value {
	field := FieldOf(manifest, key)
	switch {
	case field == nil:
		return vars.Guess(value)
	case value == vars.Unknown || value.HoldsReference():
		return value
	}
	converted, _ := read(manifest, *field, value) // settling reports a bad one
	return cmp.Or(converted, value)
}

// Inputs is Input for each of some parameters.
func Inputs(manifest *js.Manifest, params vars.Values) vars.Values {
	inputs := make(vars.Values, len(params))
	for key, value := range params {
		inputs[key] = Input(manifest, key, value)
	}
	return inputs
}
