package task

import (
	"context"
	"errors"
	"fmt"

	"nopy/model/plan"
	"nopy/run"
)

// runUnlessDone performs a task, unless its unless holds.
func (e *Executor) runUnlessDone(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	if step.Cube.Task.Unless != "" && !step.Forced {
		holds, err := e.askUnless(ctx, step, output)
		if err != nil {
			return run.Failure(ctx, fmt.Errorf("unless: %w", err))
		}
		if holds {
			return run.Outcome{Status: run.Unchanged, Reason: "unless holds"}
		}
	}
	return e.perform(ctx, step, output)
}

func (e *Executor) askUnless(ctx context.Context, step *plan.Step, output *run.Output) (holds bool, err error) {
	err = e.execute(ctx, script{step: step, env: output.Env, text: step.Cube.Task.Unless, readOnly: true, stdout: output.To(run.CommandStdout), stderr: output.To(run.Detail)})
	if errors.As(err, new(exitStatus)) {
		return false, nil
	}
	return err == nil, err
}
