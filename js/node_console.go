package js

import (
	"strings"

	"github.com/dop251/goja"

	"nopy/model/vars"
)

// inspectDepth ends the printing of deep and cyclic values.
const inspectDepth = 6

func (r *realm) consoleModule() *goja.Object {
	write := func(call goja.FunctionCall) goja.Value {
		message := r.format(call.Arguments) // also when muted, since it can run getters
		if r.retired.Load() {
			return goja.Undefined()
		}
		r.current.impure = true
		if r.log != nil {
			r.log(message)
		}
		return goja.Undefined()
	}
	methods := members{}
	for _, name := range []string{"log", "info", "warn", "error", "debug", "trace", "dir", "table", "group"} {
		methods[name] = write
	}
	methods["groupEnd"] = func() {}
	return r.module("console", methods)
}

// format joins the arguments of console.log, filling placeholders such as %s in the first.
func (r *realm) format(args []goja.Value) string {
	var words []string
	if len(args) > 1 && isText(args[0]) {
		var out strings.Builder
		template := args[0].String()
		args = args[1:]
		for index := 0; index < len(template); index++ {
			switch verb := template[index:min(index+2, len(template))]; {
			case verb == "%%":
				out.WriteByte('%')
				index++
			case len(args) > 0 && len(verb) == 2 && verb[0] == '%' && strings.ContainsAny(verb, "sdifjoO"):
				out.WriteString(r.inspect(args[0]))
				args = args[1:]
				index++
			default:
				out.WriteByte(template[index])
			}
		}
		words = append(words, out.String())
	}
	for _, arg := range args {
		words = append(words, r.inspect(arg))
	}
	return strings.Join(words, " ")
}

// inspect shows any value. Strings inside it are escaped as in JSON and never
// cut short, so that a secret keeps a form that the masker knows.
func (r *realm) inspect(value goja.Value) string {
	if isText(value) {
		return value.String()
	}
	return r.inspectNested(value, 0)
}

func (r *realm) inspectNested(value goja.Value, depth int) string {
	object, isObject := value.(*goja.Object)
	switch {
	case value == nil:
		return "undefined"
	case isText(value):
		return string(vars.Text(value.String()))
	case !isObject:
		return value.String()
	case isFunction(value):
		return "[Function]"
	case depth == inspectDepth:
		return "..."
	}
	var parts []string
	if list, isArray := elements(value); isArray {
		for _, entry := range list {
			parts = append(parts, r.inspectNested(entry, depth+1))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if _, isRecord := record(value); !isRecord {
		if isFunction(object.GetSymbol(goja.SymIterator)) {
			return r.inspectNested(invoke(property(r.vm.Get("Array"), "from"), nil, value), depth)
		}
		return value.String()
	}
	for _, key := range object.Keys() {
		parts = append(parts, key+": "+r.inspectNested(object.Get(key), depth+1))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
