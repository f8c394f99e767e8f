package js

import (
	"fmt"
	"slices"
	"sync"

	"github.com/dop251/goja"

	"nopy/model/vars"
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

// Call is what one phase of a manifest is given.
type Call struct {
	Phase Phase
	// Hidden values can be read, but not listed. Reading one that is vars.Unknown fails the call.
	Values, Hidden vars.Values
	// Watched lists the keys of Values whose reading is noted, as that of every hidden one is.
	Watched []string
}

// Expansion is what one phase of a manifest did.
type Expansion struct {
	// Specs are the cubes that it asked for, in order.
	Specs []vars.Spec
	// Read lists the watched and hidden keys that it read, also when it failed.
	Read []string
	// Ran is false when the manifest has nothing for the phase.
	Ran bool
	// Drew is true when the phase, or the loading of the manifest, used the clock or a random number.
	Drew bool
}

// Expand runs a phase's hooks, or the dependencies function.
func (m *Manifest) Expand(call Call) (Expansion, error) {
	if len(m.loaded.hooks[call.Phase]) == 0 && (call.Phase != Dependencies || m.loaded.dependencies == nil) {
		return Expansion{}, nil
	}
	var read sync.Map // a call that ran away may still be reading
	draws := m.engine.draws.Load()
	specs, err := run(m, string(call.Phase), func(d *definition) []vars.Spec {
		variables := d.define(d.vm.NewObject(), call.Values, true)
		for key, value := range call.Hidden {
			d.watchReads(variables, key, value, false, &read)
		}
		for _, key := range call.Watched {
			d.watchReads(variables, key, call.Values[key], true, &read)
		}
		if call.Phase == Dependencies {
			return d.listDependencies(variables)
		}
		return d.runHooks(call.Phase, variables)
	})
	expansion := Expansion{Specs: specs, Ran: true, Drew: m.drewWhileLoading || m.engine.draws.Load() > draws}
	for key := range read.Range {
		expansion.Read = append(expansion.Read, key.(string))
	}
	slices.Sort(expansion.Read)
	return expansion, err
}

// watchReads defines a variable that notes its first reading, and is a plain one from then on.
func (d *definition) watchReads(variables *goja.Object, key string, value vars.Value, enumerable bool, read *sync.Map) {
	set := func(call goja.FunctionCall) goja.Value {
		check(variables.DefineDataProperty(key, call.Argument(0), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.ToFlag(enumerable)))
		return call.Argument(0)
	}
	get := func(goja.FunctionCall) goja.Value {
		if read.Store(key, true); value == vars.Unknown {
			d.throw("%s is not known yet", key)
		}
		return set(goja.FunctionCall{Arguments: []goja.Value{d.decode(value)}})
	}
	check(variables.DefineAccessorProperty(key, d.vm.ToValue(get), d.vm.ToValue(set), goja.FLAG_TRUE, goja.ToFlag(enumerable)))
}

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
