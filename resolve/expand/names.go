package expand

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/internal/suggest"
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
	InTarget bool
	// Entries names, for each parameter that a target's entry spells, that entry.
	Entries map[string]string
	// Record is set for a step that the user named in the replayed run.
	Record *values.Record

	// siblings holds the steps of the same target's earlier entries, with which the request does not merge.
	siblings *siblings
	// isImplied marks the dependency that a default's reference adds.
	isImplied bool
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

// IsTarget tells the names of targets.
func (n Names) IsTarget(id string) bool {
	_, isTarget := n.Config.Targets[id]
	return isTarget
}

// Exists tells the ids of cubes and targets.
func (n Names) Exists(id string) bool { return n.Catalog[id] != nil || n.IsTarget(id) }

// IsLocalTask reports whether a request is for a task that runs on this machine.
func (n Names) IsLocalTask(request Request) bool {
	cube := n.Catalog[request.Cube]
	return cube != nil && cube.IsLocalTask()
}

// errTooLarge ends the planning, since every host would meet it again.
var errTooLarge = fmt.Errorf("holds more than the limit of %d cubes\nsplit it", MaxSteps)

// Flatten returns the requests for cubes that a request stands for, and an error for each id that is neither a cube nor a target.
// Parameters given to a target reach those of its cubes that declare them. exempt lists keys that are no slips, as the asker has them.
func (n Names) Flatten(asked hooks.Request, exempt []plan.Variable) ([]Request, error) {
	if !n.IsTarget(asked.Cube) {
		if _, err := n.Find(asked.Cube); err != nil {
			return nil, at(asked.Place, err)
		}
		return []Request{{Request: asked}}, nil
	}
	l := &listing{Names: n, listed: map[string]bool{}, latest: map[string]string{}}
	l.add(asked.Cube, nil, asked.Options, nil, false)
	l.checkReach(asked.Place, asked.Cube, asked.Params, exempt, l.entries)
	for i := range l.entries {
		entry := &l.entries[i]
		own := entry.Spec
		keys := n.Catalog[own.Cube].Keys
		n.passOn(entry, asked.Params, "")
		entry.Place, entry.Hook, entry.Kept = asked.Place, asked.Hook, asked.Kept
		entry.Drawn = maps.Clone(asked.Drawn)
		maps.DeleteFunc(entry.Drawn, func(key, _ string) bool { return !slices.Contains(keys, key) })
		if asked.Former != nil {
			former := Request{Request: hooks.Request{Spec: own}}
			n.passOn(&former, asked.Former.Params, "")
			entry.Former = &hooks.Former{Params: former.Params, Drawn: asked.Former.Drawn, ByOtherHost: asked.Former.ByOtherHost}
		}
	}
	return asSiblings(l.entries), errors.Join(l.problems...)
}

// passOn lays the parameters that a cube declares over its entry's own. place names the entry that spells them, if one does.
func (n Names) passOn(entry *Request, params vars.Values, place string) {
	all, places := vars.Values{}, map[string]string{}
	maps.Copy(all, entry.Params)
	maps.Copy(places, entry.Entries)
	for key, value := range params {
		if slices.Contains(n.Catalog[entry.Cube].Keys, key) {
			all[key], places[key] = value, place
		}
	}
	entry.Params, entry.Entries = all, places
}

// listing gathers the cubes of a target and of the targets in it. What one
// target repeats is listed again. What two of them share is listed once.
type listing struct {
	Names
	entries  []Request
	problems []error
	visited  int
	// listed holds the targets so far, with their parameters, and latest the parameters that each cube had last.
	listed map[string]bool
	latest map[string]string
}

// passed is the parameters of an entry that names another target.
type passed struct {
	params vars.Values
	place  string
}

// add lists a target, and reports whether the listing may go on. outer holds the parameters of the targets around it,
// the innermost first, and within their names. options serve the entries that have no `on` of their own.
func (l *listing) add(name string, outer []passed, options vars.Options, within []string, isRepeat bool) bool {
	target := l.Config.Targets[name]
	if slices.Contains(within, name) {
		l.problems = append(l.problems, fmt.Errorf("%s: targets form a cycle: %s → %s\ntake one of them out of the other", target.Place, strings.Join(within, " → "), name))
		return true
	}
	within = append(within, name)
	named := map[string]bool{}
	for i, spec := range target.Specs {
		l.visited++
		if len(l.entries) > MaxSteps || l.visited > 10*MaxSteps { // targets of empty targets can double too
			l.entries = nil
			l.problems = append(l.problems, fmt.Errorf("%s: the target %q %w", l.Config.Targets[within[0]].Place, within[0], errTooLarge))
			return false
		}
		repeats := isRepeat || named[spec.Cube]
		named[spec.Cube] = true
		spec.IfChanged = options.IfChanged
		if spec.On == nil {
			spec.Options = options
		}
		place := fmt.Sprintf("%s: entry %d of the target %q", target.Place, i+1, name)
		if l.IsTarget(spec.Cube) {
			if !l.addTarget(spec, place, outer, within, repeats) {
				return false
			}
		} else if _, err := l.Find(spec.Cube); err != nil {
			l.problems = append(l.problems, fmt.Errorf("%s: target %q: %w", target.Place, name, err))
		} else {
			l.addCube(spec, place, outer, repeats)
		}
	}
	return true
}

func (l *listing) addTarget(spec vars.Spec, place string, outer []passed, within []string, repeats bool) bool {
	use := fmt.Sprint(spec.Cube, spec.Options)
	if len(spec.Params) > 0 {
		outer = append([]passed{{spec.Params, place}}, outer...)
	}
	for _, layer := range outer {
		use += fmt.Sprint(layer.params)
	}
	if l.listed[use] && !repeats {
		return true
	}
	first := len(l.entries)
	if !l.add(spec.Cube, outer, spec.Options, within, repeats) {
		return false
	}
	l.listed[use] = true
	l.checkReach(place, spec.Cube, spec.Params, nil, l.entries[first:])
	return true
}

func (l *listing) addCube(spec vars.Spec, place string, outer []passed, repeats bool) {
	entry := Request{Request: hooks.Request{Spec: spec}, InTarget: true, Entries: map[string]string{}}
	for key := range spec.Params {
		entry.Entries[key] = place
	}
	for _, layer := range outer {
		l.passOn(&entry, layer.params, layer.place)
	}
	fingerprint := fmt.Sprint(entry.Params.Fingerprint(), entry.On)
	if repeats || l.latest[entry.Cube] != fingerprint {
		l.entries = append(l.entries, entry)
		l.latest[entry.Cube] = fingerprint
	}
}

// checkReach refuses a target's parameter that reaches none of its cubes through a slip.
func (l *listing) checkReach(place, target string, params vars.Values, exempt []plan.Variable, entries []Request) {
	var keys []string
	for i := 0; i < len(entries) && len(params) > 0; i++ {
		keys = append(keys, l.Catalog[entries[i].Cube].Keys...)
	}
	for _, key := range params.Keys() {
		l.problems = append(l.problems, checkSpelling(place, key, target, keys, exempt))
	}
}

// checkSpelling refuses a parameter that nearly spells a declared key, which would keep its default.
func checkSpelling(place, key, receiver string, declared []string, exempt []plan.Variable) error {
	if slices.Contains(declared, key) || slices.ContainsFunc(exempt, func(variable plan.Variable) bool { return variable.Key == key }) {
		return nil
	}
	if meant := suggest.Misspelled(key, declared); meant != "" {
		return fmt.Errorf("%s passes %s, which %s does not declare\ndid you mean %q? If not, add %[2]s to the schema", place, key, receiver, meant)
	}
	return nil
}

func at(place string, err error) error {
	if place == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}
