package resolve

import (
	"cmp"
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
	"nopy/store"
)

// hostState is what is worked out once for a host, however often its graph is built.
type hostState struct {
	*resolver
	host        host.Host
	env         config.Env
	hookSecrets vars.Values
	// stranger is true in a replay on a host that the session does not know.
	stranger bool
	drew     bool
	settled  map[string]*settled
	expanded map[string][]asked
}

func (r *resolver) stateOf(target host.Host) *hostState {
	h := &hostState{resolver: r, host: target, hookSecrets: vars.Values{}, settled: map[string]*settled{}, expanded: map[string][]asked{}}
	target.Port = cmp.Or(target.Port, r.Port)
	var err error
	h.env, err = r.Config.EnvOfHost(target)
	r.report(err)
	for _, key := range r.hookKeys {
		r.report(h.fetchHookSecret(key, false))
	}
	return h
}

// settled is a cube with a value for each of its variables.
type settled struct {
	cube      *plan.Cube
	record    *store.Record
	variables []plan.Variable
	// identity is equal for equal values of the same cube.
	identity string
	// incomplete is true in a preview that lacks a required value.
	incomplete bool
}

// draft is a cube while it is being settled. Only the settled part is kept, so the manifest can be freed.
type draft struct {
	*settled
	manifest *js.Manifest
	params   vars.Values
	passedBy string
	// doubtful is true in a preview when the parameters may have been built from an unset value.
	doubtful bool
}

// values returns the variables that have a value.
func (s *settled) values() vars.Values {
	values := vars.Values{}
	for _, variable := range s.variables {
		if variable.Value != "" {
			values[variable.Key] = variable.Value
		}
	}
	return values
}

// settle gives a cube its values, or reports why not and returns nil. The same
// request gets the same answer, so lazy defaults and prompts happen once.
func (h *hostState) settle(s *draft) *settled {
	request := fmt.Sprintf("%p %p %s", s.cube, s.record, s.params.Fingerprint())
	if known, done := h.settled[request]; done {
		return known
	}
	sound, err := h.assign(s)
	if err != nil {
		h.halt(err)
	}
	if sound {
		s.identity = s.values().Fingerprint() + s.cube.ID
		h.settled[request] = s.settled
	} else {
		h.settled[request] = nil
	}
	return h.settled[request]
}

func (h *hostState) assign(s *draft) (sound bool, err error) {
	for _, field := range s.manifest.Fields {
		variable, err := h.declared(s, field)
		if err != nil {
			return false, err
		}
		s.variables = append(s.variables, variable)
	}
	for _, key := range h.undeclaredKeys(s) {
		s.variables = append(s.variables, h.variable(s, key, h.outranking(s, key), h.Config.Env[key]))
	}
	if h.Purpose == Deploy {
		if err := h.ask(s); err != nil {
			return false, err
		}
	}
	missing := h.missing(s)
	if s.incomplete = len(missing) > 0; s.incomplete && h.Purpose == Deploy {
		h.report(h.missingError(s, missing))
	}
	sound, err = h.parse(s, missing)
	return sound && (!s.incomplete || h.Purpose != Deploy), err
}

// outranking returns the assignments above the config's env, the highest first.
func (h *hostState) outranking(s *draft, key string) []vars.Assignment {
	var all []vars.Assignment
	if value, passed := s.params[key]; passed {
		all = append(all, vars.Assignment{Value: value, Origin: vars.FromParam, Place: s.passedBy})
	}
	for _, override := range h.Overrides {
		if override.reaches(s.cube.ID, key) && slices.Contains(s.cube.Keys, key) {
			all = append(all, vars.Assignment{Value: vars.Text(override.Text), Origin: vars.FromCLI})
		}
	}
	if value := h.recorded(s, key); value != "" {
		all = append(all, vars.Assignment{Value: value, Origin: vars.FromSession, Place: s.record.Place})
	}
	if s.wasTyped(key) {
		return all
	}
	return append(all, h.env[key]...)
}

func (h *hostState) variable(s *draft, key string, assignments ...[]vars.Assignment) plan.Variable {
	variable := plan.Variable{Key: key, Assignments: slices.Concat(assignments...), Secret: h.secretKeys[key], DeclaredSecret: h.secretKeys[key]}
	variable.PerHost = variable.Origin() == vars.FromHost
	variable.Typed = variable.Origin() == vars.FromCLI || s.wasTyped(key)
	if variable.Origin() == vars.FromSession {
		variable.PerHost, variable.AsIs = slices.Contains(s.record.PerHost, key), slices.Contains(s.record.AsIs, key)
	}
	return variable
}

func (h *hostState) declared(s *draft, field vars.Field) (plan.Variable, error) {
	key := field.Key
	outranking := h.outranking(s, key)
	var supplied []vars.Assignment
	if h.secretKeys[key] || h.withheld(s, key) {
		var err error
		if supplied, err = h.suppliedSecret(key, len(outranking) == 0); err != nil {
			return plan.Variable{}, err
		}
	}
	configured := h.Config.Env[key]
	if s.wasTyped(key) {
		configured = nil
	}
	variable := h.variable(s, key, outranking, supplied, configured)
	unset := len(variable.Assignments) == 0
	if blank := s.recordedBlank(key); unset && blank != "" {
		variable.Assignments = []vars.Assignment{{Value: blank, Origin: vars.FromSession, Place: s.record.Place}}
		return variable, nil
	}
	// A session of the TypeScript nopy does not say which values are the schema's output already.
	unmarked := variable.Origin() == vars.FromSession && !h.saysNamed
	if h.Replay != nil && h.secretKeys[key] || s.wasTyped(key) || !unset && !unmarked && h.Purpose != Explain {
		return variable, nil
	}
	value, final, err := s.manifest.Default(key)
	// A default that was built from a secret serves a replay only if it is built that way again.
	if value != "" && (!h.withheld(s, key) || h.Masker.Holds(value, shortestTelling)) {
		variable.Assignments = append(variable.Assignments, vars.Assignment{Value: value, Origin: vars.FromDefault, Place: s.manifest.Path})
		variable.AsIs = variable.AsIs || final && (unset || unmarked && variable.Assignments[0].Value.Equal(value))
	}
	if !unset {
		return variable, nil // a default that loses may fail
	}
	return variable, err
}

// undeclaredKeys returns the keys that reach a cube although its schema does not name them. No secret does.
func (h *hostState) undeclaredKeys(s *draft) []string {
	keys := s.params.Keys()
	frozen := s.record != nil && h.saysNamed
	if !frozen {
		keys = slices.AppendSeq(keys, maps.Keys(h.Config.Env))
	}
	if !frozen || h.stranger {
		keys = slices.AppendSeq(keys, maps.Keys(h.env))
	}
	if s.record != nil {
		keys = append(keys, s.record.Withheld...)
		for key := range s.record.Variables {
			if h.recorded(s, key) != "" || h.Config.Env[key] != nil {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return h.secretKeys[key] || slices.Contains(s.cube.Keys, key) })
}

// missing returns the keys that must have a value and have none.
func (h *hostState) missing(s *draft) []string {
	var keys []string
	for i, variable := range s.variables {
		optional := i < len(s.manifest.Fields) && (s.manifest.Fields[i].Optional || s.manifest.Fields[i].HasDefault)
		if len(variable.Assignments) == 0 && (!optional || h.withheld(s, variable.Key)) {
			keys = append(keys, variable.Key)
		}
	}
	return keys
}

func (h *hostState) missingError(s *draft, keys []string) error {
	var ways []string
	for _, key := range keys {
		if h.secretKeys[key] {
			ways = append(ways, "set "+secret.Variable(key))
		} else {
			ways = append(ways, "pass "+key+"=value")
		}
	}
	if !slices.ContainsFunc(keys, s.wasTyped) {
		ways = append(ways, "or use env in "+config.FileName)
	}
	why := ""
	if slices.ContainsFunc(keys, func(key string) bool { return h.withheld(s, key) }) {
		why = "; a session holds no secrets, and a default does not stand in for one"
	}
	return fmt.Errorf("%s: no value for %s%s\n%s", h.subject(s), strings.Join(keys, ", "), why, strings.Join(ways, ", "))
}

// subject names a cube in an error, with the host where hosts have values of their own.
func (h *hostState) subject(s *draft) string {
	if len(h.Config.HostEnv)+len(h.Config.Groups) > 0 && h.host.Spec != "" {
		return "cube " + s.cube.ID + " on " + h.host.Spec
	}
	return "cube " + s.cube.ID
}
