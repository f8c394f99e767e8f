package pyinfra

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"nopy/connection"
	"nopy/model/plan"
	"nopy/run"
)

const (
	// cleanUpTime is how long a stopped pyinfra gets to remove its containers and temporary files, less its waits for nopy.
	cleanUpTime = 2 * time.Second
	// remoteCleanUpTime bounds each of those waits.
	remoteCleanUpTime = 10 * time.Second
	// maxStopTime bounds it all, for a script that ignores the signal and calls on.
	maxStopTime = 30 * time.Second
)

// stepRunner serves one step's process.
type stepRunner struct {
	*Executor
	step    *plan.Step
	process *process
	output  *run.Output
	// early waits for the login that began along with the process, and returns its error.
	early map[connection.Target]func() error

	// wasAskedToUndo tells that the worker was asked to undo its step.
	wasAskedToUndo atomic.Bool

	mutex sync.Mutex
	used  map[*connection.Connection]bool
	// lastErr may be why the step failed. abandoned is the error of a command that could not be ended.
	lastErr, abandoned error
	// dataRejected is true if lastErr is about a host's data.
	dataRejected bool
}

// logInEarly logs in while pyinfra starts, unless something that pyinfra reads could change the target.
func (r *stepRunner) logInEarly(ctx context.Context) {
	overridden := slices.ContainsFunc(r.step.Variables, func(v plan.Variable) bool { return strings.HasPrefix(v.Key, "ssh_") }) ||
		r.step.TakesData || r.Settings.Config != "" || inCube(r.step, "config.py")
	if r.step.Host.IsPlainSSH() && !overridden {
		target := connection.TargetOf(r.step.Host, r.Settings.Auth, r.SSHPassword)
		c := r.Pool.SSH(r.step.Host, target)
		login := sync.OnceValue(func() error { return c.Connect(ctx) })
		r.early = map[connection.Target]func() error{target: login}
		go login() //nolint:errcheck // the process asks for it
	}
}

// follow serves the process until it has a result or is gone, and stops it when the context ends.
func (r *stepRunner) follow(ctx context.Context) (ended *result) {
	// Calls are cancelled only after the process has got its signal. Otherwise it could take that for a failure, ignore it and go on.
	serving, stopServing := context.WithCancelCause(context.WithoutCancel(ctx))
	served, open := make(chan struct{}), 0
	defer func() {
		stopServing(nil)
		for range open {
			<-served
		}
	}()
	var timeUp <-chan time.Time
	for interrupted, stopped := ctx.Done(), false; ; {
		if open > 0 {
			timeUp = nil
		} else if stopped && timeUp == nil {
			timeUp = time.After(cleanUpTime)
		}
		select {
		case <-interrupted:
			interrupted, stopped = nil, true
			r.process.signal(syscall.SIGINT)
			stopServing(context.Cause(ctx))
			defer r.process.signal(syscall.SIGKILL)
			defer time.AfterFunc(maxStopTime, func() { r.process.signal(syscall.SIGKILL) }).Stop()
		case <-timeUp:
			return nil
		case <-served:
			open--
		case received, alive := <-r.process.messages:
			if !alive || received.Result != nil {
				if received.Result == nil {
					r.process.signal(syscall.SIGKILL) // what it started
				}
				return received.Result
			}
			if received.Printed != "" {
				_, _ = io.WriteString(r.output.To(channels[received.Printed]), received.Text) // a listener cannot fail
				continue
			}
			open++
			go func() {
				r.serve(serving, received.call)
				served <- struct{}{}
			}()
		}
	}
}

func (r *stepRunner) serve(ctx context.Context, request call) {
	if request.CleanUp {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), remoteCleanUpTime)
		defer cancel()
	}
	answer, err := r.handle(ctx, request)
	if err != nil {
		answer.fail(err)
	}
	r.mutex.Lock()
	switch {
	case request.CleanUp:
	case errors.Is(err, connection.ErrStillRunning):
		r.abandoned = err
	case err != nil || r.step.Host.IsPlainSSH() && (request.Verb == "connect" || errors.Is(r.lastErr, connection.ErrLost)):
		// A new login, or a call that succeeds after a lost link, clears the error.
		r.lastErr, r.dataRejected = err, request.Verb == "complete"
	}
	r.mutex.Unlock()
	answer.ID = request.ID
	r.process.send(answer)
}

func (r *stepRunner) handle(ctx context.Context, request call) (answer reply, err error) {
	switch request.Verb {
	case "prompt":
		answer.Password, err = r.Pool.Ask(ctx, question(request.Prompt))
		return answer, err
	case "remember":
		r.Memory.keep(r.step, r.Check, r.Settings.PythonPath, request.Facts)
		return answer, nil
	case "again":
		answer.Again = r.Server.pool.wants(r.step.Cube.ID)
		r.wasAskedToUndo.Store(answer.Again)
		return answer, nil
	case "complete":
		return r.complete(ctx, request)
	}
	if err := r.checkOutputsReach(request); err != nil {
		return answer, err
	}
	c := r.Pool.SSH(r.step.Host, request.Target)
	r.mutex.Lock()
	r.used[c] = true
	early := r.early[request.Target]
	delete(r.early, request.Target)
	r.mutex.Unlock()
	switch request.Verb {
	case "connect":
		if early != nil {
			return answer, early()
		}
		return answer, c.Connect(ctx)
	case "disconnect":
		c.Disconnect()
		return answer, nil
	case "share":
		answer.SSH, err = c.RemoteShell(ctx)
		return answer, err
	}
	return r.runCommands(ctx, c, request)
}

// release keeps the worker for another step of the cube, or else lets it end.
func (r *stepRunner) release(ended *result, isSignalled bool) {
	pool, cube := &r.Server.pool, r.step.Cube.ID
	switch {
	case ended == nil || isSignalled:
	case ended.Reusable && pool.keep(cube, r.process):
		return
	case !ended.Reusable && r.wasAskedToUndo.Load():
		pool.markNotReusable(cube)
	}
	r.process.close()
}

// question tells pyinfra's own prompts from a script's.
func question(prompt string) connection.Question {
	words := strings.TrimRight(prompt, ": ")
	if key, isKey := strings.CutPrefix(words, "Enter password for private key: "); isKey {
		return connection.Question{Kind: connection.Passphrase, Subject: key}
	} else if strings.HasSuffix(words, "sudo password") {
		return connection.Question{Kind: connection.SudoPassword}
	}
	return connection.Question{Kind: connection.OneTime, Subject: words}
}

// refresh renews each login that the step has outdated or lost.
func (r *stepRunner) refresh(ctx context.Context) error {
	var logins errgroup.Group
	for c := range r.used {
		logins.Go(func() error { return c.Refresh(ctx) })
	}
	return logins.Wait()
}
