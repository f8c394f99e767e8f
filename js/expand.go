package js

import (
	"sync/atomic"

	"fmt"

	"github.com/dop251/goja"

	"nopy/internal/vars"
)

// Phase is one of the three ways in which a cube asks for others.
type Phase string

// The phases, in the order in which they are planned.
const (
	Before       Phase = "before"
	Dependencies Phase = "dependencies"
	After        Phase = "after"
)

const specHint = "write 'some:cube' or ['some:cube', { KEY: value }]"

// Expand runs a phase's hooks, or the dependencies function, and returns the
// cubes they ask for, in order. They can read hidden values, but not list them.
func (m *Manifest) Expand(phase Phase, values, hidden vars.Values) ([]vars.Spec, error) {
	if len(m.loaded.hooks[phase]) == 0 && (phase != Dependencies || m.loaded.dependencies == nil) {
		return nil, nil
	}
	var unfetched atomic.Pointer[UnfetchedError]
	specs, err := run(m, string(phase), func(d *definition) []vars.Spec {
		variables := d.define(d.define(d.vm.NewObject(), hidden, false), values, true)
		for key, value := range hidden {
			if value == "" {
				check(variables.DefineAccessorProperty(key, d.vm.ToValue(func() {
					unfetched.Store(&UnfetchedError{key})
					d.throw("%s is not at hand", key)
				}), nil, goja.FLAG_TRUE, goja.FLAG_FALSE))
			}
		}
		if phase == Dependencies {
			return d.listDependencies(variables)
		}
		return d.runHooks(phase, variables)
	})
	if wanted := unfetched.Load(); wanted != nil {
		return nil, wanted
	}
	return specs, err
}

// UnfetchedError says that a hook read a hidden value that was unset. Expand can be called again with it.
type UnfetchedError struct{ Key string }

func (e *UnfetchedError) Error() string { return e.Key + " is not at hand" }

func (d *definition) listDependencies(variables goja.Value) []vars.Spec {
	result := d.dependencies
	if isFunction(result) {
		result = d.await(invoke(result, d.exported, variables))
	}
	entries, isArray := elements(result)
	if !isArray && present(result) {
		fail("returned %s, not an array\nreturn ['some:cube', ['other:cube', { KEY: value }]]", typeName(result))
	}
	var specs []vars.Spec
	for index, entry := range entries {
		if entry == nil || !entry.ToBoolean() {
			continue
		}
		parts, isArray := elements(entry)
		if !isArray {
			parts = []goja.Value{entry}
		}
		specs = append(specs, d.spec(fmt.Sprintf("entry %d", index+1), parts, specHint))
	}
	return specs
}

func (d *definition) runHooks(phase Phase, variables goja.Value) []vars.Spec {
	var specs []vars.Spec
	running := true
	defer func() { running = false }()
	context := d.object(members{"exec": func(call goja.FunctionCall) goja.Value {
		if !running {
			d.throw("exec was called after its hook had ended")
		}
		specs = append(specs, d.spec("exec", call.Arguments, "write exec('some:cube', { KEY: value })"))
		return d.promise(goja.Undefined)
	}})
	for index, hook := range d.hooks[phase] {
		d.activity.Store(new(fmt.Sprintf("%s hook %d: ", phase, index+1)))
		d.await(invoke(hook, nil, context, variables))
		d.failOnRejection()
	}
	return specs
}

// spec reads a cube's id and its optional parameters.
func (r *realm) spec(what string, parts []goja.Value, hint string) vars.Spec {
	if len(parts) == 0 || len(parts) > 2 {
		r.throw("%s has %d parts, not a cube's id and its parameters\n%s", what, len(parts), hint)
	}
	spec := vars.Spec{Cube: text(parts[0])}
	if spec.Cube == "" {
		r.throw("%s has %s in place of a cube's id\n%s", what, typeName(parts[0]), hint)
	}
	if len(parts) == 2 && present(parts[1]) {
		params, ok := record(parts[1])
		if !ok {
			r.throw("%s has %s in place of the parameters for %s\n%s", what, typeName(parts[1]), spec.Cube, hint)
		}
		spec.Params = r.encodeAll(spec.Cube+" parameter ", params)
	}
	return spec
}
