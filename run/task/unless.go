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
	Of(step *plan.Step) Mark
}

// Mark is that of one step.
type Mark interface {
	// Find returns the paths of the step's marks.
	Find(ctx context.Context) (paths []string, err error)
	Leave(ctx context.Context) error
	// Remove follows Leave, and removes all of the step's marks.
	Remove(ctx context.Context) error
	Queries() MarkQueries
}

// MarkQueries are what the methods of a Mark ask of a host. One that has gone along with a script is not sent again.
// A mark on this machine has none.
type MarkQueries struct{ Find, Leave, Remove *shell.Query }

// UnfinishedMessage says why a task fails although its unless holds. The mark's path follows it.
const UnfinishedMessage = "unless holds, but the task's last run did not succeed, so what is there may be half made\n" +
	"remove what that run left, or accept it by deleting the mark "

// runUnlessDone performs a task, unless its unless holds.
func (e *Executor) runUnlessDone(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	if step.Cube.Task.Unless == "" {
		return e.perform(ctx, step, output, shell.Batch{})
	}
	mark := e.Marks.Of(step)
	if !step.Forced {
		holds, err := e.runUnless(ctx, step, output, mark)
		if err != nil {
			return run.Failure(ctx, fmt.Errorf("unless: %w", err))
		}
		if holds {
			return skipIfFinished(ctx, mark)
		}
	}
	if e.Check {
		return e.perform(ctx, step, output, shell.Batch{})
	}
	return e.performMarked(ctx, step, output, mark)
}

// skipIfFinished never runs the task, since unless may guard something destructive.
func skipIfFinished(ctx context.Context, mark Mark) run.Outcome {
	paths, err := mark.Find(ctx)
	if err != nil {
		return run.Failure(ctx, err)
	}
	if len(paths) > 0 {
		return run.Failure(ctx, errors.New(UnfinishedMessage+strings.Join(paths, " and ")))
	}
	return run.Outcome{Status: run.Unchanged, Reason: "unless holds"}
}

func (e *Executor) performMarked(ctx context.Context, step *plan.Step, output *run.Output, mark Mark) run.Outcome {
	var batch shell.Batch
	if isOneCommand(step) {
		batch = shell.Batch{Before: mark.Queries().Leave, After: []*shell.Query{mark.Queries().Remove}}
	} else if err := mark.Leave(ctx); err != nil {
		return run.Failure(ctx, err)
	}
	outcome := e.perform(ctx, step, output, batch)
	if outcome.Status.Done() {
		if err := mark.Remove(ctx); err != nil {
			fmt.Fprintln(output.To(run.Script), "warning: the task has succeeded, but its next run will doubt that:", run.OneLine(err))
		}
	}
	return outcome
}

func (e *Executor) runUnless(ctx context.Context, step *plan.Step, output *run.Output, mark Mark) (holds bool, err error) {
	call := invocation{step: step, env: output.Env, readOnly: true, stdout: output.To(run.CommandStdout), stderr: output.To(run.Detail)}
	if find := mark.Queries().Find; find != nil {
		call.batch.After = []*shell.Query{find}
	}
	err = e.execute(ctx, Unless(step), call)
	if errors.As(err, new(shell.ExitStatus)) {
		return false, nil
	}
	return err == nil, err
}
