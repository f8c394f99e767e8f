// Package task runs the steps whose script is for a shell: on this machine as a child process, and on a host over its login.
package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"al.essio.dev/pkg/shellescape"

	"nopy/connection"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/run/shell"
)

// Ledger knows which tasks are up to date.
type Ledger interface {
	// Guard calls build, with the reason, unless the task is up to date. It returns a digest of the task's files.
	Guard(ctx context.Context, step *plan.Step, env fingerprint.Variables, build func(why string) error) (digest string, err error)
}

// Executor runs tasks, and hands every other step to the one that it embeds.
type Executor struct {
	run.Executor
	Shell  *shell.Runner
	Ledger Ledger
	Marks  Marks
	// Check has it find out which tasks would run, and run none.
	Check bool
	// Env is what a local task inherits, and HostEnv what every task gets besides its values.
	Env     []string
	HostEnv map[string]string
	// Stdin goes to a local task that runs alone.
	Stdin *os.File
	// Streams returns the standard output and error that such a task may have for itself. Where one is nil, nopy passes the text on.
	Streams func(step *plan.Step) (stdout, stderr *os.File)
	// Interrupt ends the run, after Ctrl-C has ended a task that had the terminal.
	Interrupt func(cause error)
}

// exitStatus is the error of a script that ended with another status than 0.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Run runs a task unless it is needless.
func (e *Executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	switch cube := step.Cube; {
	case cube.OnlyGathers():
		return run.Outcome{Status: run.Unchanged}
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

// perform runs a task's script, for a shell or for pyinfra.
func (e *Executor) perform(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	if step.Cube.UsesPyinfra() {
		return e.Executor.Run(ctx, step, output)
	}
	return e.build(ctx, step, output)
}

func (e *Executor) build(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	outcome := run.Outcome{Status: run.Unchanged, Reason: "up to date"}
	digest, err := e.Ledger.Guard(ctx, step, fingerprint.Variables{Inherited: e.Env, OfRun: output.Env}, func(why string) error {
		if outcome = (run.Outcome{Status: run.Changed}); step.Files.Sources != nil {
			fmt.Fprintf(output.To(run.Detail), "It runs because %s.\n", why)
		}
		if e.Check {
			return nil
		}
		fmt.Fprint(output.To(run.Doing), "run")
		return e.execute(ctx, script{step: step, env: output.Env, text: step.Cube.Task.Run, alone: output.Alone, stdout: output.To(run.Stdout), stderr: output.To(run.Script)})
	})
	if err != nil {
		outcome = run.Failure(ctx, err)
		if status, exited := errors.AsType[exitStatus](err); exited {
			outcome.ExitStatus = int(status)
		}
	} else if digest != "" {
		outcome.Digests = fingerprint.Fingerprint{fingerprint.Sources: digest}
	}
	return outcome
}

// script is one of a task's commands, about to run.
type script struct {
	step            *plan.Step
	text            string
	env             map[string]string
	readOnly, alone bool
	stdout, stderr  io.Writer
}

func (e *Executor) execute(ctx context.Context, s script) error {
	if s.step.Cube.IsLocalTask() && !s.step.Cube.Task.Sudo {
		return e.runHere(ctx, s)
	}
	env := s.step.Environment()
	maps.Copy(env, e.HostEnv)
	maps.Copy(env, s.env)
	program := Words(s.step, s.text)
	if s.step.Cube.TaskDir() != "" {
		program = []string{"sh", "-c", Spell(s.step, s.text)}
	}
	status, err := e.Shell.Run(ctx, s.step, connection.Command{
		Program: program, Env: env, As: connection.Become{Sudo: s.step.Cube.Task.Sudo},
		Stdout: s.stdout, Stderr: s.stderr, ReadOnly: s.readOnly,
	})
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

// Words returns the command line of one of a task's scripts.
func Words(step *plan.Step, text string) []string {
	return append([]string{"sh", "-euc", text, step.Cube.ID}, step.Arguments()...)
}

// Spell returns a line for sh that runs one of a task's scripts in the task's folder.
func Spell(step *plan.Step, text string) string {
	return shell.InTaskDir(step, "exec "+shellescape.QuoteCommand(Words(step, text)))
}
