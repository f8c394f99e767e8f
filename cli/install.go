package cli

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"nopy/cli/report"
	"nopy/project/config"
	"nopy/resolve"
)

type installCommand struct {
	Words []string `arg:"" optional:"" sep:"none" name:"cube" help:"Cubes and targets to deploy, and values as KEY=value or CUBE.KEY=value."`

	Selection
	SaveSession string `short:"s" placeholder:"FILE" help:"Save the run's values, less its secrets, to a session file."`
	PrintOnly   bool   `short:"P" xor:"mode,format" help:"Print a shell script of plain pyinfra commands."`
	Manner
}

// Manner holds the flags that say how steps are run, whether they deploy or remove.
type Manner struct {
	Resume        bool `help:"Continue the most recent run, or that of -H ID: run what is unfinished or has changed."`
	UseDefaults   bool `short:"D" help:"Ask for nothing: take values from the defaults, the config and the command line."`
	NoSaveHistory bool `aliases:"no-history" help:"Do not record this run."`

	DryRun bool `short:"n" xor:"mode" help:"Show the steps, commands and values; contact no host."`
	Check  bool `xor:"mode" help:"Connect and report what would change; change nothing."`
	JSON   bool `short:"j" xor:"format" help:"Print the result as one JSON document."`

	ContinueOnError *bool  `short:"c" negatable:"" help:"After a failure, run all that does not depend on it."`
	Parallel        *int   `placeholder:"N" help:"Deploy to up to N hosts at once. It also caps the parallel of each stage."`
	Timeout         string `placeholder:"DURATION" help:"Fail a step that takes longer, such as 90s or 10m."`
	Verbose         int    `short:"v" type:"counter" help:"Have pyinfra say more; up to -vvv."`

	Login
}

func (installCommand) Help() string {
	return `With no cube or no host, and a terminal, nopy asks.

Examples:

    nopy install apt:install PACKAGES=htop --host web-01
    nopy install base --host web --parallel 8 -D
    nopy install base --host web --check
    nopy install base --host web-01 -P | sh
    nopy install --resume`
}

func (c *installCommand) run(a *app) error {
	request, err := splitWords(c.Words)
	if err != nil {
		return err
	}
	return c.carryOut(a, request)
}

func (c *installCommand) carryOut(a *app, request resolve.Request) error {
	if c.Resume && c.LoadSession != "" {
		return usageErrorf("--resume continues a run from the history, and a session file holds no outcomes")
	}
	opened, err := c.open(a, &request, c.Resume)
	if err != nil {
		return err
	}
	project, err := a.configure()
	if err != nil {
		return err
	}
	if err := c.overrideConfig(project.Config); err != nil {
		return err
	}
	d := &installation{app: a, flags: c, project: project, request: request, interview: &interview{app: a, unattended: c.UseDefaults}}
	if !c.DryRun && !c.PrintOnly {
		d.executors = a.warmUp(project) // pyinfra's imports overlap the planning
		defer d.executors.close()
	}
	if err := d.prepare(opened); err != nil {
		return err
	}
	defer d.sayHowToRepeat()

	remaining := d.prepared.Remaining
	switch {
	case c.DryRun && c.JSON:
		a.out.DryRunJSON(remaining, d.settings)
	case c.DryRun:
		a.out.DryRun(remaining, d.settings)
	case c.PrintOnly:
		options := report.ScriptOptions{Settings: d.settings, ContinueOnError: project.Config.ContinueOnError, Images: d.prepared.Images()}
		for _, key := range slices.Sorted(maps.Keys(project.Config.SecretSources)) {
			options.SecretVariables = append(options.SecretVariables, project.Config.SecretSources[key].Env)
		}
		options.Environment = a.folderVariables(project.Config)
		options.HasRequirements = len(project.Config.Pyinfra.Requirements) > 0
		if pinned := a.machine(project).Pinned(); pinned != nil {
			options.PyinfraDir = filepath.Dir(pinned.Executable)
		} else if options.HasRequirements {
			return errors.New("the project's pyinfra.requirements are not installed yet\nrun `nopy doctor --install` first")
		}
		a.console.Differences(remaining)
		return a.out.Script(remaining, options)
	default:
		return d.deploy()
	}
	return nil
}

// overrideConfig lays the flags over their defaults in the config.
func (c *installCommand) overrideConfig(conf *config.Config) (err error) {
	conf.ContinueOnError = *cmp.Or(c.ContinueOnError, &conf.ContinueOnError)
	conf.Verbosity = min(3, max(conf.Verbosity, c.Verbose))
	if conf.Parallel = *cmp.Or(c.Parallel, &conf.Parallel); conf.Parallel < 1 {
		return usageErrorf("--parallel must be at least 1")
	}
	if c.Timeout != "" {
		if conf.Timeout, err = config.ParseTimeout(c.Timeout); err != nil {
			return usageErrorf("--timeout %w", err)
		}
	}
	return nil
}
