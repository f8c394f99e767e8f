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
	"nopy/project/config"
	"nopy/resolve"
	"nopy/run"
	"nopy/run/pyinfra"
	"nopy/run/service"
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
	// services show their text through lines.
	services *service.Supervisor
	lines    *report.Services
	// watcher is set in a watch, whose services outlive the run.
	watcher run.Listener
}

func (d *installation) close() {
	if d.executors != nil {
		d.executors.close()
	}
}

// prepare settles what to deploy, where and with which login.
func (d *installation) prepare(opened replay) error {
	if d.project.Config.TaskFile == "" {
		d.warmUp()
	}
	if d.request.Cubes == nil && d.request.Replay == nil && d.hasDefaultTask(d.project) {
		d.request.Cubes = []string{defaultTask}
	}
	if err := d.findCubesFor(&d.project, d.request); err != nil {
		return err
	}
	if err := d.readNames(d.project, &d.request); err != nil {
		return err
	}
	if d.request.Replay != nil && !d.flags.Force {
		if err := d.checkNamesOfReplay(d.project, d.request.Replay); err != nil {
			return err
		}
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
	d.prepared.Forced, d.prepared.Services = d.flags.Force, d.services
	if something, err := d.chooseCubes(); err != nil || !something {
		return err
	}
	if err := d.flags.fillHosts(d.app, d.project, &d.request); err != nil {
		return err
	}
	if err := d.limitResumeToHosts(); err != nil {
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
	if err := d.prepareAttaching(); err != nil {
		return err
	}
	d.console.Scope(d.project.Config.Profile, d.prepared.Whole)
	if err := d.announce(); err != nil {
		return err
	}
	if d.flags.SaveSession != "" && len(d.prepared.Whole.Steps) > 0 {
		return d.prepared.Session().Save(sessionFile)
	}
	return nil
}

// announce says what is left of a resumed run, and has a person agree to the steps where that is wanted.
func (d *installation) announce() error {
	if resumed := d.prepared.Resumes; resumed != nil {
		left := len(d.prepared.Remaining.Steps)
		d.console.Note(fmt.Sprintf("Resuming %s (%s): %s done, %d to run.", resumed.ID, resumed.Session.Name, report.Count(len(d.prepared.Whole.Limited().Steps)-left, "step"), left))
	}
	if d.executors == nil || d.flags.Check || len(d.prepared.Remaining.Steps) == 0 {
		return nil
	}
	verb := "Run it"
	if d.request.Removal {
		verb = "Remove these"
	}
	return d.flags.confirm(d.interview, d.project.Config, d.prepared.Remaining, d.settings.Auth, verb)
}

// limitResumeToHosts reads a --host that names some of the resumed run's hosts as --limit, so that the others stay the run's.
func (d *installation) limitResumeToHosts() (err error) {
	if d.prepared.Resumes == nil || d.flags.Host == nil {
		return nil
	}
	all := d.prepared.Resumes.Session.Hosts
	var named []string
	for _, target := range d.request.Hosts {
		if !slices.Contains(all, target.Spec) {
			return nil
		}
		named = append(named, target.Spec)
	}
	if d.request.Limit != nil {
		if len(named) == len(all) && len(d.prepared.Resumes.Session.Within) > 0 {
			return nil // the command of a run on part of an inventory, with --resume added
		}
		selector := &config.Selector{Config: d.project.Config, Run: named, Narrows: true}
		chosen, err := selector.Select(d.request.Limit)
		if err != nil {
			return fmt.Errorf("--limit: %w", err)
		}
		kept := host.NewSet(chosen)
		named = slices.DeleteFunc(named, func(spec string) bool { return !kept.Covers(spec) })
		if len(named) == 0 {
			return usageErrorf("--limit matches none of the hosts that --host names")
		}
	}
	d.request.Limit = named
	d.prepared.SkipsLocalHost = !slices.Contains(named, host.Local)
	d.request.Hosts, err = d.parseHosts(all)
	return err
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
	if !earlier.IsOver() || d.request.Overrides != nil || d.flags.Host != nil {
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
	d.request.Prompter = d.interview.prompter()
	if d.executors != nil {
		d.prepared.Shell = d.executors.shell(d.settings.Auth)
	}
	return d.prepared.Plan(d.ctx, d.request, d.settings.Auth)
}

func needsLogin(target host.Host) bool { return !target.OwnsAuth() }

// claim takes the lock, and returns the executor for the steps that are then left.
func (d *installation) claim() (executor run.Executor, err error) {
	for len(d.prepared.Remaining.Steps) > 0 {
		executor, err = d.executors.open(d.prepared, d.settings, d.flags.Check)
		if err != nil {
			return nil, err
		}
		locking := deploy.Locking{Wait: d.wait, Members: d.executors.deploys.Members}
		if !d.flags.Check {
			locking.Lock = d.lock(d.project.Config)
		}
		settled, err := d.prepared.Claim(d.ctx, locking)
		if err != nil || settled {
			return executor, err
		}
		if err := d.announce(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (d *installation) deploy() error {
	executor, err := d.claim()
	if err != nil {
		return err
	}
	d.ended = deploy.Report{Plan: d.prepared.Remaining, Check: d.flags.Check}
	if len(d.prepared.Remaining.Steps) == 0 {
		d.console.Say("Nothing to deploy.")
		if d.prepared.Resumes != nil && !d.prepared.Resumes.IsOver() {
			d.sayWhatIsLeftOut()
		}
	} else if err := d.runSteps(executor); err != nil {
		return err
	}
	if d.flags.ExitCode && d.ctx.Err() == nil {
		d.ended.JudgeDrift()
	}
	if d.flags.JSON {
		d.out.ResultsJSON(d.ended)
	}
	if d.ended.Err == nil && d.ended.Drift != nil && *d.ended.Drift {
		return errDrift
	}
	return d.exitError(d.ended, d.checkMaskedTaskOutput())
}

// sayWhatIsLeftOut explains why a resume that has nothing to do leaves its run unfinished.
func (d *installation) sayWhatIsLeftOut() {
	switch {
	case !d.request.Part.IsWhole():
		d.console.Say("The run has unfinished steps that these flags leave out.")
	case len(d.flags.Host)+len(d.flags.Limit) > 0:
		d.console.Say("The run has unfinished steps on other hosts.")
	}
}

func (d *installation) runSteps(executor run.Executor) (err error) {
	remaining, conf := d.prepared.Remaining, d.project.Config
	d.console.Differences(remaining)
	if d.console.Debugging {
		for _, step := range remaining.Steps {
			d.console.Debugf("%s", d.out.Command(step, d.settings))
		}
	}
	d.detachJavaScript()
	progress := d.console.Progress(remaining)
	results := report.Printer{Out: d.resultStream(), Colour: d.out.Colour}
	if d.stdoutIsTaken() {
		results = d.console.Printer
	}
	progress.Check = d.flags.Check
	progress.Verbose = conf.Verbosity > 0 || conf.Debug
	progress.Stdout = results.Out
	d.lines.Register(remaining, progress.Distinctions, results)
	listener := func(event run.Event) {
		if d.watcher != nil {
			d.watcher(event)
		}
		progress.Show(event)
	}
	d.ended, err = d.prepared.Run(d.ctx, deploy.RunOptions{
		Executor: executor, Listener: listener, Check: d.flags.Check, Unrecorded: d.flags.NoSaveHistory, Capped: d.flags.Parallel != nil,
		User: who, Distinctions: progress.Distinctions, Within: d.outerRun, Say: d.console.Say,
	})
	err = cmp.Or(err, progress.Close())
	if d.watcher == nil {
		d.ended.Err = cmp.Or(d.ended.Err, err)
		d.prepared.Serve(d.ctx, &d.ended, d.console.Note)
	}
	if err != nil {
		return err
	}
	d.console.Exclusive(func() { d.console.Recap(d.ended, d.place.Dir) })
	if cause := context.Cause(d.ctx); cause != nil && !errors.As(cause, new(run.Interruption)) {
		d.console.Error(cause)
	}
	return nil
}
