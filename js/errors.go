package js

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

// place is a point in a source file or, with no file, in a bundle.
type place struct {
	file         string
	line, column int
}

// failure is what ends a call into a realm. Go code inside the call panics with one.
type failure struct {
	message string
	// stack holds the script's frames, the innermost first.
	stack []place
	// field is what a mistake in a definition is about.
	field fieldPath
}

// fieldPath names a part of a definition by the keys that lead to it, as in fieldPath{"env", "PATH"}.
type fieldPath []string

// fail ends the current call into a realm with a mistake in the field.
func (f fieldPath) fail(format string, args ...any) {
	panic(&failure{message: fmt.Sprintf(format, args...), field: f})
}

// entryOf names an entry of a list.
func entryOf(list string, index int) fieldPath { return fieldPath{list, strconv.Itoa(index)} }

// fail ends the current call into a realm. JavaScript cannot catch it.
func fail(format string, args ...any) {
	panic(&failure{message: fmt.Sprintf(format, args...)})
}

// errorAt leads with the script's own file and line, then names the imported file at fault.
func (s *script) errorAt(places []place, message string) error {
	where := s.path
	for _, at := range places {
		if at.file == s.realPath {
			where += ":" + strconv.Itoa(at.line)
			break
		}
	}
	if len(places) > 0 && places[0].file != s.realPath {
		where += fmt.Sprintf(": %s:%d", places[0].file, places[0].line)
	}
	return errors.New(where + ": " + message)
}

func scriptFrames(frames []goja.StackFrame) []place {
	var stack []place
	for _, frame := range frames {
		if file, ok := strings.CutPrefix(frame.SrcName(), scriptName); ok {
			at := frame.Position()
			stack = append(stack, place{file, at.Line, at.Column})
		}
	}
	return stack
}

// thrown describes a value that JavaScript threw or rejected a promise with.
func (r *realm) thrown(value goja.Value, frames []goja.StackFrame) *failure {
	object, ok := value.(*goja.Object)
	if !ok || !defined(object.Get("message")) {
		return &failure{message: "threw " + r.inspect(value), stack: scriptFrames(frames)}
	}
	f := &failure{message: text(object.Get("message"))}
	name := text(object.Get("name"))
	switch global, undeclared := strings.CutSuffix(f.message, " is not defined"); {
	case undeclared && name == "ReferenceError":
		f.message += "\n" + undefinedHint(global)
	case strings.HasPrefix(f.message, "Dynamic require of"): // esbuild's words
		f.message = "require is not defined\n" + undefinedHint("require")
	case strings.HasPrefix(f.message, "match timeout after"):
		f.message = "a regular expression took too long" // the original quotes the input
	case name != "Error" && name != "":
		f.message = name + ": " + f.message
	}
	// A rejection has no frames, but an Error keeps those of its creation as text.
	frame := regexp.MustCompile(`(?m)^\tat .*?` + scriptName + `(.*):(\d+):(\d+)`)
	for _, match := range frame.FindAllStringSubmatch(text(object.Get("stack")), -1) {
		line, _ := strconv.Atoi(match[2])
		column, _ := strconv.Atoi(match[3])
		f.stack = append(f.stack, place{match[1], line, column})
	}
	return f
}

func undefinedHint(global string) string {
	switch global {
	case "require", "module", "exports":
		return "a manifest is an ES module: use import and export default"
	case "__dirname", "__filename":
		return "use import.meta." + global[2:]
	default:
		return "import or declare it; the only Node globals in manifests are console, process, URL, atob and btoa"
	}
}

// throw raises an Error that JavaScript can catch.
func (r *realm) throw(format string, args ...any) {
	panic(r.newError(fmt.Sprintf(format, args...)))
}

func (r *realm) newError(message string) *goja.Object {
	return must(r.vm.New(r.vm.Get("Error"), r.vm.ToValue(message)))
}

// must passes a JavaScript exception on to whoever is further up the stack.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
