package js

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/internal/codec"
	"nopy/model/vars"
)

// Issue is one reason why a schema rejects a value.
type Issue struct {
	// Key is "" for an issue with the values as a whole.
	Key string
	// Message starts with the path inside the value, if there is one.
	Message string
}

// Default evaluates a key's default, once for each call; value is "" if there
// is none. It is input for Parse, unless final says that it already is the
// schema's output, which may be of another type.
func (m *Manifest) Default(key string) (value vars.Value, final bool, err error) {
	index := slices.Index(m.Keys, key)
	if index < 0 || !m.Fields[index].HasDefault && !m.Fields[index].Optional {
		return "", false, nil
	}
	result, err := query(m, "default of "+key, nil, walkDefault, func(d *definition) defaultValue {
		field := d.field(key)
		if raw, ok := d.rawDefault(field, 0); ok {
			return defaultValue{value: d.withJoins("the default of "+key, d.encode(key, raw))}
		}
		if !field.converts(0) && !d.describe(key).HasDefault {
			return defaultValue{}
		}
		output, _ := d.safeParse(field.value, goja.Undefined()) // Parse reports the issues
		return defaultValue{d.withJoins("the default of "+key, d.encode(key, output)), defined(output)}
	})
	return result.value, result.final, err
}

type defaultValue struct {
	value vars.Value
	final bool
}

// rawDefault evaluates the default of s, if it has one that is fit to be input.
func (d *definition) rawDefault(s schema, depth int) (goja.Value, bool) {
	if s.kind == "" || depth > maxWrappers || s.preprocesses() {
		return nil, false
	}
	switch {
	case s.kind == "optional" && s.legacy: // zod 3 stops here; zod 4 goes on to a default inside
		return nil, false
	case s.kind == "default" && s.legacy:
		return invoke(property(s.def, "defaultValue"), nil), true
	case s.kind == "default" && s.inner().converts(0):
		return nil, false
	case s.kind == "default", s.kind == "prefault":
		return property(s.def, "defaultValue"), true
	}
	raw, ok := d.rawDefault(s.inner(), depth+1)
	if !ok && s.kind == "catch" && !s.converts(0) {
		raw, _ = d.safeParse(s.value, goja.Undefined())
		return raw, true
	}
	return raw, ok
}

// Check validates one field alone. The value "" stands for undefined.
func (m *Manifest) Check(key string, value vars.Value) ([]Issue, error) {
	return query(m, "schema of "+key, vars.Values{"check": value}, walkIssues, func(d *definition) []Issue {
		_, issues := d.safeParse(d.field(key).value, d.decode(value), key)
		return issues
	})
}

// Parse runs the whole schema over input. It returns the defined keys of the output, or the issues.
func (m *Manifest) Parse(input vars.Values) (vars.Values, []Issue, error) {
	input = maps.Clone(input) // the question may be replayed later
	result, err := query(m, "schema", input, walkParsed, func(d *definition) parsed {
		values, issues := d.parse(input)
		return parsed{values, issues}
	})
	return result.values, result.issues, err
}

type parsed struct {
	values vars.Values
	issues []Issue
}

// Output returns what one field alone makes of a value, or "" if it rejects it. The value "" stands for undefined.
func (m *Manifest) Output(key string, value vars.Value) (vars.Value, error) {
	return query(m, "schema of "+key, vars.Values{"output": value}, codec.Text, func(d *definition) vars.Value {
		output, _ := d.safeParse(d.field(key).value, d.decode(value))
		return d.encode(key, output)
	})
}

// TransformsWhole reports whether the schema may make one key's value from the others'.
func (m *Manifest) TransformsWhole() bool { return m.transformsWhole }

func (d *definition) parse(input vars.Values) (vars.Values, []Issue) {
	if d.schema == nil {
		return vars.Values{}, nil
	}
	// With no prototype, an unset key named "constructor" is undefined.
	output, issues := d.safeParse(d.schema, d.define(d.vm.CreateObject(nil), input))
	if issues != nil {
		return nil, issues
	}
	object, ok := record(output)
	if !ok {
		fail("the output is %s, not an object\nreturn the values from the transform", typeName(output))
	}
	values := d.encodeAll("", object)
	const dropped = "__proto__" // zod leaves this key out of every object
	if field, declared := d.shape[dropped]; declared && values[dropped] == "" {
		output, issues = d.safeParse(field.value, d.decode(input[dropped]), dropped)
		if issues != nil {
			return nil, issues
		}
		if defined(output) {
			values[dropped] = d.encode(dropped, output)
		}
	}
	for key, value := range values {
		if given := input[key]; given != value && hasLongInteger(given) && d.encode(key, d.decode(given)) == value {
			values[key] = given // the schema passed it through, so JavaScript's rounding need not show
		}
	}
	return values, nil
}

func hasLongInteger(value vars.Value) bool {
	return slices.ContainsFunc(value.Leaves(), func(leaf string) bool {
		return len(leaf) > 15 && strings.Trim(leaf, "-0123456789") == ""
	})
}

func (d *definition) field(key string) schema {
	field, ok := d.shape[key]
	if !ok {
		fail("the schema has no such key")
	}
	return field
}

// safeParse returns a schema's output or its issues, whose paths it takes to start at root.
func (r *realm) safeParse(schema, input goja.Value, root ...string) (goja.Value, []Issue) {
	result := r.await(invoke(property(schema, "safeParseAsync"), schema, input))
	if property(result, "success").ToBoolean() {
		return property(result, "data"), nil
	}
	reported, _ := elements(property(property(result, "error"), "issues"))
	issues := make([]Issue, len(reported))
	for index, entry := range reported {
		path := slices.Clone(root)
		steps, _ := elements(property(entry, "path"))
		for _, step := range steps {
			path = append(path, step.String())
		}
		issue := Issue{Message: text(property(entry, "message"))}
		if len(path) > 0 {
			issue.Key = path[0]
		}
		if len(path) > 1 {
			issue.Message = "at " + strings.Join(path[1:], ".") + ": " + issue.Message
		}
		issues[index] = issue
	}
	return nil, issues
}
