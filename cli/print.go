package cli

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"nopy/cli/report"
	"nopy/model/plan"
)

// print shows the plan in the place of running it.
func (d *installation) print() error {
	switch remaining := d.prepared.Remaining; {
	case d.flags.PrintOnly:
		if i := slices.IndexFunc(remaining.Steps, func(step *plan.Step) bool { return step.Cube.IsService() }); i >= 0 {
			return fmt.Errorf("%s is a service, which a printed script could not wait for or stop\nrun it with nopy, or leave it out with --no-deps", remaining.Steps[i].Cube.ID)
		}
		options, err := d.scriptOptions()
		if err != nil {
			return err
		}
		d.console.Differences(remaining)
		return d.out.Script(remaining, options)
	case d.flags.JSON:
		d.out.DryRunJSON(remaining, d.settings)
	default:
		d.out.DryRun(remaining, d.settings)
	}
	return nil
}

func (d *installation) scriptOptions() (options report.ScriptOptions, err error) {
	conf, machine := d.project.Config, d.machine(d.project)
	options = report.ScriptOptions{Settings: d.settings, ContinueOnError: conf.ContinueOnError, Images: d.prepared.Images(), Environment: d.folderVariables(conf)}
	for _, key := range slices.Sorted(maps.Keys(conf.SecretSources)) {
		options.SecretVariables = append(options.SecretVariables, conf.SecretSources[key].Env)
	}
	if !slices.ContainsFunc(d.prepared.Remaining.Steps, report.NeedsPyinfra) {
		return options, nil
	}
	about := d.prepared.ProjectEnvironment()
	for _, name := range slices.Sorted(maps.Keys(about)) {
		options.Environment = append(options.Environment, name+"="+about[name])
	}
	options.PythonPath = d.withKit(options.PythonPath)
	if pinned := machine.Pinned(); pinned != nil {
		options.PyinfraDir = filepath.Dir(pinned.Executable)
		_, passedOver := machine.OnPath(d.ctx)
		options.PinnedFirst = len(machine.Requirements) > 0 || passedOver != ""
	} else if len(machine.Requirements) > 0 {
		return options, errors.New("the project's pyinfra.requirements are not installed yet\nrun `nopy doctor --install` first")
	}
	options.TaskScript = machine.TaskScript
	return options, nil
}
