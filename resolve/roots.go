package resolve

import (
	"errors"
	"fmt"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/hooks"
)

// commandLine returns the named roots, cut at each target with stages.
func (p Project) commandLine(request Request) (segments []expand.Segment, _ error) {
	roots, err := p.namedRoots(request)
	p.preload(roots)
	start := 0
	for i, root := range roots {
		if i+1 == len(roots) || p.names().HasStages(root.Requests) || p.names().HasStages(roots[i+1].Requests) {
			segments, start = append(segments, expand.Given(roots[start:i+1])), i+1
		}
	}
	return segments, err
}

func (p Project) checkTargetNames() error {
	var problems []error
	for _, name := range p.Config.TargetNames() {
		if cube := p.Catalog[name]; cube != nil {
			problems = append(problems, fmt.Errorf("%s: the target %q has the id of the cube in %s\nrename the target", p.Config.Targets[name].Place, name, cube.Dir))
		}
	}
	return errors.Join(problems...)
}

// namedRoots returns the names on the command line, each target with its entries.
func (p Project) namedRoots(request Request) ([]expand.Root, error) {
	roots, problems := make([]expand.Root, len(request.Cubes)), make([]error, len(request.Cubes))
	for i, id := range request.Cubes {
		asked := hooks.Request{Spec: vars.Spec{Cube: id}}
		if target, isTarget := p.Config.Targets[id]; isTarget {
			roots[i].Target = id
			asked.Place = fmt.Sprintf("%s: target %q", target.Place, id)
		}
		if request.Arguments != nil && i == len(request.Cubes)-1 {
			asked.Params = vars.Values{plan.ArgumentsKey: vars.Texts(request.Arguments)}
			asked.Place = "the command line"
		}
		roots[i].Requests, problems[i] = p.names().Flatten(asked, nil)
		if request.Removal {
			slices.Reverse(roots[i].Requests)
		}
	}
	if request.Removal {
		slices.Reverse(roots)
	}
	return roots, errors.Join(problems...)
}

// preload gets the first manifests ready in the background.
func (p Project) preload(roots []expand.Root) {
	var paths []string
	for _, root := range roots {
		for _, request := range root.Requests[:min(len(root.Requests), expand.ManifestsAtOnce-len(paths))] {
			if path := p.manifestPath(request.Cube); path != "" {
				paths = append(paths, path)
			}
		}
	}
	p.Engine.Preload(paths, p.manifestPath)
}

// manifestPath is "" for anything but a cube with a file of its own.
func (p Project) manifestPath(id string) string {
	if cube := p.Catalog[id]; cube != nil && !cube.InTaskFile() {
		return cube.ManifestPath()
	}
	return ""
}
