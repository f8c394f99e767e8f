package task

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"nopy/model/plan"
	"nopy/run"
	"nopy/run/shell"
)

// Marks remember which tasks with unless have begun and not succeeded.
type Marks interface {
	// Find returns the paths of a step's marks.
	Find(ctx context.Context, step *plan.Step) (paths []string, err error)
	// Leave leaves one, and returns what removes all of them.
	Leave(ctx context.Context, step *plan.Step) (remove func(context.Context) error, err error)
}

// Disbelief says why a task fails although its unless holds. The mark's path follows it.
const Disbelief = "unless holds, but the task's last run did not succeed, so what is there may be half made\n" +
	"remove what that run left, or accept it by deleting the mark "

// runUnlessDone performs a task, unless its unless holds.
func (e *Executor) runUnlessDone(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	if step.Cube.Task.Unless == "" {
		return e.perform(ctx, step, output)
	}
	if !step.Forced {
		holds, err := e.askUnless(ctx, step, output)
		if err != nil {
			return run.Failure(ctx, fmt.Errorf("unless: %w", err))
		}
		if holds {
			return e.skipIfFinished(ctx, step)
		}
	}
	if e.Check {
		return e.perform(ctx, step, output)
	}
	return e.performMarked(ctx, step, output)
}

// skipIfFinished never runs the task, since unless may guard something destructive.
func (e *Executor) skipIfFinished(ctx context.Context, step *plan.Step) run.Outcome {
	paths, err := e.Marks.Find(ctx, step)
	if err != nil {
		return run.Failure(ctx, err)
	}
	if len(paths) > 0 {
		return run.Failure(ctx, errors.New(Disbelief+strings.Join(paths, " and ")))
	}
	return run.Outcome{Status: run.Unchanged, Reason: "unless holds"}
}

func (e *Executor) performMarked(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	remove, err := e.Marks.Leave(ctx, step)
	if err != nil {
		return run.Failure(ctx, err)
	}
	outcome := e.perform(ctx, step, output)
	if outcome.Status.Done() {
		if err := remove(ctx); err != nil {
			fmt.Fprintln(output.To(run.Script), "warning: the task has succeeded, but its next run will doubt that:", run.OneLine(err))
		}
	}
	return outcome
}

func (e *Executor) askUnless(ctx context.Context, step *plan.Step, output *run.Output) (holds bool, err error) {
	err = e.execute(ctx, Unless(step), invocation{step: step, env: output.Env, readOnly: true, stdout: output.To(run.CommandStdout), stderr: output.To(run.Detail)})
	if errors.As(err, new(shell.ExitStatus)) {
		return false, nil
	}
	return err == nil, err
}
