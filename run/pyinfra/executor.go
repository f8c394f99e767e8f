package pyinfra

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run"
)

// cleanUpTime is how long a stopped pyinfra gets to remove its containers and temporary files.
const cleanUpTime = 2 * time.Second

// Executor runs each step in a process of the Server.
type Executor struct {
	Server      *Server
	Settings    Settings
	SSHPassword string
	// Check has pyinfra find out what would change, and change nothing.
	Check bool
	// Timeout bounds a step, less the time it waits for a password. Zero means no limit.
	Timeout time.Duration
	// Password answers pyinfra's prompts.
	Password func(ctx context.Context, prompt string) (string, error)

	// Images holds the container image that each host has reached. A resumed run starts with some.
	Images map[string]string

	mutex sync.Mutex
}

// Leave has nothing to let go of: each step logs in for itself.
func (e *Executor) Leave(host.Host) {}

// Run runs a step. On a host that builds a container image, it starts from the image of the last step that succeeded.
func (e *Executor) Run(ctx context.Context, step *plan.Step, output io.Writer) run.Outcome {
	e.mutex.Lock()
	image := e.Images[step.Host.Spec]
	e.mutex.Unlock()
	outcome := e.run(ctx, step, image, output)
	if !step.Host.BuildsImage() {
		outcome.Image = "" // in an inventory it is the image of just one of the hosts
	}
	if outcome.Image != "" {
		e.mutex.Lock()
		defer e.mutex.Unlock()
		e.Images[step.Host.Spec] = outcome.Image
	}
	return outcome
}

func (e *Executor) run(ctx context.Context, step *plan.Step, image string, output io.Writer) run.Outcome {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	p, err := e.begin(ctx, step, image)
	if ctx.Err() != nil && err != nil {
		return run.Outcome{Status: run.Interrupted, Reason: "stopped before it began"}
	} else if err != nil {
		return run.Outcome{Status: run.Failed, Reason: "cannot start pyinfra: " + err.Error()}
	}
	defer p.close()
	defer p.relay(output)()

	ended, refusal := e.follow(ctx, p, stop)
	if ended == nil {
		p.signal(syscall.SIGINT)
		ended = awaitResult(p)
		p.signal(syscall.SIGKILL)
	}
	outcome := ended.judge(e.Check)
	switch cause := context.Cause(ctx); {
	case outcome.Status.Done():
	case errors.Is(cause, errTimeout):
		outcome.Reason = fmt.Sprintf("timed out after %s, so the step may be partly applied", e.Timeout)
	case cause != nil:
		outcome.Status, outcome.Reason = run.Interrupted, "stopped, so the step may be partly applied"
	case p.pid == 0:
		outcome.Reason = "pyinfra 3 could not be loaded, and nothing was run; see `nopy doctor`"
	case refusal != nil:
		outcome.Reason = refusal.Error()
	case outcome.Unreachable && p.askedForPassword:
		outcome.Reason += "; check the key's passphrase"
	}
	return outcome
}

var errTimeout = errors.New("timed out")

func (e *Executor) begin(ctx context.Context, step *plan.Step, image string) (*process, error) {
	p, err := e.Server.start(ctx)
	if err != nil {
		return nil, err
	}
	spelling := Spelling{
		Word:     func(word string) string { return word },
		Data:     func(variable plan.Variable) string { return variable.Key + "=" + string(variable.Value) },
		Password: e.SSHPassword,
	}
	if e.Check {
		spelling.Options = append(spelling.Options, "--dry")
	}
	if image != "" {
		spelling.Options = append(spelling.Options, "--data", ImageKey+"="+string(vars.Text(image)))
	}
	p.answer(map[string]any{"arguments": Arguments(step, e.Settings, spelling), "check": e.Check, "terse": e.Settings.Verbosity == 0 && !e.Settings.Debug})
	return p, nil
}

// follow answers the process until it has a result, is gone, or must be stopped.
func (e *Executor) follow(ctx context.Context, p *process, stop context.CancelCauseFunc) (ended *result, refusal error) {
	deadline := time.Now().Add(e.Timeout)
	for {
		var timeUp <-chan time.Time
		if e.Timeout > 0 {
			timeUp = time.After(time.Until(deadline))
		}
		select {
		case <-ctx.Done():
			return nil, refusal
		case <-timeUp:
			stop(errTimeout)
		case said, alive := <-p.messages:
			if !alive || said.Result != nil {
				return said.Result, refusal
			}
			asked := time.Now()
			if err := e.reply(ctx, p, said); err != nil {
				refusal = err
			}
			deadline = deadline.Add(time.Since(asked))
		}
	}
}

func (e *Executor) reply(ctx context.Context, p *process, said message) error {
	if said.Prompt == nil {
		if ctx.Err() == nil {
			p.answer(true)
		}
		return nil
	}
	p.askedForPassword = true
	password, err := e.Password(ctx, *said.Prompt)
	if err != nil {
		p.answer(map[string]string{"error": err.Error()})
		return err
	}
	p.answer(map[string]string{"password": password})
	return nil
}

func awaitResult(p *process) *result {
	for timeUp := time.After(cleanUpTime); ; {
		select {
		case <-timeUp:
			return nil
		case said, alive := <-p.messages:
			if !alive || said.Result != nil {
				return said.Result
			}
		}
	}
}
