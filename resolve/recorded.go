package resolve

import (
	"slices"
	"strings"

	"nopy/model/vars"
)

// recordedValue is what a session says of one key.
type recordedValue struct {
	value vars.Value
	// asIs marks a value that is already the schema's output, and given one that a person gave.
	asIs, given bool
}

// recorded returns the session's value for a key. field is nil for a key that the schema does not name.
func (h *hostState) recorded(d *draft, key string, field *vars.Field) recordedValue {
	r := d.record
	if r == nil {
		return recordedValue{}
	}
	if d.wasTyped(key) {
		return recordedValue{value: r.Blank[key], given: true}
	}
	found := recordedValue{h.valueForHost(r, key), slices.Contains(r.AsIs, key), slices.Contains(r.Given, key)}
	if field == nil || found.value == "" {
		return found
	}
	if r.Unlinked() {
		found.value, found.asIs = d.fromTypeScript(*field, found.value)
	}
	if found.value == vars.Null && !field.Optional && !field.Nullable && !slices.Contains(field.Kinds, vars.Any) {
		return recordedValue{} // null means no value, which only an optional key may have
	}
	if found.given && r.GivenIsGuessed && !r.Unlinked() && field.HasDefault {
		value, _, _ := d.manifest.Default(key) // one that fails is not the recorded one
		found.given = !value.Equal(found.value)
	}
	return found
}

// valueForHost returns a recorded value, unless it was chosen for another host.
func (h *hostState) valueForHost(r *record, key string) vars.Value {
	if r != nil && h.hostNotInSession && slices.Contains(r.PerHost, key) {
		return ""
	}
	return r.value(key)
}

// fromTypeScript reads a value as the TypeScript nopy recorded it: a default after the
// schema's transforms, and anything else as it was typed, into a form that had only text.
func (d *draft) fromTypeScript(field vars.Field, value vars.Value) (input vars.Value, asIs bool) {
	takes := func(kind vars.Kind) bool { return slices.Contains(field.Kinds, kind) }
	if field.HasDefault {
		output, _ := d.manifest.Output(field.Key, "") // a default that fails was not recorded
		raw, final, _ := d.manifest.Default(field.Key)
		onlyOutputHasType := output.Kind() == value.Kind() && !takes(value.Kind()) && !takes(vars.Any)
		if output != "" && (output.Equal(value) && (final || !raw.Equal(value)) || onlyOutputHasType) {
			return value, true
		}
	}
	switch text := value.Plain(); {
	case !value.IsText():
	case text == "" && field.Optional && !field.HasDefault:
		return vars.Null, false
	case takes(vars.Array) && !takes(vars.String) && !strings.HasPrefix(strings.TrimSpace(text), "["):
		var items []vars.Value
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, vars.Text(item))
			}
		}
		return vars.List(items), false
	}
	return value, false
}

// wasTyped reports whether a person gave the key a secret in the recorded run, for which the config cannot stand in.
// A step whose record says nothing of a secret goes by the host's other steps.
func (s *settled) wasTyped(key string) bool {
	if r := s.record; r != nil && (slices.Contains(r.Typed, key) || slices.Contains(r.Withheld, key) || r.Blank[key] != "") {
		return slices.Contains(r.Typed, key)
	}
	return s.typedOnHost[key]
}

// withheld reports whether a replay must be given the key's value. Its default
// would deploy another credential than the recorded run did, and say nothing.
func (h *hostState) withheld(d *draft, key string) bool {
	return h.Replay != nil && h.secretKeys[key] || d.record != nil && slices.Contains(d.record.Withheld, key)
}
