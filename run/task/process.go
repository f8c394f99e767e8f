package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"nopy/internal/pipe"
	"nopy/run"
	"nopy/run/shell"
)

const (
	// childGrace is how long children get after the shell has gone. sh has its background jobs ignore SIGINT, so they then get SIGTERM.
	childGrace = 5 * time.Second
	// timeoutGrace is how long a task that has timed out may clean up.
	timeoutGrace = 2 * time.Second
)

var (
	noInput = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })
	// groups holds the process group of each running task.
	groups sync.Map
)

// KillAll ends every local task at once, with its children.
func KillAll() { signalAll(syscall.SIGKILL) }

func signalAll(signal syscall.Signal) {
	for group := range groups.Range {
		signalSession(group.(int), signal)
	}
}

// process is a local task's shell, or its simple command. It leads a group of its own, so that only nopy decides which signals reach it.
type process struct {
	pid int
	// descendants is a pipe whose other end each of the task's processes inherits, so it ends with the last of them.
	descendants *os.File
	// hasTerminal is true while the task is in the foreground.
	hasTerminal bool
}

func (e *Executor) runLocal(ctx context.Context, script shell.Script, call invocation) error {
	ctx, cancel := e.withTimeout(ctx)
	defer cancel()
	dir := call.step.Cube.TaskDir()
	var stdin, stdout, stderr *os.File
	if call.alone {
		stdin, stdout, stderr = e.Streams(call.step)
	}
	nothing, inErr := noInput()
	stdin = cmp.Or(stdin, nothing)
	var streams pipes
	defer streams.close()
	p := &process{}
	stdout, stderr = streams.relayed(stdout, call.stdout), streams.relayed(stderr, call.stderr)
	var inherited *os.File
	p.descendants, inherited = streams.open()
	if err := cmp.Or(context.Cause(ctx), inErr, streams.err); err != nil {
		return err
	}
	how := launch{dir: dir, env: e.environment(call), files: [...]*os.File{stdin, stdout, stderr, inherited}, alone: call.alone}
	how.attached = call.alone && call.step.Cube.IsAttached()
	p.hasTerminal = how.inForeground()
	var err error
	p.pid, err = how.start(script)
	pipe.CloseAll(streams.theirs...)
	if err != nil {
		return fmt.Errorf("cannot start the script in %s: %w", dir, err)
	}
	groups.Store(p.pid, true)
	shareSuspension()
	defer groups.Delete(p.pid)
	if call.started != nil {
		call.started()
		return p.followService(ctx, &streams)
	}
	err = p.follow(ctx, e.Interrupt)
	if ctx.Err() == nil && streams.drain(pipe.Linger) {
		e.warnOfLostOutput(call.step)
	}
	return err
}

// follow waits for the task. If the context ends first, it passes the signal on, and waits for the task's children too.
func (p *process) follow(ctx context.Context, interrupt func(error)) error {
	defer context.AfterFunc(ctx, func() {
		interruption, bySignal := errors.AsType[run.Interruption](context.Cause(ctx))
		p.signal(cmp.Or(interruption.Signal, syscall.SIGTERM))
		if !bySignal {
			time.AfterFunc(timeoutGrace, func() { p.signal(syscall.SIGKILL) })
		}
	})()
	status, err := p.wait()
	code := exitCode(status)
	ctrlC := run.Interruption{Signal: syscall.SIGINT}
	if p.hasTerminal {
		p.takeTerminalBack()
		if code == ctrlC.Status() && ctx.Err() == nil {
			p.waitForDescendants()
			groups.Delete(p.pid) // the terminal has signalled it already
			interrupt(ctrlC)
		}
	}
	switch {
	case ctx.Err() != nil:
		p.waitForDescendants()
		return context.Cause(ctx)
	case err == nil && code != 0:
		return shell.ExitStatus(code)
	}
	return err
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return run.Interruption{Signal: status.Signal()}.Status()
	}
	return status.ExitStatus()
}

func (p *process) signal(signal syscall.Signal) {
	if _, running := groups.Load(p.pid); running {
		_ = syscall.Kill(-p.pid, signal) // they may all have ended
	}
}

func (p *process) wait() (status syscall.WaitStatus, err error) {
	for {
		_, err := syscall.Wait4(p.pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err == nil && status.Stopped():
			p.stopped(status.StopSignal())
		default:
			return status, err
		}
	}
}

// waitForDescendants gives up on those that have left the group, as a daemon does.
func (p *process) waitForDescendants() {
	for round := 0; syscall.Kill(-p.pid, 0) == nil; round++ {
		const pause = 50 * time.Millisecond
		_ = p.descendants.SetReadDeadline(time.Now().Add(pause)) // pipes support deadlines
		if _, err := p.descendants.Read(make([]byte, 4096)); errors.Is(err, io.EOF) {
			return
		}
		if round == int(childGrace/pause) {
			p.signal(syscall.SIGTERM)
		}
	}
}
