package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nopy/model/plan"
	"nopy/run"
	"nopy/run/service"
)

func checkServices(resolved *plan.Plan) error {
	for _, step := range resolved.Steps {
		if step.Cube.IsService() && !step.Host.HasShell() {
			return fmt.Errorf("the service %s cannot run on %s, whose output comes only when a command has ended\nname single hosts, or a group of the config", step.Cube.ID, step.Host.Spec)
		}
	}
	return nil
}

// Serve ends a run's services. If one was named and all has gone well, it first waits for a signal, or for a service to end.
func (d *Deployment) Serve(ctx context.Context, ended *Report, say func(message string)) {
	if ended.Err == nil && !ended.Check && len(d.Whole.StandingServices()) > 0 {
		d.Shell.Pool.ReleaseLocks() // the deploy is over, and a colleague's must not wait for this terminal
		say("The services are running. Ctrl-C stops them.")
		select {
		case <-ctx.Done():
		case <-d.Services.Broken().Done():
		}
		ended.Err = context.Cause(ctx)
	}
	d.Services.StopAll()
	if failure := d.Services.Failure(); failure.Step != nil {
		result := &ended.Results[slices.IndexFunc(ended.Results, func(result run.Result) bool { return result.Step.ID == failure.Step.ID })]
		result.Status = run.Failed
		result.Reason = d.project.Masker.Text(failure.Reason)
		ended.Err = cmp.Or(context.Cause(ctx), firstFailure(ended.Results))
	}
}

// withServices stops the local tasks and the waits for other services when a service ends. A step on a host finishes, as after any failure.
type withServices struct {
	run.Executor
	services *service.Supervisor
}

func (w withServices) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	if step.OnFailure == nil && (step.Cube.IsLocalTask() || step.Cube.IsService()) {
		var cancel context.CancelFunc
		ctx, cancel = service.Until(ctx, w.services.Broken())
		defer cancel()
	}
	return w.Executor.Run(ctx, step, output)
}
