package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
)

// checkOneHost refuses hosts that nopy's one input and output cannot be joined to.
func checkOneHost(what string, hosts []host.Host, wayOut string) error {
	const shown = 3
	names := host.Specs(hosts[:min(shown, len(hosts))])
	if len(hosts) > shown {
		names = append(names, "…")
	}
	switch {
	case len(hosts) > 1:
		return fmt.Errorf("%s takes one host, and this run has %d: %s\n%s", what, len(hosts), strings.Join(names, ", "), wayOut)
	case !hosts[0].HasShell():
		return fmt.Errorf("%s needs a login of nopy's own, and only pyinfra reaches %s\nname an SSH host or @local", what, names[0])
	}
	return nil
}

// attachedTasksHaveOneHost leaves a preview alone, since --limit may yet choose the host.
func (p *Planner) attachedTasksHaveOneHost() error {
	if p.Request.Purpose != Deploy {
		return nil
	}
	var cubes []*plan.Cube
	hosts := map[*plan.Cube][]host.Host{}
	for _, step := range p.latest.Plan.Steps {
		if !step.Cube.IsAttached() || step.LeftOut || slices.Contains(hosts[step.Cube], step.Host) {
			continue
		}
		if hosts[step.Cube] == nil {
			cubes = append(cubes, step.Cube)
		}
		hosts[step.Cube] = append(hosts[step.Cube], step.Host)
	}
	var problems []error
	for _, cube := range cubes {
		if problem := checkOneHost("attach", hosts[cube], "choose one with --host or --limit"); problem != nil {
			manifest, err := p.project.Engine.ManifestOf(cube)
			if err != nil {
				return err
			}
			problems = append(problems, manifest.FieldError("attach", problem))
		}
	}
	return errors.Join(problems...)
}
