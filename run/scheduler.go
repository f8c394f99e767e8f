// Package run carries out a plan. The Scheduler decides which step starts when,
// and what a failure stops. It knows no kind of step and no kind of host: an
// Executor runs each step, and all that happens is told as a stream of events.
package run

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"nopy/dag"
	"nopy/model/host"
	"nopy/model/plan"
)

// Executor runs steps, several at once but never two on one host.
type Executor interface {
	// Run returns when the step has ended and all its output is written.
	Run(ctx context.Context, step *plan.Step, output io.Writer) Outcome
	// Leave is called once no step is left to run on a host.
	Leave(finished host.Host)
}

// Scheduler starts a step when all that it needs is done, its host is idle and a
// slot is free. Of several such steps, it starts the one that comes first in the plan.
type Scheduler struct {
	Executor        Executor
	Slots           int
	ContinueOnError bool
}

// Run returns when each of the steps has ended or was skipped. A step that is not among them counts as done.
func (s Scheduler) Run(ctx context.Context, steps []*plan.Step, emit Listener) {
	state := newSchedule(s, steps, emit)
	defer state.leaving.Wait()
	for state.startReady(ctx); state.running > 0; state.startReady(ctx) {
		ended := <-state.ended
		state.running--
		state.finish(ended.position, ended.Result)
	}
}

// schedule is the state of one run. Steps go by their position in the plan.
type schedule struct {
	Scheduler
	steps    []*plan.Step
	emit     Listener
	frontier *dag.Frontier
	hosts    map[host.Host]*hostQueue
	// startable holds the first ready step of each idle host, and some that were so once.
	startable dag.Queue
	// lacks holds, for a step that must be skipped, the failed step that it needs.
	lacks     map[int]*plan.Step
	stoppedBy *plan.Step
	running   int
	ended     chan ending
	leaving   sync.WaitGroup
}

type hostQueue struct {
	ready             dag.Queue
	left              int
	busy, unreachable bool
}

type ending struct {
	position int
	Result
}

func newSchedule(scheduler Scheduler, steps []*plan.Step, emit Listener) *schedule {
	s := &schedule{
		Scheduler: scheduler, steps: steps, emit: emit, frontier: dag.NewFrontier(len(steps)),
		hosts: map[host.Host]*hostQueue{}, lacks: map[int]*plan.Step{}, ended: make(chan ending),
	}
	positions := make(map[string]int, len(steps))
	for position, step := range steps {
		for _, id := range step.Needs {
			if needed, planned := positions[id]; planned {
				s.frontier.Connect(needed, position)
			}
		}
		if positions[step.ID] = position; s.hosts[step.Host] == nil {
			s.hosts[step.Host] = &hostQueue{}
		}
		s.hosts[step.Host].left++
		s.queueIfReady(position)
	}
	return s
}

func (s *schedule) queueIfReady(position int) {
	if queue := s.hosts[s.steps[position].Host]; s.frontier.Ready(position) {
		queue.ready.Push(position)
		s.offer(queue)
	}
}

func (s *schedule) offer(queue *hostQueue) {
	if !queue.busy && len(queue.ready) > 0 {
		s.startable.Push(queue.ready[0])
	}
}

func (s *schedule) startReady(ctx context.Context) {
	for len(s.startable) > 0 && s.running < max(1, s.Slots) {
		position := s.startable.Pop()
		step := s.steps[position]
		queue := s.hosts[step.Host]
		if queue.busy {
			continue // it is offered again when its host is idle
		}
		queue.busy = true
		queue.ready.Pop()
		if reason := s.whySkip(ctx, position); reason != "" {
			s.finish(position, Result{Step: step, Outcome: Outcome{Status: Skipped, Reason: reason}})
			continue
		}
		s.running++
		go func() { s.ended <- ending{position, s.execute(ctx, step)} }()
	}
}

func (s *schedule) whySkip(ctx context.Context, position int) string {
	switch {
	case s.hosts[s.steps[position].Host].unreachable:
		return "the host is unreachable"
	case s.lacks[position] != nil:
		return "it needs " + s.lacks[position].Cube.ID
	case ctx.Err() != nil:
		return "the run was interrupted"
	case s.stoppedBy != nil:
		return fmt.Sprintf("the run stopped when %s failed on %s", s.stoppedBy.Cube.ID, s.stoppedBy.Host.Spec)
	default:
		return ""
	}
}

func (s *schedule) execute(ctx context.Context, step *plan.Step) Result {
	started := time.Now()
	s.emit(Event{Kind: Started, Result: Result{Step: step}, Time: started})
	outcome := s.Executor.Run(ctx, step, Printer(step, s.emit))
	return Result{Step: step, Outcome: outcome, Duration: time.Since(started)}
}

func (s *schedule) finish(position int, result Result) {
	s.emit(Event{Kind: Ended, Result: result, Time: time.Now()})
	queue, lacking := s.hosts[result.Step.Host], s.lacks[position]
	queue.unreachable = queue.unreachable || result.Unreachable
	if lacking == nil && (result.Status == Failed || queue.unreachable) {
		lacking = result.Step
	}
	if result.Status == Failed && !s.ContinueOnError && s.stoppedBy == nil {
		s.stoppedBy = result.Step
	}
	for _, next := range s.frontier.Finish(position) {
		if lacking != nil {
			s.lacks[next] = lacking
		}
		s.queueIfReady(next)
	}
	queue.busy = false
	s.offer(queue)
	if queue.left--; queue.left == 0 {
		s.leaving.Go(func() { s.Executor.Leave(result.Step.Host) })
	}
}
