package js

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/internal/suggest"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Summary is what every run needs to know about every manifest.
type Summary struct {
	// ID is "" when the manifest has none.
	ID      string
	Name    string
	Secrets []string
	// Keys lists the schema's keys in their order.
	Keys []string
}

// Manifest is an evaluated manifest, whose schema and hooks can be run.
type Manifest struct {
	Summary
	Path string
	// Fields describes the schema's keys in their order.
	Fields  []vars.Field
	Outputs []plan.Output
	// References are the calls of output() that the file made while it loaded. Any hook may use their results.
	References []vars.Value
	// Confirm has a person agree before the cube is deployed.
	Confirm bool
	// Task is set for an entry of a task file.
	Task *plan.Task
	// PlainDependencies are those that a task lists by name alone. HasOtherRequests is true if it has others, or hooks.
	PlainDependencies []string
	HasOtherRequests  bool

	// phases lists those for which it has a hook or a dependency.
	phases          []Phase
	transformsWhole bool
	// entry is a task's index in its file's list.
	entry int

	engine *Engine
	// script and loaded are nil for as long as the transcript has the answers.
	script     *script
	loaded     *definition
	transcript transcript

	randomOnLoad, pureOnLoad bool
}

// definition is a checked default export, in the realm that holds it.
type definition struct {
	*instance
	summary      Summary
	unknown      []string
	exported     *goja.Object
	schema       goja.Value // nil when absent
	shape        map[string]schema
	dependencies goja.Value // a function, an array or nil
	hooks        map[Phase][]goja.Value
	outputs      []plan.Output
	confirm      bool
	// files are a task's patterns, unless it computes them from its values.
	files         plan.Files
	computesFiles bool
}

var properties = []string{"id", "name", "secrets", "schema", "dependencies", "before", "after", "onFailure", "outputs", "confirm"}

func (m *Manifest) evaluate() error {
	e := m.engine
	fresh := *m // a call that runs away may go on writing
	if m.Task != nil {
		again, err := e.evaluateTasks(m.Path, m.loaded.file).task(m.ID)
		if err == nil {
			*m = *again
		}
		return err
	}
	d := &definition{instance: newInstance(e.realmFor(m.script, &e.shared, e.options.Log), m.script)}
	draws := e.draws.Load()
	err := d.evaluate(e.limit, func(exported goja.Value) {
		d.read(exported)
		fresh.adopt(d)
	})
	if err == nil {
		*m = fresh
		m.randomOnLoad = e.draws.Load() > draws
		m.pureOnLoad = m.isPure()
		m.transcript.ended = m.transcript.ended || !m.pureOnLoad || e.options.HoldsSecret == nil
	}
	return err
}

// adopt fills in the manifest from its definition. It must run within a call into the realm.
func (m *Manifest) adopt(d *definition) {
	m.loaded = d
	m.Summary, m.Outputs, m.Confirm = d.summary, d.outputs, d.confirm
	m.Fields, m.phases = nil, nil
	m.transformsWhole = d.schema != nil && asSchema(d.schema).kind != "object"
	m.References = slices.Clip(d.instance.outputs)
	for _, phase := range []Phase{Before, Dependencies, After, OnFailure} {
		if len(d.hooks[phase]) > 0 || phase == Dependencies && d.dependencies != nil {
			m.phases = append(m.phases, phase)
		}
	}
	for _, key := range d.summary.Keys {
		m.Fields = append(m.Fields, d.describe(key))
	}
}

// run calls into the manifest's realm, moving to a new one if a runaway has retired it.
func run[T any](m *Manifest, activity string, work func(*definition) T) (T, error) {
	var result, none T
	if m.loaded == nil {
		if err := m.evaluateAndReplay(); err != nil {
			return none, err
		}
	}
	if m.loaded.retired.Load() {
		m.transcript.ended = true // it starts anew, with none of its state
		if err := m.evaluate(); err != nil {
			return none, err
		}
	}
	d := m.loaded
	if err := d.call(activity+": ", m.engine.limit, func() { result = work(d) }); err != nil {
		return none, err
	}
	return result, nil
}

// read checks a default export and takes it apart.
func (d *definition) read(exported goja.Value) {
	object, ok := record(exported)
	if !ok {
		fail("the default export is %s, not a manifest\nwrite: export default Manifest({ name: '...' })", typeName(exported))
	}
	d.exported = object
	d.unknown = slices.DeleteFunc(object.Keys(), func(key string) bool { return slices.Contains(properties, key) })
	for _, key := range d.unknown {
		if meant := intendedProperty(key, defined(object.Get("name"))); meant != "" {
			fail("unknown manifest property %q\ndid you mean %q?", key, meant)
		}
	}
	if d.label("name") == "" {
		fail("the manifest has no name\nadd one, such as name: 'Install the shop'")
	}
	d.readParts()
}

// readParts reads what a manifest and a task have in common.
func (d *definition) readParts() {
	object := d.exported
	d.summary.ID, d.summary.Name, d.confirm = d.label("id"), d.label("name"), d.flag("confirm")
	d.readSchema(object.Get("schema"))
	for index, secret := range d.list("secrets", "strings", isText) {
		key := secret.String()
		if !slices.Contains(d.summary.Keys, key) {
			entryOf("secrets", index).fail("secret %q is not a key of the schema\n%s", key, suggest.Hint(key, d.summary.Keys, "add it to the schema, or remove it from secrets"))
		}
		d.summary.Secrets = append(d.summary.Secrets, key)
	}
	if dependencies := object.Get("dependencies"); present(dependencies) {
		if _, isArray := elements(dependencies); !isArray && !isFunction(dependencies) {
			fieldPath{"dependencies"}.fail("dependencies must be a function or an array, not %s\nwrite: dependencies: (vars) => ['some:cube']", typeName(dependencies))
		}
		d.dependencies = dependencies
	}
	d.hooks = map[Phase][]goja.Value{
		Before:    d.list("before", "functions", isFunction),
		After:     d.list("after", "functions", isFunction),
		OnFailure: d.list("onFailure", "functions", isFunction),
	}
	d.outputs = d.readOutputs(object.Get("outputs"))
}

// intendedProperty returns the property that key is a typo for, or "". Many real words
// are as close to "id" and "name" as a typo is, so those need more evidence.
func intendedProperty(key string, hasName bool) string {
	switch meant := suggest.Nearest(key, properties); {
	case strings.EqualFold(key, meant), meant == "name" && !hasName:
		return meant
	case key == "deps", key == "dependsOn":
		return "dependencies"
	case len(meant) > len("name") && meant != "confirm" && key != "" && strings.EqualFold(key[:1], meant[:1]):
		return meant
	default:
		return ""
	}
}

func (d *definition) label(name string) string {
	value := d.exported.Get(name)
	if present(value) && !isText(value) {
		fieldPath{name}.fail("%s must be a string, not %s", name, typeName(value))
	}
	return text(value)
}

func (d *definition) flag(name string) bool {
	value := d.exported.Get(name)
	if kind := typeName(value); present(value) && kind != "true" && kind != "false" {
		fieldPath{name}.fail("%s must be true or false, not %s", name, kind)
	}
	return present(value) && value.ToBoolean()
}

func (d *definition) list(name, of string, accepts func(goja.Value) bool) []goja.Value {
	value := d.exported.Get(name)
	entries, isArray := elements(value)
	if present(value) && !isArray {
		fieldPath{name}.fail("%s must be an array of %s, not %s\nwrite: %s: [...]", name, of, typeName(value), name)
	}
	for index, entry := range entries {
		if !accepts(entry) {
			entryOf(name, index).fail("%s must be an array of %s, but entry %d is %s", name, of, index+1, typeName(entry))
		}
	}
	return entries
}

func (d *definition) readSchema(value goja.Value) {
	if !present(value) {
		return
	}
	root := asSchema(value)
	for root.kind == "pipe" || root.kind == "effects" || root.kind == "readonly" {
		root = root.inner()
	}
	if root.kind != "object" {
		fieldPath{"schema"}.fail("schema must be an object schema\nwrite: schema: z.object({ KEY: z.string() })")
	}
	shape := root.value.Get("shape").ToObject(d.vm)
	d.schema, d.summary.Keys = value, shape.Keys()
	d.shape = make(map[string]schema, len(d.summary.Keys))
	for _, key := range d.summary.Keys {
		field := shape.Get(key)
		d.shape[key] = asSchema(field)
		if d.shape[key].kind == "" {
			fieldPath{"schema", "shape", key}.fail("schema key %q is %s, not a schema\ngive it one, such as z.string()", key, typeName(field))
		}
	}
}
