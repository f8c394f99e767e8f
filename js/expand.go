package js

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/internal/suggest"
	"nopy/model/vars"
)

// Phase is one of the ways in which a cube asks for others.
type Phase string

// The phases, in the order in which they are planned.
const (
	Before       Phase = "before"
	Dependencies Phase = "dependencies"
	After        Phase = "after"
	OnFailure    Phase = "onFailure"
)

const specHint = "write 'some:cube', ['some:cube', { KEY: value }] or ['some:cube', {}, { on: 'group' }]"

// Call is what one phase of a manifest is given.
type Call struct {
	Phase Phase
	// Hidden values can be read, but are not enumerable. Reading one that is vars.Unknown fails the call.
	Values, Hidden vars.Values
	// Awaited lists the keys of Values that refer to outputs. Unset lists absent keys whose reads are tracked too.
	Awaited, Unset []string
	// Copy names the copy of the manifest that a probe runs on. Each has its own state.
	Copy string
	// Outputs holds what output() returns for a reference's text. For any other it returns a placeholder.
	Outputs vars.Values
	// Host is the name of the step's host. Hosts returns those that patterns choose, and HostsInRun those of them that the run reaches.
	Host              string
	Hosts, HostsInRun func(patterns []string) ([]string, error)
}

// Expansion is what one phase of a manifest did.
type Expansion struct {
	// Hooks has an entry for each function that ran, also for one that failed. The dependencies count as one.
	Hooks []Hook
	// UsedRandomness is true when the phase, or the loading of the manifest, used the clock or a random number.
	UsedRandomness bool
}

// Hook is what one function of a phase did.
type Hook struct {
	// Specs are the cubes that it asked for, in order.
	Specs []vars.Spec
	// Read lists the keys that it read, and Outputs the references that it called output() for.
	Read    []string
	Outputs []vars.Value
}

// Has reports whether the manifest has anything for a phase.
func (m *Manifest) Has(phase Phase) bool { return slices.Contains(m.phases, phase) }

// Expand runs a phase's hooks, or the dependencies function.
func (m *Manifest) Expand(call Call) (Expansion, error) {
	if !m.Has(call.Phase) {
		return Expansion{}, nil
	}
	call.Values, call.Hidden = maps.Clone(call.Values), maps.Clone(call.Hidden) // the question may be replayed later
	return ask(m, call.walk, walkExpansion, func() (Expansion, error) { return m.expand(call) })
}

func (m *Manifest) expand(call Call) (Expansion, error) {
	notes := &tracker{outputs: call.Outputs}
	draws := m.engine.draws.Load()
	_, err := run(m, string(call.Phase), func(d *definition) struct{} {
		d.tracker = notes
		defer func() { d.tracker = nil }()
		if call.Phase == Dependencies {
			d.listDependencies(d.variables(call), d.hostContext(call))
		} else {
			d.runHooks(call.Phase, d.variables(call), d.hostContext(call))
		}
		return struct{}{}
	})
	return Expansion{Hooks: notes.result(), UsedRandomness: m.randomOnLoad || m.engine.draws.Load() > draws}, err
}

// variables returns the object that the functions of a phase get. It notes each reading of a key.
func (d *definition) variables(call Call) *goja.Object {
	variables := d.vm.NewObject()
	for _, key := range call.Values.Keys() {
		d.defineTracked(variables, key, true, func() goja.Value {
			if slices.Contains(call.Awaited, key) {
				return d.placeholder(call.Values[key])
			}
			return d.decode(call.Values[key])
		})
	}
	for key, value := range call.Hidden {
		d.defineTracked(variables, key, false, func() goja.Value {
			if value == vars.Unknown {
				d.throw("%s is not known yet", key)
			}
			return d.decode(value)
		})
	}
	return d.vm.ToValue(d.vm.NewProxy(variables, d.trackAbsence(call.Unset))).(*goja.Object)
}

// trackAbsence tracks reads of absent keys. Listing the keys, as a spread does, reads them all.
func (d *definition) trackAbsence(unset []string) *goja.ProxyTrapConfig {
	look := func(key string) {
		if slices.Contains(unset, key) {
			d.tracker.noteRead(key)
		}
	}
	reflect := func(name string, arguments ...goja.Value) goja.Value {
		return invoke(property(d.vm.Get("Reflect"), name), nil, arguments...)
	}
	return &goja.ProxyTrapConfig{
		Get: func(target *goja.Object, key string, _ goja.Value) goja.Value {
			look(key)
			if value := target.Get(key); value != nil {
				return value
			}
			d.refuseMisspelled(key)
			return goja.Undefined()
		},
		Has: func(target *goja.Object, key string) bool {
			look(key)
			return reflect("has", target, d.vm.ToValue(key)).ToBoolean()
		},
		OwnKeys: func(target *goja.Object) *goja.Object {
			for _, key := range unset {
				look(key)
			}
			return reflect("ownKeys", target).ToObject(d.vm)
		},
	}
}

// refuseMisspelled refuses an absent key that nearly spells a declared one. JavaScript's own keys, such as `then`, are not in capitals.
func (d *definition) refuseMisspelled(key string) {
	if slices.Contains(d.summary.Keys, key) || key != strings.ToUpper(key) {
		return
	}
	if meant := suggest.Misspelled(key, d.summary.Keys); meant != "" {
		d.throw("reads %s, which the schema does not declare\ndid you mean %q? If not, add %[1]s to the schema", key, meant)
	}
}

func (d *definition) defineTracked(variables *goja.Object, key string, enumerable bool, first func() goja.Value) {
	var value goja.Value
	get := func(goja.FunctionCall) goja.Value {
		d.tracker.noteRead(key)
		if value == nil {
			value = first()
		}
		return value
	}
	set := func(call goja.FunctionCall) goja.Value {
		value = call.Argument(0)
		return value
	}
	check(variables.DefineAccessorProperty(key, d.vm.ToValue(get), d.vm.ToValue(set), goja.FLAG_TRUE, goja.ToFlag(enumerable)))
}

// hostContext returns what hooks and dependencies are told of the hosts.
func (d *definition) hostContext(call Call) members {
	return members{"host": call.Host, "hosts": d.hostLister("hosts", call.Hosts), "hostsInRun": d.hostLister("hostsInRun", call.HostsInRun)}
}

func (d *definition) hostLister(name string, list func(patterns []string) ([]string, error)) func(goja.FunctionCall) goja.Value {
	return func(asked goja.FunctionCall) goja.Value {
		options, err := vars.ReadOptions(vars.Values{"on": d.encode("the pattern", asked.Argument(0))})
		if err != nil {
			d.throw("%s takes a pattern or a list of them", name)
		}
		d.impure = true
		d.waiting.Store(true)
		names, err := list(options.On)
		d.waiting.Store(false)
		if err != nil {
			d.throw("%v", err)
		}
		text, _ := json.Marshal(append([]string{}, names...)) // they are strings
		return d.decode(vars.Value(text))
	}
}

func (d *definition) listDependencies(variables goja.Value, context members) {
	d.tracker.beginHook()
	result := d.dependencies
	if isFunction(result) {
		result = d.await(invoke(result, d.exported, variables, d.object(context)))
	}
	entries, isArray := elements(result)
	if !isArray && present(result) {
		fail("returned %s, not an array\nreturn ['some:cube', ['other:cube', { KEY: value }]]", typeName(result))
	}
	for index, entry := range entries {
		if entry == nil || !entry.ToBoolean() {
			continue
		}
		parts, isArray := elements(entry)
		if !isArray {
			parts = []goja.Value{entry}
		}
		d.tracker.noteSpec(d.spec(Dependencies, fmt.Sprintf("entry %d", index+1), parts, specHint))
	}
}

func (d *definition) runHooks(phase Phase, variables goja.Value, context members) {
	running := true
	defer func() { running = false }()
	context["exec"] = func(call goja.FunctionCall) goja.Value {
		if !running {
			d.throw("exec was called after its hook had ended")
		}
		d.tracker.noteSpec(d.spec(phase, "exec", call.Arguments, "write exec('some:cube', { KEY: value })"))
		return d.promise(goja.Undefined)
	}
	for index, hook := range d.hooks[phase] {
		d.activity.Store(new(fmt.Sprintf("%s hook %d: ", phase, index+1)))
		d.tracker.beginHook()
		d.await(invoke(hook, nil, d.object(context), variables))
		d.failOnRejection()
	}
}

// spec reads a cube's id, and its parameters and options if it has them.
func (r *realm) spec(phase Phase, what string, parts []goja.Value, hint string) vars.Spec {
	if len(parts) == 0 || len(parts) > 3 {
		r.throw("%s has %d parts, not a cube's id, its parameters and its options\n%s", what, len(parts), hint)
	}
	spec := vars.Spec{Cube: text(parts[0])}
	if spec.Cube == "" {
		r.throw("%s has %s in place of a cube's id\n%s", what, typeName(parts[0]), hint)
	}
	part := func(index int, noun string) vars.Values {
		if index >= len(parts) || !present(parts[index]) {
			return nil
		}
		object, ok := record(parts[index])
		if !ok {
			r.throw("%s has %s in place of the %ss for %s\n%s", what, typeName(parts[index]), noun, spec.Cube, hint)
		}
		return r.encodeAll(spec.Cube+" "+noun+" ", object)
	}
	spec.Cube = r.current.file.Lookup(spec.Cube)
	spec.Params = part(1, "parameter")
	for key, value := range spec.Params {
		spec.Params[key] = r.withJoins(spec.Cube+" parameter "+key, value)
	}
	var err error
	spec.Options, err = vars.ReadOptions(part(2, "option"))
	if err == nil && spec.IfChanged && phase != After {
		err = vars.ErrIfChanged
	}
	if err == nil && strings.Contains(spec.Cube+strings.Join(spec.On, ""), referenceStart) {
		err = errors.New("an output cannot choose a cube or a host\npass it as a parameter")
	}
	if err != nil {
		r.throw("%s for %s: %v", what, spec.Cube, err)
	}
	return spec
}
