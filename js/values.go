package js

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja"

	"nopy/internal/textfile"
	"nopy/model/vars"
)

// maxNesting bounds the depth of a value that leaves JavaScript.
const maxNesting = 1000

// defined is false for undefined and for a missing property, which goja gives as nil.
func defined(value goja.Value) bool { return value != nil && !goja.IsUndefined(value) }

func present(value goja.Value) bool { return defined(value) && !goja.IsNull(value) }

func isText(value goja.Value) bool { return value != nil && goja.IsString(value) }

func isFunction(value goja.Value) bool {
	_, ok := goja.AssertFunction(value)
	return ok
}

// text returns the content of a string, and "" for anything else.
func text(value goja.Value) string {
	if isText(value) {
		return value.String()
	}
	return ""
}

// property reads from an object, and gives nil for anything else.
func property(value goja.Value, name string) goja.Value {
	if object, ok := value.(*goja.Object); ok && object != nil {
		return object.Get(name)
	}
	return nil
}

// elements returns the entries of an array.
func elements(value goja.Value) (list []goja.Value, isArray bool) {
	array, ok := value.(*goja.Object)
	if !ok || array.ClassName() != "Array" {
		return nil, false
	}
	length := array.Get("length").ToInteger()
	if length > textfile.MaxSize/16 {
		fail("an array of %d entries is too long", length)
	}
	for index := range int(length) {
		list = append(list, array.Get(strconv.Itoa(index)))
	}
	return list, true
}

// record returns value if it is an object that holds nothing but its properties.
func record(value goja.Value) (*goja.Object, bool) {
	object, ok := value.(*goja.Object)
	return object, ok && typeName(value) == "an object"
}

// typeName describes a value without quoting it, since it may be a secret.
func typeName(value goja.Value) string {
	if !defined(value) {
		return "undefined"
	}
	switch typed := value.(type) {
	case goja.String:
		return "a string"
	case *goja.Symbol:
		return "a symbol"
	case *goja.Object:
		class := typed.ClassName()
		if isFunction(value) {
			return "a function"
		} else if class == "Array" {
			return "an array"
		} else if tag := text(typed.GetSymbol(goja.SymToStringTag)); tag != "" {
			class = tag
		} else if class == "Object" {
			return "an object"
		}
		return "an object of class " + class
	}
	if goja.IsBigInt(value) || isFinite(value) {
		return "a number"
	}
	return value.String() // null, true, false, NaN or Infinity
}

func isFinite(value goja.Value) bool {
	return goja.IsNumber(value) && !math.IsNaN(value.ToFloat()) && !math.IsInf(value.ToFloat(), 0)
}

func (r *realm) decode(value vars.Value) goja.Value {
	if value == "" {
		return goja.Undefined()
	}
	return invoke(property(r.vm.Get("JSON"), "parse"), nil, r.vm.ToValue(string(value)))
}

// define adds values to object as data, even under a name like __proto__.
func (r *realm) define(object *goja.Object, values vars.Values) *goja.Object {
	for _, key := range values.Keys() {
		if values[key] != "" {
			check(object.DefineDataProperty(key, r.decode(values[key]), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
		}
	}
	return object
}

// encode returns value as JSON, or "" for undefined. It throws where JSON.stringify would quietly change the value.
func (r *realm) encode(name string, value goja.Value) vars.Value {
	if !defined(value) {
		return ""
	}
	var e encoder
	if problem := e.write(value); problem != "" {
		r.throw("%s holds %s, which JSON cannot carry\nuse strings, finite numbers, booleans, null, arrays and plain objects", name, problem)
	}
	return vars.Value(e.out.String())
}

// encodeAll encodes each defined property of object.
func (r *realm) encodeAll(noun string, object *goja.Object) vars.Values {
	values := vars.Values{}
	for _, key := range object.Keys() {
		if value := r.encode(noun+key, object.Get(key)); value != "" {
			values[key] = value
		}
	}
	return values
}

// encoder writes JSON. Its methods return what they could not write, or "".
type encoder struct {
	out     strings.Builder
	parents []*goja.Object
}

func (e *encoder) write(value goja.Value) (problem string) {
	if e.out.Len() > textfile.MaxSize {
		return fmt.Sprintf("more than %d MiB", textfile.MaxSize>>20)
	}
	if toJSON := property(value, "toJSON"); isFunction(toJSON) {
		isDate := typeName(value) == "an object of class Date"
		value = invoke(toJSON, value)
		if isDate && goja.IsNull(value) {
			return "an invalid Date"
		}
	}
	switch name := typeName(value); name {
	case "a string":
		if hasLoneSurrogate(value.(goja.String)) {
			return "half of a surrogate pair"
		}
		e.out.WriteString(string(vars.Text(value.String())))
	case "a number", "null", "true", "false":
		e.out.WriteString(value.String())
	case "an array", "an object":
		return e.writeNested(value.(*goja.Object))
	default:
		return name
	}
	return ""
}

func (e *encoder) writeNested(object *goja.Object) (problem string) {
	if slices.Contains(e.parents, object) {
		return "a reference to itself"
	}
	if len(e.parents) == maxNesting {
		return fmt.Sprintf("more than %d levels of nesting", maxNesting)
	}
	e.parents = append(e.parents, object)
	defer func() { e.parents = e.parents[:len(e.parents)-1] }()

	items, isArray := elements(object)
	brackets := "[]"
	var keys []string
	if !isArray {
		brackets = "{}"
		for _, key := range object.Keys() {
			if item := object.Get(key); defined(item) {
				items, keys = append(items, item), append(keys, key)
			}
		}
	}
	e.out.WriteByte(brackets[0])
	for index, item := range items {
		if index > 0 {
			e.out.WriteByte(',')
		}
		if !isArray {
			e.out.WriteString(string(vars.Text(keys[index])) + ":")
		}
		if problem := e.write(item); problem != "" {
			return problem
		}
	}
	e.out.WriteByte(brackets[1])
	return ""
}

// hasLoneSurrogate reports whether s would change on its way to UTF-8.
func hasLoneSurrogate(s goja.String) bool {
	converted := s.String()
	if !strings.ContainsRune(converted, utf8.RuneError) {
		return false
	}
	return !goja.StringFromUTF16(utf16.Encode([]rune(converted))).SameAs(s)
}
