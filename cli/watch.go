package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"nopy/cli/report"
	"nopy/deploy/watch"
	"nopy/model/plan"
	"nopy/resolve"
	"nopy/run"
	"nopy/run/service"
)

// watching is one `nopy --watch`: an installation for each change, which all share their services and what a person has answered.
type watching struct {
	*app
	flags   *installCommand
	request resolve.Request
	opened  replay

	taskFile string
	files    *watch.Watch
	lines    *report.Services
	services *service.Supervisor
	// last is the project of the last plan, and hasRun tells that a plan has been carried out.
	last    resolve.Project
	hasRun  bool
	answers answers
}

func (c *installCommand) watch(a *app, request resolve.Request, opened replay) (err error) {
	w := &watching{app: a, flags: c, request: request, opened: opened, lines: &report.Services{Console: a.console}, answers: answers{}}
	w.services = service.NewForWatch(w.lines)
	defer w.services.StopAll()
	project, _ := a.configure() // each round reports its errors
	w.taskFile = project.Config.TaskFile
	if w.taskFile == "" {
		return errors.New("--watch runs the tasks of a nopyfile.mjs, and there is none here or above\nwrite one, or change to the project's folder")
	}
	if w.files, err = watch.New(project.Config.ProjectDir, a.place.Dir, a.console.Warn); err != nil {
		return err
	}
	defer w.files.Close()
	err = w.loop()
	if errors.As(context.Cause(a.ctx), new(run.Interruption)) { // a signal is how a watch ends
		return errReported
	}
	return err
}

func (w *watching) loop() error {
	for {
		hasPlanned, err := w.round()
		if err != nil {
			return err
		}
		if !hasPlanned {
			continue
		}
		why, err := w.files.Next(w.ctx, w.sayIdle)
		if err != nil {
			return err
		}
		w.console.Note("\n" + why + ".")
	}
}

func (w *watching) sayIdle() {
	if w.hasRun && !w.files.HasSources() {
		w.console.Note("None of these tasks has sources, so only the task files and dotenv files are watched.")
	}
	w.console.Note("Waiting for a change. Ctrl-C ends the watch.")
}

// round plans and runs once. It drops the plan if a task file changed while it was being made. Its errors end the watch.
func (w *watching) round() (hasPlanned bool, _ error) {
	// Each round has a context of its own, so that the callbacks which it registers are freed.
	own := *w.app
	var end context.CancelFunc
	own.jsCtx, end = context.WithCancel(w.jsCtx)
	defer end()
	own.detachJavaScript = func() bool { return false }
	began := time.Now()
	d, problem := w.plan(&own)
	defer d.close()
	conf := d.project.Config
	areAsRead, err := w.files.Project(w.ctx, slices.Concat(d.project.Engine.FilesRead(), conf.Files, conf.EnvFiles), began, problem != nil)
	if err != nil || !areAsRead {
		return false, err
	}
	if problem != nil {
		// A mistake in the command line is not mended by an edit.
		if w.ctx.Err() != nil || !w.hasRun && (d.prepared != nil || errors.As(problem, new(usageError))) {
			return false, problem
		}
		return true, w.files.During(w.ctx, func(run.Listener) { w.console.Error(problem) })
	}
	if err := w.files.Tasks(w.ctx, d.prepared.Remaining, d.prepared.Ledger(false)); err != nil {
		return false, err
	}
	w.services.KeepOnly(d.prepared.Remaining)
	w.hasRun, w.request.Force = true, false
	return true, w.files.During(w.ctx, func(listener run.Listener) {
		d.watcher = listener
		if err := d.deploy(); err != nil && !errors.Is(err, errReported) {
			w.console.Error(err)
		}
		// A wrong password must not cost an attempt at each save.
		if slices.ContainsFunc(d.ended.Results, func(result run.Result) bool { return result.Status == run.Failed && result.Step.Cube.Task.Sudo }) {
			w.passwords = newPasswords(w.app)
		}
	})
}

func (w *watching) plan(a *app) (*installation, error) {
	d, err := w.flags.installation(a, w.request)
	if err != nil {
		return d, err
	}
	if d.project.Config.TaskFile != w.taskFile { // another file's tasks must not run in its place
		return d, fmt.Errorf("%s is no longer the project's task file\nput it back, or start the watch again", w.taskFile)
	}
	d.services = w.services
	d.lines = w.lines
	d.interview.earlier = w.answers
	if w.last.Supply != nil && reflect.DeepEqual(w.last.Config.SecretSources, d.project.Config.SecretSources) {
		d.project.Supply = w.last.Supply // a password store is asked once
	}
	w.last = d.project
	err = d.prepare(w.opened)
	if d.interview.asked && w.request.Cubes == nil {
		for _, id := range d.request.Cubes {
			w.request.Cubes = append(w.request.Cubes, d.taskFileHere(d.project).NameFor(id))
		}
	}
	if errors.Is(err, resolve.ErrNeedsHosts) {
		return d, errors.New("--watch runs only tasks on this machine, and these need a host\nwatch the build, and deploy by hand")
	}
	if err != nil {
		return d, err
	}
	steps := d.prepared.Remaining.Steps
	if i := slices.IndexFunc(steps, func(step *plan.Step) bool { return !step.Cube.IsLocalTask() }); i >= 0 {
		return d, fmt.Errorf("--watch runs only tasks on this machine, and %s runs on %s\nwatch the build, and deploy by hand", steps[i].Cube.ID, steps[i].Host.Spec)
	}
	if len(steps) == 0 {
		return d, errors.New("there is nothing to watch\nname a task")
	}
	return d, nil
}
