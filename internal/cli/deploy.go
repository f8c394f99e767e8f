package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"nopy/internal/plan"
	"nopy/internal/report"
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
	settings plan.Settings
	// plan is whole, less the steps that a resumed run has finished.
	whole, plan *plan.Plan
	finished    map[*plan.Step]bool
	// server waits for the worker to be started. It returns nil when pyinfra has yet to be set up.
	server func() (*pyinfra.Server, error)
	// recordedAs is the id of the history's entry that follows this run, if one does.
	recordedAs string
}

// warmUp starts the worker in the background, and returns the function that ends it.
func (d *deployment) warmUp() (stop func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	machine := d.machine(d.project)
	d.server = sync.OnceValues(func() (*pyinfra.Server, error) {
		installation, err := machine.Find(ctx)
		if installation == nil {
			return nil, err
		}
		d.console.Debugf("pyinfra: %s, run by %s", installation.Executable, installation.Python)
		return machine.Start(installation, os.Stdin)
	})
	go d.server() //nolint:errcheck // the deploy asks again, and gets the same answer
	return func() {
		cancel()
		if server, _ := d.server(); server != nil {
			server.Close()
		}
	}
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
	executor := &pyinfra.Executor{Settings: d.settings, Check: d.flags.Check, Timeout: conf.Timeout, Password: newPasswords(d.app).answer}
	var err error
	if executor.SSHPassword, err = sshPassword(d.app, d.settings.Auth); err != nil {
		return err
	}
	if executor.Server, err = d.server(); err != nil {
		return err
	}
	if executor.Server == nil {
		machine := d.machine(d.project)
		installation, err := machine.Install(d.ctx)
		if err != nil {
			return err
		}
		if executor.Server, err = machine.Start(installation, os.Stdin); err != nil {
			return err
		}
		defer executor.Server.Close()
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
