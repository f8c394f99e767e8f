package resolve

import (
	"errors"
	"fmt"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// ErrNeedsHosts says that a task has asked for a cube, and that the request has no host to put it on.
var ErrNeedsHosts = errors.New("no host is named, and nopy never guesses one\npass --host HOST, or --host @local for this machine")

// mayPlace reports whether a cube can run where it is asked for, and notes a use of the run's hosts.
func (g *graph) mayPlace(by demand, wanted *draft) bool {
	cube := wanted.cube
	switch runsCommands := !cube.OnlyGathers() || wanted.manifest.Outputs != nil; {
	case cube.IsLocalTask() && runsCommands && wanted.On != nil && g.host.Name != host.Local:
		g.report(fmt.Errorf("%s: on sends the task %s to %s, but it runs on this machine\ntake on away, or give the task remote: true", wanted.passedBy, cube.ID, strings.Join(wanted.On, ", ")))
	case cube.IsLocalTask() || g.NoDeps && by.from != nil:
		return true
	case g.host == host.None:
		g.halt(fmt.Errorf("%s runs on a host, but %w", cube.ID, ErrNeedsHosts))
	case cube.Task != nil && cube.Task.Deploy != "" && cube.Task.Unless != "" && !g.host.HasShell() && g.host.Spec != "":
		g.report(fmt.Errorf("task %s: nopy cannot run unless on %s\nname its hosts one by one, or decide in the deploy script", cube.ID, g.host.Spec))
	default:
		g.usesRunHosts = g.usesRunHosts || g.placed == 0
		return true
	}
	return false
}

// settleTask finds a task's patterns, and refuses the values that no environment variable can hold.
func (h *hostState) settleTask(d *draft) (err error) {
	step := &plan.Step{Cube: d.cube, Variables: d.variables}
	if d.cube.UsesPyinfra() || d.cube.OnlyGathers() {
		return nil
	}
	for _, variable := range step.Exported() {
		if text := variable.Text(); len(variable.Key)+len(text) >= plan.LongestArgument || strings.ContainsRune(text, 0) {
			h.reject(d, variable, fmt.Sprintf("an environment variable holds less than %d KiB, and no zero byte", (plan.LongestArgument+1)>>10))
		}
	}
	values := vars.Values{}
	for _, variable := range d.variables {
		if !variable.Blank {
			values[variable.Key] = variable.Value
		}
	}
	d.files, err = d.manifest.Files(values)
	return err
}

// changersOf returns the steps whose changes count as those of a step. A task that only gathers others has none of its own.
func changersOf(step *plan.Step) []*plan.Step {
	if !step.Cube.OnlyGathers() {
		return []*plan.Step{step}
	}
	return append(step.Prerequisites(func(needed *plan.Step) bool { return needed.Cube.OnlyGathers() }), step)
}

// markNamed applies --force and --no-deps, which tell the named steps from the others.
func (r *resolver) markNamed(result *plan.Plan) {
	named := map[*plan.Step]bool{}
	for _, root := range result.Roots {
		if named[root.Step] = true; r.Force {
			force(root.Step)
		}
	}
	for _, step := range result.Steps {
		step.LeftOut = step.LeftOut || r.NoDeps && !named[step]
	}
}

// force reaches through a task that only gathers others, since it has nothing of its own to run.
func force(step *plan.Step) {
	step.Forced = true
	for _, link := range step.Links {
		if step.Cube.OnlyGathers() && link.Kind == plan.Dependency && !link.Step.Forced {
			force(link.Step)
		}
	}
}
