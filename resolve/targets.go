package resolve

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/model/vars"
	"nopy/store"
)

// root is a cube that is settled on its own, not on another cube's request.
type root struct {
	vars.Spec
	target string
	record *store.Record
}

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

func (r *resolver) rootsOf(id string) []root {
	var roots []root
	for _, spec := range r.flatten(vars.Spec{Cube: id}, "", nil) {
		named := root{Spec: spec}
		if spec.Cube != id {
			named.target = id
		}
		roots = append(roots, named)
	}
	return roots
}

// flatten replaces a target by its cubes, and reports an id that is neither.
// Parameters given to a target reach those of its cubes that declare them.
func (r *resolver) flatten(spec vars.Spec, place string, within []string) []vars.Spec {
	target, isTarget := r.Config.Targets[spec.Cube]
	if r.halted {
		return nil
	}
	if !isTarget {
		if _, err := r.Find(spec.Cube); err != nil {
			r.report(at(place, err))
			return nil
		}
		return []vars.Spec{spec}
	}
	if within = append(within, spec.Cube); slices.Contains(within[:len(within)-1], spec.Cube) {
		r.report(fmt.Errorf("%s: targets form a cycle: %s\ntake one of them out of the other", target.Place, strings.Join(within, " → ")))
		return nil
	}
	var specs []vars.Spec
	for _, member := range target.Specs {
		for _, inner := range r.flatten(member, fmt.Sprintf("%s: target %q", target.Place, spec.Cube), within) {
			params := vars.Values{}
			maps.Copy(params, inner.Params)
			for key, value := range spec.Params {
				if slices.Contains(r.Catalog[inner.Cube].Keys, key) {
					params[key] = value
				}
			}
			specs = append(specs, vars.Spec{Cube: inner.Cube, Params: params})
		}
		if len(specs) > maxSteps {
			r.halted = true
			r.report(fmt.Errorf("%s: the target %q holds more than the limit of %d cubes\nsplit it", target.Place, spec.Cube, maxSteps))
			return nil
		}
	}
	return specs
}

func at(place string, err error) error {
	if place == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}
