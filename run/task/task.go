// Package task runs the steps whose script is for a shell: on this machine as a child process, and on a host over its login.
package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"nopy/connection"
	"nopy/internal/pausable"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/run/service"
	"nopy/run/shell"
)

// Ledger knows which tasks are up to date.
type Ledger interface {
	// Guard calls build, with the reason, unless the task is up to date. It returns a digest of the task's files.
	Guard(ctx context.Context, step *plan.Step, env fingerprint.Variables, build func(why string) error) (digest string, err error)
	// State returns a digest of all that would outdate a task.
	State(ctx context.Context, step *plan.Step, env fingerprint.Variables) (string, error)
}

// Executor runs tasks, and hands every other step to the one that it embeds.
type Executor struct {
	run.Executor
	Shell    *shell.Runner
	Ledger   Ledger
	Marks    Marks
	Services *service.Supervisor
	// Check has it find out which tasks would run, and run none.
	Check bool
	// Env is what a local task inherits, and HostEnv what every task gets besides its values.
	Env     []string
	HostEnv map[string]string
	// Streams returns the files that an attached task, or a local one that runs alone, may have for itself.
	// With no input it has none, and where an output is nil, nopy passes the text on.
	Streams func(step *plan.Step) (stdin, stdout, stderr *os.File)
	// Interrupt ends the run, after Ctrl-C has ended a task that had the terminal.
	Interrupt func(cause error)
	Warn      func(message string)
}

// Run runs a task unless it is needless.
func (e *Executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	switch cube := step.Cube; {
	case cube.OnlyGathers():
		return run.Outcome{Status: run.Unchanged}
	case cube.IsService():
		return e.serve(ctx, step, output)
	case cube.Task == nil || !step.Host.HasShell() || cube.UsesPyinfra() && cube.Task.Unless == "":
		return e.Executor.Run(ctx, step, output)
	case !cube.IsLocalTask():
		if err := e.Shell.Connect(ctx, step); err != nil {
			outcome := run.Failure(ctx, err)
			outcome.Unreachable, outcome.Untouched = true, true
			return outcome
		}
	}
	return e.runUnlessDone(ctx, step, output)
}

// isOneCommand reports whether a task is one command on a host, which is sure to run and alone decides on its success.
// Only such a task can share its round trip.
func isOneCommand(step *plan.Step) bool {
	cube := step.Cube
	return !cube.IsLocalTask() && !cube.UsesPyinfra() && !cube.IsAttached() && step.Files.Sources == nil && len(cube.Task.Scripts()) == 1
}

// perform runs a task's script, for a shell or for pyinfra. The batch is empty unless the task isOneCommand.
func (e *Executor) perform(ctx context.Context, step *plan.Step, output *run.Output, batch shell.Batch) run.Outcome {
	if step.Cube.UsesPyinfra() {
		return e.Executor.Run(ctx, step, output)
	}
	if isOneCommand(step) {
		batch.After = append(batch.After, shell.Upcoming(ctx)...)
	}
	return e.build(ctx, step, output, batch)
}

func (e *Executor) build(ctx context.Context, step *plan.Step, output *run.Output, batch shell.Batch) run.Outcome {
	outcome := run.Outcome{Status: run.Unchanged, Reason: "up to date"}
	digest, err := e.Ledger.Guard(ctx, step, fingerprint.Variables{Inherited: e.Env, OfRun: output.Env}, func(why string) error {
		outcome = run.Outcome{Status: run.Changed}
		if step.Files.Sources != nil {
			fmt.Fprintf(output.To(run.Detail), "It runs because %s.\n", why)
		}
		if e.Check {
			return nil
		}
		if AttachesThroughLogin(step) {
			return e.runAttached(ctx, step, output)
		}
		fmt.Fprint(output.To(run.Doing), "run")
		return e.executeAll(ctx, invocation{step: step, env: output.Env, alone: output.Alone, stdout: output.To(run.Stdout), stderr: output.To(run.Script), batch: batch})
	})
	if err != nil {
		outcome = run.Failure(ctx, err)
		if status, exited := errors.AsType[shell.ExitStatus](err); exited {
			outcome.ExitStatus = int(status)
		}
	} else if digest != "" {
		outcome.Digests = fingerprint.Fingerprint{fingerprint.Sources: digest}
	}
	return outcome
}

// executeAll runs the entries of a task's run, until one fails.
func (e *Executor) executeAll(ctx context.Context, call invocation) error {
	scripts := Scripts(call.step)
	if len(scripts) == 1 {
		return e.execute(ctx, scripts[0], call)
	}
	ctx, cancel := e.withTimeout(ctx) // the entries share it
	defer cancel()
	for i, script := range scripts {
		if err := e.execute(ctx, script, call); err != nil {
			return fmt.Errorf("entry %d of run: %w", i+1, err)
		}
	}
	return nil
}

func (e *Executor) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return pausable.WithLimit(ctx, e.Shell.Timeout)
}

// invocation is what one of a task's scripts runs with.
type invocation struct {
	step            *plan.Step
	env             map[string]string
	readOnly, alone bool
	stdout, stderr  io.Writer
	batch           shell.Batch
	// started is set for a service's own script, and called when that is under way.
	started func()
}

// isChildProcess reports whether a task's script is nopy's own child. Any other goes through a connection.
func isChildProcess(step *plan.Step) bool { return step.Cube.IsLocalTask() && !step.Cube.Task.Sudo }

func (e *Executor) execute(ctx context.Context, script shell.Script, call invocation) error {
	if isChildProcess(call.step) {
		return e.runLocal(ctx, script, call)
	}
	return e.runRemote(ctx, call.step, e.command(script.Words(), call), call.batch)
}

func (e *Executor) command(words []string, call invocation) connection.Command {
	task := call.step.Cube.Task
	command := connection.Command{
		Program: shell.InTaskDir(call.step, words), Env: call.step.Environment(), As: shell.Sudo(task.Sudo, task.SudoUser),
		Stdout: call.stdout, Stderr: call.stderr, ReadOnly: call.readOnly,
	}
	maps.Copy(command.Env, e.HostEnv)
	maps.Copy(command.Env, call.env)
	if !task.LikeSSH {
		command.OutputHeld = func() { e.warnOfLostOutput(call.step) }
	}
	return command
}

func (e *Executor) runRemote(ctx context.Context, step *plan.Step, command connection.Command, batch shell.Batch) error {
	status, err := e.Shell.Run(ctx, step, command, batch)
	if err == nil && status != 0 {
		return shell.ExitStatus(status)
	}
	return err
}

func (e *Executor) warnOfLostOutput(step *plan.Step) {
	e.Warn(fmt.Sprintf("task %s on %s: %s", step.Cube.ID, step.Host.Spec, LostOutput))
}
