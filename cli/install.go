package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"nopy/cli/report"
	"nopy/project/config"
	"nopy/resolve"
	"nopy/run/service"
	"nopy/store"
)

type installCommand struct {
	Words []string `arg:"" optional:"" sep:"none" name:"cube" help:"Cubes, tasks and targets, and values as KEY=value or CUBE.KEY=value. Words after -- are the last task's arguments."`

	Selection
	SaveSession string `short:"s" placeholder:"FILE" help:"Save the run's values, less its secrets, to a session file."`
	PrintOnly   bool   `short:"P" xor:"mode,format" help:"Print a shell script of plain pyinfra and shell commands."`
	NoDeps      bool   `help:"Run only what is named, without its dependencies and hooks."`
	Force       bool   `short:"f" help:"Run the named tasks even if they are up to date. With --resume: go on although a later run has overtaken this one."`
	Jobs        *int   `placeholder:"N" help:"Run up to N local tasks at once; 0 is one for each CPU."`
	Watch       bool   `short:"w" xor:"mode,format" help:"Run local tasks, and again whenever their sources, a task file or a dotenv file change."`
	RunFlags
}

// RunFlags holds the flags that say how steps are run, whether they deploy or remove.
type RunFlags struct {
	Resume        bool `help:"Continue the most recent run, or that of -H ID: run what is unfinished or has changed."`
	UseDefaults   bool `short:"D" help:"Ask for nothing: take values from the defaults, the config and the command line."`
	NoSaveHistory bool `aliases:"no-history" help:"Do not record this run."`

	DryRun   bool `short:"n" xor:"mode" help:"Show the steps, commands and values; contact no host."`
	Check    bool `xor:"mode" help:"Connect and report what would change; change nothing."`
	ExitCode bool `help:"With --check: exit ${exitDrift} if something would change."`
	JSON     bool `short:"j" xor:"format" help:"Print the result as one JSON document."`

	ContinueOnError *bool  `short:"c" negatable:"" help:"After a failure, run all that does not depend on it."`
	Wait            string `placeholder:"DURATION" help:"Wait this long for a lock that another run holds."`
	Quiet           bool   `short:"q" xor:"noise" help:"Print only what tasks print, warnings, failures and the summary."`
	Verbose         int    `short:"v" type:"counter" xor:"noise" help:"Show pyinfra's own output, and why a task runs; up to -vvv."`

	ExecutionFlags
	ConfirmFlags
	LoginFlags
}

// ExecutionFlags holds the flags that say how many hosts are busy, and for how long.
type ExecutionFlags struct {
	Parallel *int   `placeholder:"N" help:"Work on up to N hosts at once. It also caps the parallel of each stage."`
	Timeout  string `placeholder:"DURATION" help:"Fail a step that takes longer, such as 90s or 10m."`
}

func (installCommand) Help() string {
	return `With nothing named, nopy runs the task default if there is one. On a terminal it asks for a cube or a host that is missing.

In the config, a group's hostsFrom takes its hosts from a JSON file or command, and the source "*" under secretSources does so for secrets.

Examples:

    nopy install apt:install PACKAGES=htop --host web-01
    nopy test -- -run Cart
    nopy --watch dev
    nopy install base --host web --parallel 8 -D
    nopy shop --only 'db:*'
    nopy install base --host web --check --exit-code
    nopy install base --host web-01 -P | sh
    nopy install --resume`
}

func (c *installCommand) run(a *app) error {
	request, err := a.splitWords(c.Words)
	if err != nil {
		return err
	}
	return c.execute(a, request)
}

func (c *installCommand) execute(a *app, request resolve.Request) error {
	switch {
	case c.Resume && c.LoadSession != "":
		return usageErrorf("--resume continues a run from the history, and a session file holds no outcomes")
	case c.Resume && c.Watch:
		return usageErrorf("--resume continues a deploy, and --watch runs only tasks on this machine")
	case c.ExitCode && !c.Check:
		return usageErrorf("--exit-code needs --check")
	}
	a.console.Quiet = c.Quiet
	request.Force = c.Force && !c.Resume
	request.NoDeps = c.NoDeps
	for selection := c.Selection; ; {
		attempt := request
		opened, err := selection.open(a, &attempt, c.Resume)
		if err != nil {
			return err
		}
		err = c.install(a, attempt, opened)
		if !errors.Is(err, store.ErrResumed) {
			return err
		}
		// That resume may have had other values, so all starts again from where it stopped.
		a.console.Say(fmt.Sprintf("Run %s has been resumed meanwhile.", opened.resumes.ID))
		selection.History = opened.resumes.ID
	}
}

func (c *installCommand) install(a *app, request resolve.Request, opened replay) error {
	if c.Watch {
		return c.watch(a, request, opened)
	}
	d, err := c.installation(a, request)
	defer d.close()
	if err != nil {
		return err
	}
	if err := d.prepare(opened); err != nil {
		return err
	}
	defer d.sayHowToRepeat()
	if d.executors != nil {
		return d.deploy()
	}
	return d.print()
}

// installation reads the configuration. Close the result, which it returns with an error too.
func (c *installCommand) installation(a *app, request resolve.Request) (d *installation, err error) {
	d = &installation{app: a, flags: c, request: request, interview: &interview{app: a, unattended: c.UseDefaults, forms: map[string]int{}}}
	d.lines = &report.Services{Console: a.console}
	d.services = service.New(d.lines)
	if d.project, err = a.configure(); err != nil {
		return d, err
	}
	if c.NoSaveHistory {
		d.project.Engine.MakeCacheReadOnly()
	}
	if d.wait, err = c.override(d.project.Config); err != nil {
		return d, err
	}
	if !c.DryRun && !c.PrintOnly {
		d.executors = a.executors(d.project, c.JSON)
	}
	return d, nil
}

// override lays the flags over their defaults in the config, and returns how long to wait for a lock.
func (c *installCommand) override(conf *config.Config) (wait time.Duration, err error) {
	conf.ContinueOnError = *cmp.Or(c.ContinueOnError, &conf.ContinueOnError)
	conf.Verbosity = min(3, max(conf.Verbosity, c.Verbose))
	conf.Jobs = cmp.Or(*cmp.Or(c.Jobs, &conf.Jobs), runtime.NumCPU())
	if conf.Jobs < 0 {
		return 0, usageErrorf("--jobs cannot be negative")
	}
	if wait, err = config.ParseTimeout(cmp.Or(c.Wait, "0")); err != nil {
		return 0, usageErrorf("--wait %w", err)
	}
	return wait, c.ExecutionFlags.override(conf)
}

func (f ExecutionFlags) override(conf *config.Config) (err error) {
	conf.Parallel = *cmp.Or(f.Parallel, &conf.Parallel)
	if conf.Parallel < 1 {
		return usageErrorf("--parallel must be at least 1")
	}
	if f.Timeout != "" {
		if conf.Timeout, err = config.ParseTimeout(f.Timeout); err != nil {
			return usageErrorf("--timeout %w", err)
		}
	}
	return nil
}
