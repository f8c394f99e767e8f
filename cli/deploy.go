package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"nopy/cli/report"
	"nopy/model/plan"
	"nopy/resolve"
	"nopy/run"
	"nopy/run/pyinfra"
	"nopy/store"
)

// deployment is one `nopy install`, from its flags to its summary.
type deployment struct {
	*app
	flags     *installCommand
	interview *interview
	project   resolve.Project
	request   resolve.Request
	// entry is the history's entry that is replayed, if one is.
	entry    store.Entry
	settings pyinfra.Settings
	// plan is whole, less the steps that a resumed run has finished.
	whole, plan *plan.Plan
	finished    map[*plan.Step]bool
	executors   *executors
	// recordedAs is the id of the history's entry that follows this run, if one does.
	recordedAs string
}

func (d *deployment) deploy() error {
	ended := report.Run{Plan: d.plan, Check: d.flags.Check}
	if len(d.plan.Steps()) == 0 {
		d.console.Say("Nothing to deploy.")
	} else if err := d.runSteps(&ended); err != nil {
		return err
	}
	ended.Err = cmp.Or(context.Cause(d.ctx), firstFailure(ended.Results))
	if d.flags.JSON {
		d.out.ResultsJSON(ended)
	}
	if ended.Err != nil {
		return errReported
	}
	return nil
}

func (d *deployment) runSteps(ended *report.Run) error {
	conf := d.project.Config
	images := map[string]string{}
	for _, hostPlan := range d.plan.Hosts {
		images[hostPlan.Host.Spec] = hostPlan.Image
	}
	executor, err := d.executors.open(d.plan.Steps(), d.settings, d.flags.Check, images)
	if err != nil {
		return err
	}
	recorder, err := d.record()
	if err != nil {
		return fmt.Errorf("%w\nnothing was deployed; mend that, or pass --no-save-history", err)
	}
	if d.console.Debugging {
		for _, step := range d.plan.Steps() {
			d.console.Debugf("%s", d.out.Command(step, d.settings))
		}
	}

	progress := d.console.Progress(d.plan, conf.Parallel, d.flags.Check)
	recorder.Observer = progress
	started := time.Now()
	walker := run.Walker{Executor: executor, Observer: recorder, Parallel: conf.Parallel, ContinueOnError: conf.ContinueOnError, Checking: d.flags.Check}
	ended.Results = walker.Run(d.ctx, d.plan)
	ended.Duration, ended.ID = time.Since(started), d.recordedAs
	recorder.save()
	progress.Close()
	d.console.Exclusive(func() { d.console.Summary(*ended) })
	return nil
}

func firstFailure(results []run.Result) (err error) {
	for _, result := range results {
		if !result.Status.Done() && (err == nil || result.Status == run.Failed) {
			err = fmt.Errorf("%s on %s %s: %s", result.Step.Cube.ID, result.Step.Host.Spec, result.Status, result.Reason)
		}
		if result.Status == run.Failed {
			break
		}
	}
	return err
}
