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
	// longestStop bounds it all, for a script that ignores the signal and calls on.
	longestStop = 30 * time.Second
)

// attendant serves one step's process.
type attendant struct {
	*Executor
	step    *plan.Step
	process *process
	output  *run.Output
	// early waits for the login that began along with the process, and returns its error.
	early map[connection.Target]func() error

	// wasWanted tells that the worker was asked to undo its step.
	wasWanted atomic.Bool

	mutex sync.Mutex
	used  map[*connection.Connection]bool
	// trouble is the last error that may be why the step failed. abandoned names a command that could not be ended.
	trouble, abandoned error
	// refused tells that the trouble is with a host's data.
	refused bool
}

// logInEarly overlaps the login with the start of pyinfra, where nothing that pyinfra will read can name another target.
func (a *attendant) logInEarly(ctx context.Context) {
	overridden := slices.ContainsFunc(a.step.Variables, func(v plan.Variable) bool { return strings.HasPrefix(v.Key, "ssh_") }) ||
		a.step.TakesData || a.Settings.Config != "" || inCube(a.step, "config.py")
	if a.step.Host.IsPlainSSH() && !overridden {
		target := connection.TargetOf(a.step.Host, a.Settings.Auth, a.SSHPassword)
		c := a.Pool.SSH(a.step.Host, target)
		login := sync.OnceValue(func() error { return c.Connect(ctx) })
		a.early = map[connection.Target]func() error{target: login}
		go login() //nolint:errcheck // the process asks for it
	}
}

// follow serves the process until it has a result or is gone, and stops it when the context ends.
func (a *attendant) follow(ctx context.Context) (ended *result) {
	// Calls go on until the process has its signal, so that it never takes their end for a failure that it may ignore.
	serving, stopServing := context.WithCancelCause(context.WithoutCancel(ctx))
	served, open := make(chan struct{}), 0
	defer func() {
		for stopServing(nil); open > 0; open-- {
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
			a.process.signal(syscall.SIGINT)
			stopServing(context.Cause(ctx))
			defer a.process.signal(syscall.SIGKILL)
			defer time.AfterFunc(longestStop, func() { a.process.signal(syscall.SIGKILL) }).Stop()
		case <-timeUp:
			return nil
		case <-served:
			open--
		case said, alive := <-a.process.messages:
			if !alive || said.Result != nil {
				if said.Result == nil {
					a.process.signal(syscall.SIGKILL) // what it started
				}
				return said.Result
			}
			if said.Printed != "" {
				_, _ = io.WriteString(a.output.To(channels[said.Printed]), said.Text) // a listener cannot fail
				continue
			}
			open++
			go func() {
				a.serve(serving, said.call)
				served <- struct{}{}
			}()
		}
	}
}

func (a *attendant) serve(ctx context.Context, asked call) {
	if asked.CleanUp {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), remoteCleanUpTime)
		defer cancel()
	}
	answer, err := a.carryOut(ctx, asked)
	if err != nil {
		answer.fail(err)
	}
	a.mutex.Lock()
	switch {
	case asked.CleanUp:
	case errors.Is(err, connection.ErrStillRunning):
		a.abandoned = err
	case err != nil || a.step.Host.IsPlainSSH() && (asked.Verb == "connect" || errors.Is(a.trouble, connection.ErrLost)): // or it is over
		a.trouble, a.refused = err, asked.Verb == "complete"
	}
	a.mutex.Unlock()
	answer.ID = asked.ID
	a.process.answer(answer)
}

func (a *attendant) carryOut(ctx context.Context, asked call) (answer reply, err error) {
	switch asked.Verb {
	case "prompt":
		answer.Password, err = a.Pool.Ask(ctx, question(asked.Prompt))
		return answer, err
	case "remember":
		a.Memory.keep(a.step, a.Check, a.Settings.PythonPath, asked.Facts)
		return answer, nil
	case "again":
		answer.Again = a.Server.stock.wants(a.step.Cube.ID)
		a.wasWanted.Store(answer.Again)
		return answer, nil
	case "complete":
		return a.complete(ctx, asked)
	}
	if err := a.checkOutputsReach(asked); err != nil {
		return answer, err
	}
	c := a.Pool.SSH(a.step.Host, asked.Target)
	a.mutex.Lock()
	a.used[c] = true
	early := a.early[asked.Target]
	delete(a.early, asked.Target)
	a.mutex.Unlock()
	switch asked.Verb {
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
	return a.runCommands(ctx, c, asked)
}

// release keeps the worker for another step of the cube, or else lets it end.
func (a *attendant) release(ended *result, isSignalled bool) {
	stock, cube := &a.Server.stock, a.step.Cube.ID
	switch {
	case ended == nil || isSignalled:
	case ended.Reusable && stock.keep(cube, a.process):
		return
	case !ended.Reusable && a.wasWanted.Load():
		stock.giveUp(cube)
	}
	a.process.close()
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
func (a *attendant) refresh(ctx context.Context) error {
	var logins errgroup.Group
	for c := range a.used {
		logins.Go(func() error { return c.Refresh(ctx) })
	}
	return logins.Wait()
}
