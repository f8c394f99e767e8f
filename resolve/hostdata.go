package resolve

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
)

// takesData reports whether pyinfra may have data of its own for a cube on this host, which planning cannot see.
func (h *hostState) takesData(cube *plan.Cube) bool {
	if !cube.UsesPyinfra() {
		return cube.Task.Remote && h.host.IsMany()
	}
	return h.host.IsMany() || h.hasGroupData(h.Config.Pyinfra.Dir) || h.hasGroupData(cube.Dir)
}

func (r *resolver) hasGroupData(dir string) bool {
	found, known := r.groupData[dir]
	if !known {
		_, err := os.Stat(filepath.Join(dir, "group_data"))
		found, r.groupData[dir] = err == nil, err == nil
	}
	return found
}

// leaveToHostData marks the variables that a host's data may set, and returns the missing keys that it may not.
func (d *draft) leaveToHostData(missing []string) (stillMissing []string) {
	for i := range d.manifest.Fields {
		variable := &d.variables[i]
		variable.Open = len(variable.Assignments) == 0 || variable.Origin() == vars.FromDefault ||
			variable.Origin() == vars.FromSession && slices.Contains(d.record.Defaults, variable.Key)
		variable.Expected = slices.Contains(missing, variable.Key) && d.mayExpect(variable.Key)
	}
	for _, variable := range d.variables {
		if slices.Contains(missing, variable.Key) && !variable.Expected {
			stillMissing = append(stillMissing, variable.Key)
		}
	}
	return stillMissing
}

// mayExpect reports whether a key with no value may come from a host's data. One that the recorded run had from elsewhere may not.
func (d *draft) mayExpect(key string) bool {
	wasSupplied := d.record != nil && slices.Contains(d.record.Withheld, key) && !slices.Contains(d.record.Defaults, key)
	return d.takesData && !d.wasTyped(key) && !wasSupplied
}

// openKeys tells apart two requests with equal values, of which a host's data would change only one.
func (s *settled) openKeys() (keys []string) {
	for _, variable := range s.variables {
		if s.takesData && variable.Open {
			keys = append(keys, variable.Key)
		}
	}
	return keys
}

// noteConsulted keeps the open keys that the hooks have read, and refuses those that have no value to go by.
func (p *phaseRun) noteConsulted(read []string) error {
	for _, variable := range p.step.variables {
		if !p.step.takesData || !variable.Open || !slices.Contains(read, variable.Key) && !p.manifest.TransformsWhole() {
			continue
		}
		if variable.Expected && !p.step.lenient {
			return fmt.Errorf("cube %s: no value for %s, which its hooks or dependencies read\nplanning cannot see an inventory's data, so pass %[2]s=value or set it in the config", p.step.cube.ID, variable.Key)
		}
		p.consulted = append(p.consulted, variable.Key)
	}
	return nil
}

// WithHostData returns a step as it is for one of pyinfra's hosts, whose data takes the place of defaults. It is safe for concurrent use.
func (p *Planner) WithHostData(ctx context.Context, step *plan.Step, name string, data vars.Values) (*plan.Step, error) {
	for _, variable := range step.Variables {
		if variable.Expected && data[variable.Key] == "" {
			return nil, fmt.Errorf("cube %s: no value for %s on %s\nset it in the inventory or in group_data, or give it to nopy", step.Cube.ID, variable.Key, name)
		}
	}
	for _, asker := range step.Askers {
		consulted := maps.Clone(data)
		maps.DeleteFunc(consulted, func(key string, _ vars.Value) bool { return !slices.Contains(asker.Consulted, key) })
		if _, err := p.overDefaults(ctx, asker, name, consulted); err != nil {
			return nil, err
		}
	}
	return p.overDefaults(ctx, step, name, data)
}

// overDefaults refuses data that changes a value on which the plan rests.
func (p *Planner) overDefaults(ctx context.Context, step *plan.Step, name string, data vars.Values) (*plan.Step, error) {
	completed, err := p.complete(ctx, step, func(d *draft, index int) (vars.Assignment, bool) {
		value := data[d.variables[index].Key]
		return vars.Assignment{Value: value, Origin: vars.FromHost, Place: "pyinfra's data for " + name}, value != "" && d.variables[index].Open
	})
	if err != nil {
		return nil, err
	}
	for _, planned := range step.Variables {
		readByOutput := step.Host.HasShell() && step.OutputsName(planned.Key)
		if planned.Open && data[planned.Key] != "" && (slices.Contains(step.Consulted, planned.Key) || readByOutput) && !completed.Variable(planned.Key).Value.Equal(planned.Value) {
			return nil, fmt.Errorf("cube %s: pyinfra's data for %s sets %s, but the manifest's hooks, dependencies or outputs read that key and cannot see that data\n"+
				"pass %[3]s=value, or set it in the config", step.Cube.ID, name, planned.Key)
		}
	}
	return completed, nil
}

// warnAhead has the steps that run before one check its consulted keys too, so that none deploys a value made from a wrong default.
func warnAhead(asker, step *plan.Step) {
	for _, link := range step.Links {
		if earlier := link.Step; (link.Kind == plan.Before || link.Kind == plan.Dependency) && earlier.Host == asker.Host && !slices.Contains(earlier.Askers, asker) {
			earlier.Askers = append(earlier.Askers, asker)
			warnAhead(asker, earlier)
		}
	}
}
