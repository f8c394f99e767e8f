package js

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/model/vars"
)

// schema is a view of the structure of a zod 4 or zod 3 schema. It never runs a default or a check.
type schema struct {
	value *goja.Object
	def   goja.Value
	// kind is zod 4's def.type, or "" for a value that is no schema.
	kind   string
	legacy bool // zod 3
}

// maxWrappers ends the descent into a schema that contains itself.
const maxWrappers = 40

func asSchema(value goja.Value) schema {
	object, _ := value.(*goja.Object)
	for _, name := range []string{"_parts", "def"} { // of the built-in module, and of zod 4
		if def := property(value, name); defined(def) {
			return schema{value: object, def: def, kind: text(property(def, "type"))}
		}
	}
	def := property(value, "_def")
	kind := strings.ToLower(strings.TrimPrefix(text(property(def, "typeName")), "Zod"))
	switch kind {
	case "pipeline":
		kind = "pipe"
	case "discriminatedunion":
		kind = "union"
	case "nativeenum":
		kind = "enum"
	}
	return schema{value: object, def: def, kind: kind, legacy: true}
}

func (s schema) part(name string) schema { return asSchema(property(s.def, name)) }

func (s schema) parts(name string) []schema {
	var parts []schema
	list, _ := elements(property(s.def, name))
	for _, entry := range list {
		parts = append(parts, asSchema(entry))
	}
	return parts
}

// inner returns the schema that a wrapper passes its input to. Its kind is "" if s wraps nothing.
func (s schema) inner() schema {
	switch s.kind {
	case "optional", "nullable", "default", "prefault", "catch", "nonoptional", "readonly":
		return s.part("innerType")
	case "pipe":
		if s.preprocesses() {
			return s.part("out")
		}
		return s.part("in")
	case "effects":
		return s.part("schema")
	case "branded":
		return s.part("type")
	case "lazy":
		return asSchema(invoke(property(s.def, "getter"), nil))
	default:
		return schema{}
	}
}

func (s schema) effect() string { return text(property(property(s.def, "effect"), "type")) }

// preprocesses reports whether a function sees the input before any schema does.
func (s schema) preprocesses() bool {
	return s.kind == "pipe" && s.part("in").kind == "transform" || s.kind == "effects" && s.effect() == "preprocess"
}

// converts reports whether the output, as JSON, may be unfit as input.
func (s schema) converts(depth int) bool {
	switch s.kind {
	case "":
		return false
	case "pipe", "transform", "date", "bigint":
		return true
	}
	if depth > maxWrappers || s.kind == "effects" && s.effect() != "refinement" {
		return true
	}
	parts := append(s.parts("options"), s.parts("items")...)
	parts = append(parts, s.inner(), s.part("element"), s.part("type"), s.part("valueType"), s.part("left"), s.part("right"), s.part("rest"), s.part("catchall"))
	if s.kind == "object" {
		for _, field := range propertyValues(s.value.Get("shape")) {
			parts = append(parts, asSchema(field))
		}
	}
	return slices.ContainsFunc(parts, func(part schema) bool { return part.converts(depth + 1) })
}

// choices returns the values of an enum or a literal.
func (s schema) choices() []goja.Value {
	if s.kind == "literal" && s.legacy {
		return []goja.Value{property(s.def, "value")}
	}
	if s.kind == "literal" || s.legacy {
		return propertyValues(property(s.def, "values"))
	}
	return propertyValues(property(s.def, "entries"))
}

func propertyValues(value goja.Value) []goja.Value {
	var values []goja.Value
	if object, ok := value.(*goja.Object); ok {
		for _, key := range object.Keys() {
			values = append(values, object.Get(key))
		}
	}
	return values
}

// description gathers a field's properties on the way from its outermost wrapper to its leaves.
type description struct {
	vars.Field
	realm *realm
	// open is set once the field accepts values that Choices does not list.
	open bool
}

func (d *definition) describe(key string) vars.Field {
	field := description{Field: vars.Field{Key: key}, realm: d.realm}
	field.visit(d.shape[key], 0)
	if len(field.Kinds) == 0 || slices.Contains(field.Kinds, vars.Any) {
		field.Kinds = []vars.Kind{vars.Any}
	}
	if field.open {
		field.Choices = nil
	}
	return field.Field
}

func (f *description) visit(s schema, depth int) {
	if s.kind == "" || depth > maxWrappers {
		f.accept(vars.Any)
		return
	}
	f.label(s)
	switch s.kind {
	case "optional", "undefined", "void":
		f.Optional = true
	case "nullable", "null":
		f.Nullable = true
	case "default", "prefault", "catch":
		f.HasDefault = true
	case "nonoptional":
		defer func(outer bool) { f.Optional = outer }(f.Optional)
	case "union":
		for _, option := range s.parts("options") {
			f.visit(option, depth+1)
		}
	case "enum", "literal":
		for _, choice := range s.choices() {
			f.choose(choice)
		}
	case "string", "template_literal":
		f.accept(vars.String)
	case "number", "int":
		f.accept(vars.Number)
	case "boolean":
		f.accept(vars.Boolean)
	case "array", "tuple":
		f.accept(vars.Array)
	case "object", "record":
		f.accept(vars.Object)
	default:
		if s.inner().kind == "" || s.preprocesses() {
			f.accept(vars.Any)
		}
	}
	if inner := s.inner(); inner.kind != "" {
		f.visit(inner, depth+1)
	}
	if s.kind == "pipe" {
		f.label(s.part("out"))
	}
}

func (f *description) label(s schema) {
	if f.Description == "" && s.kind != "" {
		f.Description = text(s.value.Get("description"))
	}
}

func (f *description) accept(kind vars.Kind) {
	f.open = true
	f.addKind(kind)
}

func (f *description) addKind(kind vars.Kind) {
	if !slices.Contains(f.Kinds, kind) {
		f.Kinds = append(f.Kinds, kind)
	}
}

func (f *description) choose(choice goja.Value) {
	switch typeName(choice) {
	case "undefined":
		f.Optional = true
		return
	case "null":
		f.Nullable = true
		return
	case "a string":
		f.addKind(vars.String)
	case "a number":
		f.addKind(vars.Number)
	case "true", "false":
		f.addKind(vars.Boolean)
	default:
		f.accept(vars.Any)
		return
	}
	if value := f.realm.encode(f.Key, choice); !slices.Contains(f.Choices, value) {
		f.Choices = append(f.Choices, value)
	}
}
