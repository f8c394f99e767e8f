package task

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"nopy/connection"
	"nopy/internal/pausable"
	"nopy/internal/pipe"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/run/service"
	"nopy/run/shell"
)

// readyTime is how long a service may take to get ready, unless the run has a timeout.
const readyTime = time.Minute

// serviceLogins stays below the ten logins at once at which sshd, as a jump host, begins to drop them.
var serviceLogins = make(chan struct{}, 8)

// serve starts a service, and returns when it is ready.
func (e *Executor) serve(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	if e.Check {
		return run.Outcome{Status: run.Changed, Reason: "a service starts in each run"}
	}
	state, err := e.Ledger.State(ctx, step, fingerprint.Variables{Inherited: e.Env})
	if err != nil {
		return run.Failure(ctx, err)
	}
	isNew, err := e.Services.Start(ctx, step, service.Program{
		State: state,
		Run: func(ctx context.Context, stdout, stderr io.Writer, started func()) error {
			return e.runService(ctx, invocation{step: step, env: output.Env, stdout: stdout, stderr: stderr, started: started})
		},
		AwaitReady: func(ctx context.Context) error { return e.awaitReady(ctx, step, output) },
	})
	switch {
	case err != nil:
		return run.Failure(ctx, err)
	case !isNew:
		return run.Outcome{Status: run.Unchanged, Reason: "still running"}
	}
	return run.Outcome{Status: run.Changed, Reason: "running"}
}

// runService runs the service with no timeout. The run's timeout bounds only the wait for it to get ready.
func (e *Executor) runService(ctx context.Context, call invocation) error {
	own, runner := *e, *e.Shell
	own.Shell, runner.Timeout = &runner, 0
	if isChildProcess(call.step) {
		return own.executeAll(ctx, call)
	}
	shared := e.Shell.Pool
	runner.Pool = &connection.Pool{Dir: shared.Dir, Env: shared.Env, Ask: shared.Ask, Notify: shared.Notify}
	defer runner.Pool.Close()
	return own.runBehindLogin(ctx, call)
}

//go:embed lifeline.sh
var lifelineScript string

// runBehindLogin needs a login of its own, which no step renews, closes or locks.
func (e *Executor) runBehindLogin(ctx context.Context, call invocation) error {
	serviceLogins <- struct{}{}
	err := e.Shell.Connect(ctx, call.step)
	<-serviceLogins
	if err != nil {
		return err
	}
	lifeline, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	defer held.Close()
	command := e.command(slices.Concat([]string{"sh", "-c", lifelineScript, "sh"}, allEntries(call.step)), call)
	command.Attached, command.OutputHeld = lifeline, func() {} // what holds it ends with the login
	call.started()
	return e.runRemote(ctx, call.step, command, shell.Batch{})
}

// awaitReady tries the ready command until it succeeds. If it never does, what its last whole try printed is shown.
func (e *Executor) awaitReady(ctx context.Context, step *plan.Step, output *run.Output) error {
	if step.Cube.Task.Ready == "" {
		return nil
	}
	limit := cmp.Or(e.Shell.Timeout, readyTime)
	ctx, cancel := pausable.WithTimeout(ctx, limit, fmt.Errorf("not ready after %s\nmend its ready command, or allow more time with --timeout", limit))
	defer cancel()
	script := scriptOf(step, step.Cube.Task.Ready, shell.Options{Strict: true})
	lastOutput := &readyOutput{}
	for pause := 10 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 250*time.Millisecond) {
		printed := &readyOutput{}
		err := e.execute(ctx, script, invocation{step: step, env: output.Env, readOnly: true, stdout: printed.writer(0), stderr: printed.writer(1)})
		if ctx.Err() != nil {
			break
		}
		if !errors.As(err, new(shell.ExitStatus)) {
			return err
		}
		lastOutput = printed
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	_, _ = output.To(run.Script).Write(slices.Concat(lastOutput[0], lastOutput[1])) // a listener cannot fail
	return context.Cause(ctx)
}

// readyOutput holds the two streams of a ready command. Each is whole or empty, since the masker would not know half of a secret.
type readyOutput [2][]byte

func (o *readyOutput) writer(stream int) io.Writer {
	size := 0
	return pipe.Func(func(text []byte) {
		size += len(text)
		o[stream] = append(o[stream], text...)
		if size > pipe.Kept {
			o[stream] = nil
		}
	})
}
