package pyinfra

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"nopy/internal/plan"
	"nopy/run"
)

// earlyLoginLife bounds how long a login made ahead may wait: an idle connection can be dropped unseen.
const earlyLoginLife = 5 * time.Second

// earlyLogin is a process that connects for a step, then waits before it loads the deploy script.
type earlyLogin struct {
	expires time.Time
	// ready delivers the process, or nil when it did not get that far.
	ready chan *process
}

// Ahead logs in for a job over SSH.
func (e *Executor) Ahead(job run.Job) (cancel func()) {
	if !job.Step.Host.IsPlainSSH() || runsCodeBeforeLogin(job.Step) {
		return func() {}
	}
	login := &earlyLogin{expires: time.Now().Add(earlyLoginLife), ready: make(chan *process, 1)}
	ctx, stop := context.WithDeadline(context.Background(), login.expires)
	e.ahead.Store(job.Step, login)
	go func() { login.ready <- e.connect(ctx, job) }()
	return func() {
		stop()
		if _, unused := e.ahead.LoadAndDelete(job.Step); unused {
			(<-login.ready).discard()
		}
	}
}

func (e *Executor) connect(ctx context.Context, job run.Job) *process {
	p, err := e.begin(ctx, job)
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case said := <-p.messages:
			switch {
			case said.Connected:
				return p
			case said.Prompt != nil:
				err = e.reply(ctx, p, said)
			default:
				err = os.ErrProcessDone // the step's own attempt will show why
			}
		}
	}
	p.discard()
	return nil
}

func (e *Executor) takeEarlyLogin(ctx context.Context, job run.Job) *process {
	stored, found := e.ahead.Load(job.Step)
	if !found {
		return nil
	}
	login := stored.(*earlyLogin)
	select {
	case <-ctx.Done():
		return nil
	case p := <-login.ready:
		e.ahead.Delete(job.Step)
		if time.Now().After(login.expires) {
			p.discard()
			return nil
		}
		return p
	}
}

func (p *process) discard() {
	if p != nil {
		p.signal(syscall.SIGKILL)
		p.close()
	}
}

// runsCodeBeforeLogin reports whether pyinfra would run some of the cube's Python before it connects.
func runsCodeBeforeLogin(step *plan.Step) bool {
	_, noConfig := os.Stat(filepath.Join(step.Cube.Dir, "config.py"))
	_, noGroupData := os.Stat(filepath.Join(step.Cube.Dir, "group_data"))
	return noConfig == nil || noGroupData == nil
}
