// Package run carries out a plan. The Scheduler decides which step starts when,
// and what a failure stops. It knows no kind of step and no kind of host: an
// Executor runs each step, and all that happens is told as a stream of events.
package run

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"nopy/dag"
	"nopy/model/host"
	"nopy/model/plan"
)

// Executor runs steps, several at once but never two on one host, local tasks aside.
type Executor interface {
	// Run returns when the step has ended and all its output is written.
	Run(ctx context.Context, step *plan.Step, output *Output) Outcome
	// Leave is called once no step is left to run on a host.
	Leave(finished host.Host)
}

// Scheduler starts a step when all that it needs is done, its turn has come, its host is
// idle and a slot is free. Of several such steps, it starts the one that comes first in the plan.
type Scheduler struct {
	Executor Executor
	// Slots is how many hosts are busy at once. A stage with a wider window gets as many as that, unless Capped.
	Slots  int
	Capped bool
	// Jobs is how many local tasks run at once.
	Jobs            int
	ContinueOnError bool
	// ID is what each step sees as $NOPY_RUN.
	ID string
	// OpenTurns go first in their stages, whose other turns wait until they have ended.
	OpenTurns map[*plan.Turn]bool
	// EndedService returns a service that was done and has ended since, or nil. That stops the run, whatever ContinueOnError says.
	EndedService func() *plan.Step
	// Notify tells the user why a run goes on after a signal.
	Notify func(message string)
}

// Run returns when each step of the plan has ended or was skipped. The end of the context stops all steps but those of onFailure hooks.
func (s Scheduler) Run(ctx context.Context, resolved *plan.Plan, emit Listener) {
	state := newSchedule(s, resolved, emit)
	defer state.leaving.Wait()
	for stopped := ctx.Done(); ; {
		state.startReady(ctx)
		state.explainDelay(ctx)
		if state.running == 0 {
			if !state.startOneEarly() {
				return
			}
			continue
		}
		select {
		case <-stopped:
			stopped = nil
		case ended := <-state.ended:
			state.occupy(ended.Step, -1)
			// An executor may skip a step that a check cannot judge, which holds nothing back.
			state.finish(ended.position, ended.Result, !ended.Status.Done() && ended.Status != Skipped)
		}
	}
}

// schedule is the state of one run.
type schedule struct {
	Scheduler
	*waits
	emit  Listener
	hosts map[host.Host]*hostQueue
	// startable holds the first ready step of each host with room. startReady drops the entries that have become stale.
	startable dag.Queue
	// statuses has an entry for each step of the run.
	statuses        map[*plan.Step]Status
	started, failed map[*plan.Step]bool
	// handled says, by a cube's own step, whether its onFailure steps are needed.
	handled                             map[*plan.Step]bool
	stoppedBy                           *plan.Step
	running, runningHandlers, busyHosts int
	hasExplained                        bool
	ended                               chan stepEnd
	leaving                             sync.WaitGroup
	// isAttached is true while a step has nopy's input and output. It runs alone.
	isAttached bool
}

type hostQueue struct {
	ready         dag.Queue
	left, running int
	// exclusive is true while a step runs that shares the host with none.
	exclusive, unreachable bool
}

type stepEnd struct {
	position int
	Result
}

func newSchedule(scheduler Scheduler, resolved *plan.Plan, emit Listener) *schedule {
	s := &schedule{
		Scheduler: scheduler, emit: emit, hosts: map[host.Host]*hostQueue{}, ended: make(chan stepEnd),
		statuses: map[*plan.Step]Status{}, started: map[*plan.Step]bool{}, failed: map[*plan.Step]bool{}, handled: map[*plan.Step]bool{},
	}
	for _, step := range resolved.Steps {
		s.statuses[step] = Pending
		if s.hosts[step.Host] == nil {
			s.hosts[step.Host] = &hostQueue{}
		}
		s.hosts[step.Host].left++
	}
	s.waits = newWaits(resolved, s.Jobs > 1, s.OpenTurns, s.window, func(position int) {
		queue := s.hosts[resolved.Steps[position].Host]
		queue.ready.Push(position)
		s.offer(queue)
	})
	return s
}

func (s Scheduler) window(stage *plan.Stage) int {
	slots := max(1, s.Slots)
	if s.Capped {
		return min(slots, cmp.Or(stage.Window, slots))
	}
	return cmp.Or(stage.Window, slots)
}

func (s Scheduler) slotsFor(step *plan.Step) int {
	slots := max(1, s.Slots)
	for turn := range step.Turns() {
		slots = max(slots, s.window(turn.Stage))
	}
	return slots
}

func (s *schedule) hasRoom(queue *hostQueue) bool {
	return len(queue.ready) > 0 && (queue.running == 0 || queue.running < s.Jobs && !queue.exclusive && s.steps[queue.ready[0]].SharesHost())
}

func (s *schedule) offer(queue *hostQueue) {
	if s.hasRoom(queue) {
		s.startable.Push(queue.ready[0])
	}
}

// occupy counts a step that starts, or with -1 one that ends.
func (s *schedule) occupy(step *plan.Step, change int) {
	s.running += change
	s.isAttached = change > 0 && step.Cube.IsAttached()
	if step.OnFailure != nil {
		s.runningHandlers += change
	}
	queue := s.hosts[step.Host]
	if !isRemoteService(step) {
		s.busyHosts += min(1, queue.running+change) - min(1, queue.running)
	}
	queue.running += change
	queue.exclusive = change > 0 && !step.SharesHost()
}

// isRemoteService reports whether a step takes no slot. One host's service may get ready only once another's has started.
func isRemoteService(step *plan.Step) bool { return step.Cube.IsService() && !step.Cube.IsLocalTask() }

func (s *schedule) startReady(ctx context.Context) {
	if s.stoppedBy == nil && s.EndedService != nil {
		s.stoppedBy = s.EndedService()
	}
	var starting, heldBack []int
	for len(s.startable) > 0 {
		position := s.startable[0]
		step := s.steps[position]
		queue := s.hosts[step.Host]
		if queue.running == 0 && s.busyHosts >= s.slotsFor(step) && !isRemoteService(step) {
			break
		}
		if s.running > 0 && (s.isAttached || step.Cube.IsAttached()) {
			break
		}
		s.startable.Pop()
		if !s.hasRoom(queue) || queue.ready[0] != position {
			continue // it is offered again when its host has room
		}
		if s.awaitsStop(ctx, step) {
			heldBack = append(heldBack, position)
			continue
		}
		queue.ready.Pop()
		if outcome := s.outcomeWithoutRunning(ctx, position); outcome.Status != "" {
			s.finish(position, Result{Step: step, Outcome: outcome}, outcome.Status == Skipped)
			continue
		}
		starting = append(starting, position)
		s.started[step] = true
		s.occupy(step, 1)
		s.noteStart(step)
		s.offer(queue)
	}
	for _, position := range heldBack {
		s.startable.Push(position)
	}
	for _, position := range starting {
		step := s.steps[position]
		output := &Output{Alone: s.running == 1, AheadOfTurn: s.isAheadOfTurn(step), Env: environmentOf(step, s.ID), step: step, emit: s.emit}
		go func() { s.ended <- stepEnd{position, s.execute(ctx, output)} }()
	}
}

// outcomeWithoutRunning returns how a step ends that must not or need not run. For any other it has no status.
func (s *schedule) outcomeWithoutRunning(ctx context.Context, position int) Outcome {
	step := s.steps[position]
	skipped := func(format string, args ...any) Outcome {
		return Outcome{Status: Skipped, Reason: fmt.Sprintf(format, args...)}
	}
	isHandler := step.OnFailure != nil
	blocker := s.blockedBy[position]
	stageFailure := s.failureBeforeTurnOf(step)
	switch {
	case isHandler && !s.isNeeded(ctx, step):
		return Outcome{Status: Unchanged, Reason: NotNeeded}
	case s.hosts[step.Host].unreachable:
		return skipped("the host is unreachable")
	case ctx.Err() != nil && !isHandler && !s.failed[blocker]:
		return skipped("the run was interrupted")
	case blocker != nil && blocker.Host == step.Host && s.failed[blocker]:
		return skipped("it needs %s", blocker.Cube.ID)
	case blocker != nil && (s.failed[blocker] || s.stoppedBy == nil || isHandler || s.mustFinishTurn(step)):
		return skipped("it needs %s on %s", blocker.Cube.ID, blocker.Host.Spec)
	case stageFailure != nil:
		return skipped("the stage stopped when %s failed on %s", stageFailure.Cube.ID, stageFailure.Host.Spec)
	case s.stoppedBy != nil && !isHandler && !s.mustFinishTurn(step):
		return skipped("the run stopped when %s failed on %s", s.stoppedBy.Cube.ID, s.stoppedBy.Host.Spec)
	default:
		return Outcome{}
	}
}

func (s *schedule) execute(ctx context.Context, output *Output) Result {
	step, started := output.step, time.Now()
	if step.OnFailure != nil {
		ctx = context.WithoutCancel(ctx)
	}
	s.emit(Event{Kind: Started, Result: Result{Step: step}, Time: started, Alone: output.Alone})
	outcome := s.Executor.Run(ctx, step, output)
	return Result{Step: step, Outcome: outcome, Duration: time.Since(started)}
}

func (s *schedule) finish(position int, result Result, holdsBack bool) {
	step := result.Step
	s.emit(Event{Kind: Ended, Result: result, Time: time.Now()})
	queue := s.hosts[step.Host]
	s.statuses[step] = result.Status
	queue.unreachable = queue.unreachable || result.HostIsGone()
	if result.Status == Failed {
		s.failed[step] = true
		s.noteFailure(step)
		if !s.ContinueOnError && s.stoppedBy == nil {
			s.stoppedBy = step
		}
	}
	s.noteEnd(position, holdsBack)
	s.offer(queue)
	queue.left--
	if queue.left == 0 {
		s.leaving.Go(func() { s.Executor.Leave(step.Host) })
	}
}
