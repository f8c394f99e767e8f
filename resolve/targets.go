package resolve

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/model/vars"
)

func (r *resolver) checkTargets() {
	for _, name := range r.Config.TargetNames() {
		if cube := r.Catalog[name]; cube != nil {
			r.report(fmt.Errorf("%s: the target %q has the id of the cube in %s\nrename the target", r.Config.Targets[name].Place, name, cube.Dir))
		}
	}
}

// CheckNames reports each name that is neither a cube nor a target.
func (p Project) CheckNames(names []string) error {
	var problems []error
	for _, name := range names {
		if _, isTarget := p.Config.Targets[name]; !isTarget {
			_, err := p.Find(name)
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// flatten returns the cubes that a request stands for, and reports an id that is neither a cube nor a target.
// Parameters given to a target reach those of its cubes that declare them.
func (r *resolver) flatten(asked request) []request {
	if _, isTarget := r.Config.Targets[asked.Cube]; !isTarget {
		if _, err := r.Find(asked.Cube); err != nil {
			r.report(at(asked.passedBy, err))
			return nil
		}
		return []request{asked}
	}
	listing := &targetListing{resolver: r, listed: map[string]bool{}, latest: map[string]string{}}
	listing.add(asked.Cube, nil, asked.Options, nil, false)
	entries := make([]request, len(listing.specs))
	for i, spec := range listing.specs {
		entries[i] = asked
		entries[i].Spec, entries[i].inTarget = r.passOn(asked.Params, spec), true
		if asked.recordedParams != nil {
			entries[i].recordedParams = r.passOn(asked.recordedParams, spec).Params
		}
		entries[i].drawn = maps.Clone(asked.drawn)
		maps.DeleteFunc(entries[i].drawn, func(key, _ string) bool { return !slices.Contains(r.Catalog[spec.Cube].Keys, key) })
	}
	return entries
}

func (r *resolver) passOn(params vars.Values, entry vars.Spec) vars.Spec {
	all := vars.Values{}
	maps.Copy(all, entry.Params)
	for key, value := range params {
		if slices.Contains(r.Catalog[entry.Cube].Keys, key) {
			all[key] = value
		}
	}
	return vars.Spec{Cube: entry.Cube, Params: all, Options: entry.Options}
}

// targetListing gathers the cubes of a target and of the targets in it. What one
// target repeats is listed again. What two of them share is listed once.
type targetListing struct {
	*resolver
	specs   []vars.Spec
	visited int
	// listed holds the targets so far, with their parameters, and latest the parameters that each cube had last.
	listed map[string]bool
	latest map[string]string
}

// add lists a target. outer holds the parameters of the targets around it, the innermost first, and within their names.
// options serve the entries that have no `on` of their own.
func (l *targetListing) add(name string, outer []vars.Values, options vars.Options, within []string, isRepeat bool) {
	target := l.Config.Targets[name]
	if within = append(within, name); slices.Contains(within[:len(within)-1], name) {
		l.report(fmt.Errorf("%s: targets form a cycle: %s\ntake one of them out of the other", target.Place, strings.Join(within, " → ")))
		return
	}
	named := map[string]bool{}
	for _, entry := range target.Specs {
		repeats := isRepeat || named[entry.Cube]
		if named[entry.Cube], entry.IfChanged = true, options.IfChanged; entry.On == nil {
			entry.Options = options
		}
		if l.visited++; len(l.specs) > maxSteps || l.visited > 100*maxSteps { // targets of empty targets can double too
			l.report(fmt.Errorf("%s: the target %q holds more than the limit of %d cubes\nsplit it", l.Config.Targets[within[0]].Place, within[0], maxSteps))
			l.halted = true
		}
		if l.halted {
			l.specs = nil
			return
		}
		if _, isTarget := l.Config.Targets[entry.Cube]; isTarget {
			params := append([]vars.Values{entry.Params}, outer...)
			use := fmt.Sprint(entry.Cube, entry.Options, slices.DeleteFunc(slices.Clone(params), func(values vars.Values) bool { return len(values) == 0 }))
			if repeats || !l.listed[use] {
				l.add(entry.Cube, params, entry.Options, within, repeats)
				l.listed[use] = true
			}
		} else if _, err := l.Find(entry.Cube); err != nil {
			l.report(at(fmt.Sprintf("%s: target %q", target.Place, name), err))
		} else {
			l.addCube(entry, outer, repeats)
		}
	}
}

func (l *targetListing) addCube(entry vars.Spec, outer []vars.Values, repeats bool) {
	for _, params := range outer {
		entry = l.passOn(params, entry)
	}
	if fingerprint := fmt.Sprint(entry.Params.Fingerprint(), entry.On); repeats || l.latest[entry.Cube] != fingerprint {
		l.specs, l.latest[entry.Cube] = append(l.specs, entry), fingerprint
	}
}

func at(place string, err error) error {
	if place == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}
