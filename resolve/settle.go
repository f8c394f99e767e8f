package resolve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/config"
)

// hostState is what a host's steps are settled from.
type hostState struct {
	*resolver
	host       host.Host
	env        config.Env
	expansions map[string]*expansion

	records          *records
	hostNotInSession bool
	typedSecrets     map[string]bool
}

func (r *resolver) stateOf(target host.Host) *hostState {
	h := &hostState{resolver: r, host: target, expansions: map[string]*expansion{}}
	var err error
	h.env, err = r.Config.EnvOfHost(target.WithPort(r.Port))
	if r.report(err); r.Replay != nil {
		h.openRecords()
	}
	return h
}

// settled is a cube with a value for each of its variables.
type settled struct {
	cube      *plan.Cube
	record    *record
	variables []plan.Variable
	files     plan.Files
	// paramSettings are the envSettings of the request, which its own requests inherit.
	paramSettings map[string]envSetting
	// env holds the host's own values, of which a local task gets none.
	env config.Env
	// typedOnHost holds the declared secrets that a person gave to any recorded step of the host.
	typedOnHost map[string]bool
	// identity is equal for equal values of the same cube. It is empty if a value was rejected.
	identity string
	// lenient leaves a value that is missing, or a secret that is not at hand, as vars.Unknown.
	lenient bool
	// takesData tells that pyinfra may have data of its own for the host.
	takesData bool
}

// values returns each key's value, with references where it awaits outputs.
func (s *settled) values() vars.Values {
	values := vars.Values{}
	for _, variable := range s.variables {
		if values[variable.Key] = variable.Value; variable.Awaited {
			values[variable.Key] = variable.Input
		}
	}
	return values
}

func (s *settled) known() bool { return (&plan.Step{Variables: s.variables}).Known() }

// draft is a request while it is being settled. Only the settled part is kept, so the manifest can be freed.
type draft struct {
	*settled
	request
	manifest    *js.Manifest
	asking      *asking
	fingerprint string
	speculative bool
}

// field returns the field of the variable at that index, or nil if the schema does not name it.
func (d *draft) field(index int) *vars.Field {
	if index < len(d.manifest.Fields) {
		return &d.manifest.Fields[index]
	}
	return nil
}

// settle gives an asking its values, once, or reports why not.
func (h *hostState) settle(asked *asking, d *draft) (sound bool) {
	if asked.settled != nil {
		return asked.settled.identity != ""
	}
	on, env, way := h.host, h.env, ""
	if d.cube.IsLocalTask() {
		on, env, way = host.Here, nil, fmt.Sprint(asked.name, asked.fingerprint, d.speculative)
	}
	if asked.settled = h.localValues[way]; asked.settled != nil {
		return asked.settled.identity != ""
	}
	spared := asked.record != nil && h.spared[plan.ID(on, asked.record.ID)]
	d.settled = &settled{cube: d.cube, record: asked.record, paramSettings: d.envSettings, env: env, typedOnHost: h.typedSecrets, lenient: h.Purpose != Deploy || d.speculative || spared, takesData: h.takesData(d.cube)}
	sound, err := h.assign(d)
	if err != nil {
		h.halt(err)
	}
	if asked.settled = d.settled; sound && err == nil {
		d.identity = d.values().Fingerprint() + d.cube.ID + strings.Join(d.openKeys(), "\x00")
	}
	if way != "" {
		h.localValues[way] = d.settled
	}
	return asked.settled.identity != ""
}

func (h *hostState) assign(d *draft) (sound bool, err error) {
	for i := range d.manifest.Fields {
		variable, err := h.declared(d, &d.manifest.Fields[i])
		if err != nil {
			return false, err
		}
		d.variables = append(d.variables, variable)
	}
	for _, key := range h.undeclaredKeys(d) {
		variable, _ := h.assigned(d, key, nil) // only a secret's source can fail
		d.variables = append(d.variables, variable)
	}
	if !d.lenient {
		if err := h.ask(d); err != nil {
			return false, err
		}
	}
	missing := h.missing(d)
	lacking := d.leaveToHostData(missing)
	if h.undisputed(d) && lacking != nil && !d.lenient {
		h.report(h.missingError(d, lacking))
	}
	sound, err = h.parse(d, missing)
	return sound && (lacking == nil || d.lenient), err
}

// assigned returns a variable with its assignments from every origin but the default, the highest first.
func (h *hostState) assigned(d *draft, key string, field *vars.Field) (variable plan.Variable, err error) {
	var passed, session []vars.Assignment
	if value, isParam := d.Params[key]; isParam {
		passed = append(passed, vars.Assignment{Value: value, Origin: vars.FromParam, Place: d.passedBy})
	}
	for _, override := range h.Overrides {
		if field != nil && override.reaches(d.cube.ID, key) {
			passed = append(passed, vars.Assignment{Value: vars.Text(override.Text), Origin: vars.FromCLI})
		}
	}
	recorded := h.recorded(d, key, field)
	if recorded.value != "" {
		session = []vars.Assignment{{Value: recorded.value, Origin: vars.FromSession, Place: d.record.Place}}
	}
	typed, ofHost := d.wasTyped(key), d.env[key]
	if typed {
		ofHost = nil
	}
	above := slices.Concat(passed, session, ofHost)
	if h.hostNotInSession && !recorded.given {
		above = slices.Concat(passed, ofHost, session) // what suited the recorded hosts gives way to this host's own
	}
	variable = plan.Variable{Key: key, Secret: h.secretKeys[key], DeclaredSecret: h.secretKeys[key], OverConfig: typed}
	isSecret := field != nil && (h.secretKeys[key] || h.withheld(d, key))
	variable.Assignments, err = h.withConfigured(above, key, configLookup{isSecret: isSecret, typed: typed, fetch: !d.lenient, local: field != nil && d.cube.IsLocalTask()})

	variable.PerHost, variable.Given = variable.Origin() == vars.FromHost, variable.Origin() == vars.FromCLI || typed
	_, variable.Drawn = d.drawn[key]
	if variable.Origin() == vars.FromSession {
		variable.PerHost, variable.AsIs, variable.Given = slices.Contains(d.record.PerHost, key), recorded.asIs, recorded.given
	}
	return variable, err
}

func (h *hostState) declared(d *draft, field *vars.Field) (plan.Variable, error) {
	key := field.Key
	variable, err := h.assigned(d, key, field)
	unset := len(variable.Assignments) == 0
	if d.record != nil && unset && d.record.Blank[key] != "" {
		variable.Assignments = []vars.Assignment{{Value: d.record.Blank[key], Origin: vars.FromSession, Place: d.record.Place}}
		return variable, nil
	}
	if err != nil || h.Replay != nil && h.secretKeys[key] || d.wasTyped(key) || !unset && h.Purpose != Explain {
		return variable, err
	}
	value, final, err := d.manifest.Default(key)
	// A default that was built from a secret serves a replay only if it is built that way again.
	if value != "" && (!h.withheld(d, key) || h.Masker.Holds(value, shortestTelling)) {
		variable.Assignments = append(variable.Assignments, vars.Assignment{Value: value, Origin: vars.FromDefault, Place: d.manifest.Path})
		variable.AsIs = variable.AsIs || final && unset
	}
	if !unset {
		return variable, nil // a default that loses may fail
	}
	return variable, err
}

// undeclaredKeys returns the keys that reach a cube although its schema does not name them. No secret does.
func (h *hostState) undeclaredKeys(d *draft) []string {
	keys := d.Params.Keys()
	isSnapshot := d.record != nil && !d.record.Unlinked()
	if !isSnapshot {
		keys = slices.AppendSeq(keys, maps.Keys(h.Config.Env))
	}
	if !isSnapshot || h.hostNotInSession {
		keys = slices.AppendSeq(keys, maps.Keys(d.env))
	}
	if d.record != nil {
		keys = append(keys, d.record.Withheld...)
		for key := range d.record.Variables {
			if h.recorded(d, key, nil).value != "" || h.Config.Env[key] != nil {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return h.secretKeys[key] || slices.Contains(d.cube.Keys, key) })
}

// missing returns the keys that must have a value and have none.
func (h *hostState) missing(d *draft) []string {
	var keys []string
	for i, variable := range d.variables {
		optional := i < len(d.manifest.Fields) && (d.manifest.Fields[i].Optional || d.manifest.Fields[i].HasDefault)
		if len(variable.Assignments) == 0 && (!optional || h.withheld(d, variable.Key)) {
			keys = append(keys, variable.Key)
		}
	}
	return keys
}

func (h *hostState) missingError(d *draft, keys []string) error {
	var ways []string
	for _, key := range keys {
		if h.secretKeys[key] {
			ways = append(ways, "set "+secret.Variable(key))
		} else {
			ways = append(ways, "pass "+key+"=value")
		}
	}
	why := ""
	if slices.ContainsFunc(keys, d.wasTyped) {
		why = "; it was given by hand, a session holds no secrets, and the config does not stand in for it"
	} else if ways = append(ways, "or use env in "+config.FileName); slices.ContainsFunc(keys, func(key string) bool { return h.withheld(d, key) }) {
		why = "; a session holds no secrets, and a default does not stand in for one"
	}
	return fmt.Errorf("%s: no value for %s%s\n%s", h.subject(d), strings.Join(keys, ", "), why, strings.Join(ways, ", "))
}

// undisputed refuses to pick one recorded host's value for a new host where a person gave the hosts different ones.
func (h *hostState) undisputed(d *draft) (agreed bool) {
	agreed = true
	for _, variable := range d.variables {
		if d.record == nil || variable.Origin() >= vars.FromPrompt || !slices.Contains(d.record.disputed, variable.Key) {
			continue
		}
		if d.record.GivenIsGuessed && drawsDefault(d.manifest, variable.Key) {
			continue // each host drew its own
		}
		h.report(fmt.Errorf("%s: the session's hosts disagree on %s of %s, so it has no value for %s\npass %[2]s=value",
			d.record.Place, variable.Key, d.cube.ID, h.host.Spec))
		agreed = false
	}
	return agreed
}

// drawsDefault reports whether a key's default comes out differently each time.
func drawsDefault(manifest *js.Manifest, key string) bool {
	first, _, _ := manifest.Default(key) // one that fails is reported where it is needed
	second, _, _ := manifest.Default(key)
	return first != second
}

// subject names a cube in an error, with the host where hosts have values of their own.
func (h *hostState) subject(d *draft) string {
	if len(h.Config.HostEnv)+len(h.Config.Groups) > 0 && h.host.Spec != "" {
		return "cube " + d.cube.ID + " on " + h.host.Spec
	}
	return "cube " + d.cube.ID
}
