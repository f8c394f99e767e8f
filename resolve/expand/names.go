package expand

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/resolve/hooks"
	"nopy/resolve/values"
)

// Request asks for one cube.
type Request struct {
	hooks.Request
	// Entries names, for each parameter that a target's entry spells, that entry.
	Entries map[string]string
	// Record is set for a step that the user named in the replayed run.
	Record *values.Record
	// Stage is set in the place of all that for a stage of the replayed run.
	Stage *Stage

	// siblings holds the steps of the same target's earlier entries, with which the request does not merge. It is nil outside a target.
	siblings map[*Node]bool
	// isImplied marks the dependency that a default's reference adds.
	isImplied bool
}

// Stage is a recorded stage: its hosts, and the request of each, which names no cube if it had none.
type Stage struct {
	Hosts     []host.Host
	RequestOf func(*Host) Request
}

// of returns the request as it is for one host.
func (r Request) of(on *Host) Request {
	if r.Stage == nil {
		return r
	}
	own := r.Stage.RequestOf(on)
	own.Options = r.Options
	return own
}

// Names looks up the ids of cubes and targets.
type Names struct {
	Config  *config.Config
	Catalog catalog.Catalog
}

// Find returns the cube with the id, or an error that helps to find it.
func (n Names) Find(id string) (*plan.Cube, error) {
	if cube := n.Catalog[id]; cube != nil {
		return cube, nil
	}
	hint := suggest.Hint(id, slices.AppendSeq(n.Catalog.IDs(), maps.Keys(n.Config.Targets)), "`nopy list` shows the cubes of this project")
	if !n.Config.BuiltinCubes && catalog.IsBuiltin(id) {
		hint = fmt.Sprintf(`it is a built-in cube: turn the library on with "builtinCubes": true in %s`, config.FileName)
	}
	return nil, fmt.Errorf("Cube not found: %s\n%s", id, hint) //nolint:staticcheck // scripts match the TypeScript nopy's wording
}

// IsTarget reports whether an id is that of a target.
func (n Names) IsTarget(id string) bool {
	_, isTarget := n.Config.Targets[id]
	return isTarget
}

// Exists reports whether an id is that of a cube or a target.
func (n Names) Exists(id string) bool { return n.Catalog[id] != nil || n.IsTarget(id) }

// IsLocalTask reports whether a request is for a task that runs on this machine.
func (n Names) IsLocalTask(request Request) bool {
	cube := n.Catalog[request.Cube]
	return cube != nil && cube.IsLocalTask()
}

// errTooLarge ends the planning, since every host would meet it again.
var errTooLarge = fmt.Errorf("holds more than the limit of %d cubes\nsplit it", MaxSteps)

// Flatten returns the requests for cubes that a request stands for, and an error for each id that is neither a cube nor a target.
// Parameters given to a target reach those of its cubes that declare them. The keys in exempt are the requester's own, and so no typos.
func (n Names) Flatten(asked hooks.Request, exempt []plan.Variable) ([]Request, error) {
	if !n.IsTarget(asked.Cube) {
		if _, err := n.Find(asked.Cube); err != nil {
			return nil, at(asked.Place, err)
		}
		return []Request{{Request: asked}}, nil
	}
	f := &flattener{Names: n, listed: map[string]bool{}, latest: map[string]string{}}
	f.add(vars.Spec{Cube: asked.Cube, Options: asked.Options}, nil, nil, false)
	if f.isTooLarge() {
		return nil, fmt.Errorf("%s: the target %q %w", n.Config.Targets[asked.Cube].Place, asked.Cube, errTooLarge)
	}
	f.checkReach(asked.Place, asked.Cube, asked.Params, exempt, f.entries)
	siblings := map[*Node]bool{}
	for i, own := range f.entries {
		entry := n.passOn(own, asked.Params, nil)
		entry.Place, entry.Hook, entry.FromRecord, entry.siblings = asked.Place, asked.Hook, asked.FromRecord, siblings
		entry.Drawn = maps.Clone(asked.Drawn)
		maps.DeleteFunc(entry.Drawn, func(key, _ string) bool { return !slices.Contains(n.Catalog[entry.Cube].Keys, key) })
		if asked.Previous != nil {
			entry.Previous = new(*asked.Previous)
			entry.Previous.Params = n.passOn(own, asked.Previous.Params, nil).Params
		}
		f.entries[i] = entry
	}
	return f.entries, errors.Join(f.problems...)
}

// passOn lays a target's parameters over an entry's own. A cube takes only those that it declares. places names the entries that spell them.
func (n Names) passOn(entry Request, params vars.Values, places map[string]string) Request {
	own := entry
	entry.Params, entry.Entries = vars.Values{}, map[string]string{}
	maps.Copy(entry.Params, own.Params)
	maps.Copy(entry.Entries, own.Entries)
	for key, value := range params {
		if cube := n.Catalog[entry.Cube]; cube == nil || slices.Contains(cube.Keys, key) {
			entry.Params[key], entry.Entries[key] = value, places[key]
		}
	}
	return entry
}

// flattener gathers the cubes of a target and of the targets in it. What one
// target repeats is listed again. What two of them share is listed once.
type flattener struct {
	Names
	entries  []Request
	problems []error
	visited  int
	// listed holds the targets so far, with their parameters, and latest the parameters that each cube had last.
	listed map[string]bool
	latest map[string]string
}

// isTooLarge counts the visits too, since targets of empty targets can double.
func (f *flattener) isTooLarge() bool { return len(f.entries) > MaxSteps || f.visited > 10*MaxSteps }

// add lists a target. Its options serve the entries that have no `on` of their own. within names the targets around it.
func (f *flattener) add(asked vars.Spec, places map[string]string, within []string, isRepeat bool) {
	target := f.Config.Targets[asked.Cube]
	if slices.Contains(within, asked.Cube) {
		f.problems = append(f.problems, fmt.Errorf("%s: targets form a cycle: %s → %s\ntake one of them out of the other", target.Place, strings.Join(within, " → "), asked.Cube))
		return
	}
	named := map[string]bool{}
	for i, spec := range target.Specs {
		f.visited++
		if f.isTooLarge() {
			return
		}
		repeats := isRepeat || named[spec.Cube]
		named[spec.Cube] = true
		spec.IfChanged = asked.IfChanged
		if spec.On == nil {
			spec.Options = asked.Options
		}
		place := fmt.Sprintf("%s: entry %d of the target %q", target.Place, i+1, asked.Cube)
		entry := Request{Request: hooks.Request{Spec: spec}, Entries: map[string]string{}}
		for key := range spec.Params {
			entry.Entries[key] = place
		}
		entry = f.passOn(entry, asked.Params, places)
		fingerprint := fmt.Sprint(entry.Params.Fingerprint(), entry.On, entry.Cube)
		switch first := len(f.entries); {
		case !f.Exists(spec.Cube):
			_, err := f.Find(spec.Cube)
			f.problems = append(f.problems, fmt.Errorf("%s: target %q: %w", target.Place, asked.Cube, err))
		case f.IsTarget(spec.Cube) && (repeats || !f.listed[fingerprint]):
			f.add(entry.Spec, entry.Entries, append(within, asked.Cube), repeats)
			f.listed[fingerprint] = true
			f.checkReach(place, spec.Cube, spec.Params, nil, f.entries[first:])
		case !f.IsTarget(spec.Cube) && (repeats || f.latest[spec.Cube] != fingerprint):
			f.entries = append(f.entries, entry)
			f.latest[spec.Cube] = fingerprint
		}
	}
}

// checkReach refuses a target's parameter that reaches none of its cubes because of a typo.
func (f *flattener) checkReach(place, target string, params vars.Values, exempt []plan.Variable, entries []Request) {
	var keys []string
	for i := 0; i < len(entries) && len(params) > 0; i++ {
		keys = append(keys, f.Catalog[entries[i].Cube].Keys...)
	}
	for _, key := range params.Keys() {
		f.problems = append(f.problems, checkSpelling(place, key, target, keys, exempt))
	}
}

// checkSpelling refuses a parameter that nearly spells a declared key, which would keep its default.
func checkSpelling(place, key, receiver string, declared []string, exempt []plan.Variable) error {
	if slices.Contains(declared, key) || hasKey(exempt, key) {
		return nil
	}
	if meant := suggest.Misspelled(key, declared); meant != "" {
		return fmt.Errorf("%s passes %s, which %s does not declare\ndid you mean %q? If not, add %[2]s to the schema", place, key, receiver, meant)
	}
	return nil
}

func hasKey(variables []plan.Variable, key string) bool {
	return slices.ContainsFunc(variables, func(variable plan.Variable) bool { return variable.Key == key })
}

func at(place string, err error) error {
	if place == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}
