// Package service keeps the tasks that do not end by themselves running, beyond their steps and, in a watch, beyond their run.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"nopy/model/plan"
	"nopy/run"
)

// Display shows what becomes of services.
type Display interface {
	// Lines returns where a service's two streams go. They get its text unmasked.
	Lines(step *plan.Step) (stdout, stderr io.WriteCloser)
	// Ended tells of a service that has ended by itself, after it had counted as done.
	Ended(result run.Result)
}

// Program is what a service does.
type Program struct {
	// State stands for all that it runs with. A running service with the same state is left alone.
	State string
	// Run calls started once the program runs, and returns when that has ended. The end of the context stops it, and is then its error.
	Run func(ctx context.Context, stdout, stderr io.Writer, started func()) error
	// AwaitReady returns once the service can be used.
	AwaitReady func(ctx context.Context) error
}

// Supervisor starts and stops services. Make one with New.
type Supervisor struct {
	display Display
	// broken ends at the first service that ends by itself.
	broken    context.Context
	setBroken context.CancelCauseFunc

	mutex sync.Mutex
	// services are in the order of their start.
	services []*service
}

type service struct {
	step  *plan.Step
	state string
	stop  context.CancelFunc
	// life ends when the program has, and its cause says how.
	life context.Context
	// noteEnd is set once the service has counted as done. It acts only once.
	noteEnd func()
}

// Exit is the cause with which a service that has ended by itself stops its run.
type Exit struct{ run.Result }

func (e Exit) Error() string { return e.Step.Cube.ID + " failed: " + e.Reason }

// New returns a supervisor under which the end of one service fails the run.
func New(display Display) *Supervisor {
	s := &Supervisor{display: display}
	s.broken, s.setBroken = context.WithCancelCause(context.Background())
	return s
}

// NewForWatch returns one under which such a service is only shown. The next run starts it again.
func NewForWatch(display Display) *Supervisor {
	return &Supervisor{display: display, broken: context.Background(), setBroken: func(error) {}}
}

// Start starts a step's program, in the place of an outdated one, and returns when it is ready.
func (s *Supervisor) Start(ctx context.Context, step *plan.Step, program Program) (isNew bool, _ error) {
	if earlier := s.find(step.ID); earlier != nil && earlier.life.Err() == nil && earlier.state == program.State && !step.Forced {
		return false, nil
	}
	s.stop(func(other *service) bool { return other.step.ID == step.ID })
	running, started := s.launch(step, program)
	ctx, cancel := Until(ctx, running.life)
	defer cancel()
	var err error
	select {
	case <-started:
		err = program.AwaitReady(ctx)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		s.stop(func(other *service) bool { return other == running })
		return true, err
	}
	running.noteEnd = sync.OnceFunc(func() { s.noteEnd(running) })
	context.AfterFunc(running.life, running.noteEnd)
	return true, nil
}

// Until returns a context that also ends with another, and then has that one's cause.
func Until(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		detach()
		cancel(nil)
	}
}

func (s *Supervisor) find(id string) *service {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if i := slices.IndexFunc(s.services, func(other *service) bool { return other.step.ID == id }); i >= 0 {
		return s.services[i]
	}
	return nil
}

func (s *Supervisor) launch(step *plan.Step, program Program) (*service, <-chan struct{}) {
	ctx, stop := context.WithCancel(context.Background()) // a signal must not reach all services at once
	life, end := context.WithCancelCause(context.Background())
	launched := &service{step: step, state: program.State, stop: stop, life: life, noteEnd: func() {}}
	s.mutex.Lock()
	s.services = append(s.services, launched)
	s.mutex.Unlock()
	started := make(chan struct{})
	go func() {
		stdout, stderr := s.display.Lines(step)
		err := program.Run(ctx, stdout, stderr, sync.OnceFunc(func() { close(started) }))
		stdout.Close()
		stderr.Close()
		if err == nil {
			err = errors.New("exit status 0, but a service must keep running\nrun its program in the foreground, or take the field service away")
		}
		end(fmt.Errorf("the service has ended: %w", err))
	}()
	return launched, started
}

func (s *Supervisor) noteEnd(ended *service) {
	if errors.Is(context.Cause(ended.life), context.Canceled) { // it was stopped
		return
	}
	result := run.Result{Step: ended.step, Outcome: run.Failure(context.Background(), context.Cause(ended.life))}
	s.display.Ended(result)
	s.setBroken(Exit{result})
}

// Broken returns a context that ends when a service ends by itself.
func (s *Supervisor) Broken() context.Context { return s.broken }

// Failure returns the result of the first service that has ended by itself. Without one it has no step.
func (s *Supervisor) Failure() run.Result {
	exit, _ := errors.AsType[Exit](context.Cause(s.broken))
	return exit.Result
}

// StopAll stops the services, last first, and returns when they and their children have ended.
func (s *Supervisor) StopAll() { s.stop(func(*service) bool { return true }) }

// KeepOnly stops the services that a plan does not have.
func (s *Supervisor) KeepOnly(resolved *plan.Plan) {
	s.stop(func(running *service) bool {
		return !slices.ContainsFunc(resolved.Steps, func(step *plan.Step) bool { return step.ID == running.step.ID && step.Cube.IsService() })
	})
}

func (s *Supervisor) stop(isChosen func(*service) bool) {
	s.mutex.Lock()
	chosen := slices.DeleteFunc(slices.Clone(s.services), func(other *service) bool { return !isChosen(other) })
	s.services = slices.DeleteFunc(s.services, isChosen)
	s.mutex.Unlock()
	for len(chosen) > 0 {
		last := chosen[len(chosen)-1]
		// One task's services on many hosts stop together, as they run.
		first := len(chosen) - 1
		for first > 0 && chosen[first-1].step.Cube == last.step.Cube && !last.step.Cube.IsLocalTask() {
			first--
		}
		for _, running := range chosen[first:] {
			running.stop()
		}
		for _, running := range chosen[first:] {
			<-running.life.Done()
			running.noteEnd() // it may have ended just before
		}
		chosen = chosen[:first]
	}
}
