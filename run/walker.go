// Package run deploys a plan. The walker decides which step runs when, and what
// a failure stops; an Executor runs one step; an Observer is told of both.
package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"nopy/model/host"
	"nopy/model/plan"
)

// Executor runs steps. It is called from one goroutine for each host under way.
type Executor interface {
	// Run returns when the step has ended and all its output is written.
	Run(ctx context.Context, step *plan.Step, output io.Writer) Outcome
	// Leave is called once no step is left to run on a host.
	Leave(finished host.Host)
}

// Observer follows a run. Calls for different hosts may come at the same time.
type Observer interface {
	// Started returns the writer for the step's output.
	Started(step *plan.Step) io.Writer
	// Ended is called once for every step that was to run, skipped ones too.
	Ended(result Result)
}

// Walker runs each host's steps in order, and several hosts at once.
type Walker struct {
	Executor        Executor
	Observer        Observer
	Parallel        int
	ContinueOnError bool
	// Checking tells that the executor applies nothing, so a step may fail only for want of an earlier one.
	Checking bool
}

// Run deploys the plan and returns the results in its order.
func (w Walker) Run(ctx context.Context, resolved *plan.Plan) []Result {
	var stoppedBy atomic.Pointer[plan.Step]
	var hosts errgroup.Group
	hosts.SetLimit(max(1, w.Parallel))
	results := make([][]Result, len(resolved.Hosts))
	for i, hostPlan := range resolved.Hosts {
		hosts.Go(func() error {
			walk := hostWalk{Walker: w, HostPlan: hostPlan, stoppedBy: &stoppedBy, blocked: map[*plan.Step]string{}}
			results[i] = walk.run(ctx)
			return nil
		})
	}
	_ = hosts.Wait() // failures are results
	return slices.Concat(results...)
}

type hostWalk struct {
	Walker
	*plan.HostPlan
	stoppedBy *atomic.Pointer[plan.Step]
	// blocked says why a step must be skipped.
	blocked map[*plan.Step]string
	// unapplied is the first step that a check found would change the host.
	unapplied *plan.Step
}

func (h *hostWalk) run(ctx context.Context) []Result {
	var results []Result
	defer h.Executor.Leave(h.Host)
	for _, step := range h.Steps {
		result := Result{Step: step, Outcome: Outcome{Status: Skipped, Reason: h.whySkip(ctx, step)}}
		if result.Reason == "" {
			result = h.execute(ctx, step)
		}
		h.Observer.Ended(result)
		results = append(results, result)
	}
	return results
}

func (h *hostWalk) whySkip(ctx context.Context, step *plan.Step) string {
	failed := h.stoppedBy.Load()
	switch {
	case h.blocked[step] != "":
		return h.blocked[step]
	case ctx.Err() != nil:
		return "the run was interrupted"
	case failed != nil:
		return fmt.Sprintf("the run stopped when %s failed on %s", failed.Cube.ID, failed.Host.Spec)
	default:
		return ""
	}
}

func (h *hostWalk) execute(ctx context.Context, step *plan.Step) Result {
	output := h.Observer.Started(step)
	started := time.Now()
	outcome := h.Executor.Run(ctx, step, output)
	switch {
	case h.unapplied != nil && outcome.Status == Failed && !outcome.Unreachable:
		outcome.Status, outcome.Reason = Skipped, fmt.Sprintf("could not be judged, because %s has not been applied (%s)", h.unapplied.Cube.ID, outcome.Reason)
	case h.unapplied != nil && outcome.Status.Done():
		outcome.Reason = fmt.Sprintf("could not be judged in full, because %s has not been applied", h.unapplied.Cube.ID)
	case h.Checking && outcome.Status == Changed:
		h.unapplied = step
	case outcome.Status == Failed:
		h.fail(step, outcome.Unreachable)
	}
	return Result{Step: step, Outcome: outcome, Duration: time.Since(started)}
}

func (h *hostWalk) fail(step *plan.Step, unreachable bool) {
	if !h.ContinueOnError {
		h.stoppedBy.CompareAndSwap(nil, step)
	}
	affected, reason := h.Graph.Dependents(step), "it needs "+step.Cube.ID
	if unreachable {
		affected, reason = h.Steps, "the host is unreachable"
	}
	for _, other := range affected {
		h.blocked[other] = reason
	}
}
