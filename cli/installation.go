package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"nopy/cli/report"
	"nopy/deploy"
	"nopy/model/host"
	"nopy/resolve"
	"nopy/run"
	"nopy/run/pyinfra"
	"nopy/store"
)

// installation is one `nopy install`: it asks for what the flags leave open, and hands the rest to package deploy.
type installation struct {
	*app
	flags     *installCommand
	interview *interview
	project   resolve.Project
	request   resolve.Request
	settings  pyinfra.Settings
	executors *executors
	prepared  *deploy.Deployment
	ended     deploy.Report
	// wait is how long to wait for a lock.
	wait time.Duration
}

// prepare settles what to deploy, where and with which login.
func (d *installation) prepare(opened replay) error {
	if d.project.Config.TaskFile == "" {
		d.warmUp()
	}
	if err := d.findCubes(&d.project); err != nil {
		return err
	}
	if err := placeArguments(d.project, &d.request); err != nil {
		return err
	}
	if slices.ContainsFunc(d.request.Cubes, func(id string) bool { return d.project.Catalog[id] != nil && d.project.Catalog[id].UsesPyinfra() }) {
		d.warmUp()
	}
	if d.request.Removal {
		d.project.Catalog = d.project.Catalog.ForRemoval()
	}
	sessionFile := d.place.Abs(d.flags.SaveSession)
	if d.flags.SaveSession != "" {
		if err := d.checkMaySaveTo(sessionFile); err != nil {
			return err
		}
	}
	d.prepared = deploy.New(d.project, d.history(), d.stateDir())
	d.prepared.Entry, d.prepared.Resumes = opened.entry, opened.resumes
	if something, err := d.chooseCubes(); err != nil || !something {
		return err
	}
	if err := d.flags.fillHosts(d.app, d.project, &d.request); err != nil {
		return err
	}
	err := d.plan(d.request.Hosts == nil && d.project.NeedsHosts(d.request))
	if errors.Is(err, resolve.ErrNeedsHosts) && d.interview.possible() && d.request.Replay == nil {
		err = d.plan(true)
	}
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(d.prepared.Whole.Hosts, needsLogin) {
		d.settings.Auth = host.Auth{}
	}
	d.console.Scope(d.project.Config.Profile, d.prepared.Whole)
	if resumed := d.prepared.Resumes; resumed != nil {
		left := len(d.prepared.Remaining.Steps)
		d.console.Say(fmt.Sprintf("Resuming %s (%s): %s done, %d to run.", resumed.ID, resumed.Session.Name, report.Count(len(d.prepared.Whole.Limited().Steps)-left, "step"), left))
	}
	if d.executors != nil && !d.flags.Check && len(d.prepared.Remaining.Steps) > 0 {
		verb := "Run it"
		if d.request.Removal {
			verb = "Remove these"
		}
		if err := d.flags.obtain(d.interview, d.project.Config, d.prepared.Remaining, d.settings.Auth, verb); err != nil {
			return err
		}
	}
	if d.flags.SaveSession != "" && len(d.prepared.Whole.Steps) > 0 {
		return d.prepared.Session().Save(sessionFile)
	}
	return nil
}

// warmUp has pyinfra's imports overlap the planning.
func (d *installation) warmUp() {
	if d.executors != nil {
		d.executors.warmUp()
	}
}

// chooseCubes reports whether there is something to plan.
func (d *installation) chooseCubes() (something bool, err error) {
	switch {
	case d.prepared.Resumes != nil:
		return d.checkResume(d.prepared.Resumes)
	case d.request.Replay != nil:
		return true, nil
	case d.request.Cubes == nil:
		if d.request.Cubes, err = d.interview.pickCubes(d.project); err != nil {
			return false, err
		}
	}
	return d.request.Cubes != nil, d.project.CheckNames(d.request.Cubes) // before anyone is asked for a host
}

func (d *installation) checkResume(earlier *store.Run) (something bool, err error) {
	if d.flags.Host != nil && len(earlier.Session.OtherHosts)+len(earlier.Session.Stages) > 0 {
		return false, usageErrorf("run %s has steps that `on` placed, so --host cannot change its hosts; --limit resumes some of them", earlier.ID)
	}
	if !earlier.Status().Done() || d.request.Overrides != nil || d.flags.Host != nil {
		return true, nil
	}
	d.console.Say(fmt.Sprintf("Run %s (%s) succeeded, so nothing is left of it.", earlier.ID, earlier.Session.Name))
	if other := d.history().LatestUnfinished(); other != nil {
		d.console.Say(fmt.Sprintf("The latest unfinished run is %s (%s): %s", other.ID, other.Session.Name, report.ResumeCommand(other.ID, other.Session.Removal)))
	}
	return false, nil
}

func (d *installation) plan(pickHosts bool) (err error) {
	if pickHosts {
		if d.request.Hosts, err = d.interview.pickHosts(d.project.Config); err != nil {
			return err
		}
	}
	d.settings = pyinfraSettings(d.project.Config)
	if d.settings.Auth, err = d.flags.auth(d.interview, d.request, pickHosts && slices.ContainsFunc(d.request.Hosts, needsLogin)); err != nil {
		return err
	}
	if d.request.Asker = d.interview.asker(); d.executors != nil {
		d.prepared.Shell = d.executors.shell(d.settings.Auth)
	}
	return d.prepared.Plan(d.ctx, d.request, d.settings.Auth)
}

func needsLogin(target host.Host) bool { return !target.OwnsAuth() }

func (d *installation) deploy() error {
	d.ended = deploy.Report{Plan: d.prepared.Remaining, Check: d.flags.Check}
	if len(d.prepared.Remaining.Steps) == 0 {
		d.console.Say("Nothing to deploy.")
		if d.prepared.Resumes != nil && len(d.flags.Host)+len(d.flags.Limit) > 0 && !d.prepared.Resumes.Status().Done() {
			d.console.Say("The run has unfinished steps on other hosts.")
		}
	} else if err := d.runSteps(); err != nil {
		return err
	}
	if d.flags.ExitCode && d.ctx.Err() == nil {
		d.ended.JudgeDrift()
	}
	if d.flags.JSON {
		d.out.ResultsJSON(d.ended)
	}
	switch {
	case d.ended.Err != nil:
		return errReported
	case d.ended.Drift != nil && *d.ended.Drift:
		return errDrift
	}
	return nil
}

func (d *installation) runSteps() error {
	remaining, conf := d.prepared.Remaining, d.project.Config
	d.console.Differences(remaining)
	executor, err := d.executors.open(d.prepared, d.settings, d.flags.Check)
	if err != nil {
		return err
	}
	if d.console.Debugging {
		for _, step := range remaining.Steps {
			d.console.Debugf("%s", d.out.Command(step, d.settings))
		}
	}
	progress := d.console.Progress(remaining)
	progress.Check, progress.Verbose, progress.Stdout = d.flags.Check, conf.Verbosity > 0 || conf.Debug, d.resultStream()
	if d.flags.JSON {
		progress.Stdout = d.console.Out
	}
	d.ended, err = d.prepared.Run(d.ctx, deploy.Manner{
		Executor: executor, Listener: progress.Show, Check: d.flags.Check, Unrecorded: d.flags.NoSaveHistory, Capped: d.flags.Parallel != nil,
		Lock: d.lock(conf), Wait: d.wait, Members: d.executors.deploys.Members, User: who, Distinctions: progress.Distinctions,
	})
	if err = cmp.Or(err, progress.Close()); err != nil {
		return err
	}
	d.console.Exclusive(func() { d.console.Recap(d.ended, d.place.Dir) })
	if cause := context.Cause(d.ctx); cause != nil && !errors.As(cause, new(run.Interruption)) {
		d.console.Error(cause)
	}
	return nil
}
