// Package owed runs the steps that were requested with ifChanged, so that none is lost. Before the requesting step
// starts, a mark is left on the host of the requested one. The mark stays until that step has run or has
// proved needless, so a later run finds it, from whatever folder or machine.
// match.go says which steps of a later run clear it.
package owed

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nopy/internal/pausable"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/run/hoststate"
	"nopy/run/shell"
)

// Settings say where the marks are kept.
type Settings struct {
	Shell *shell.Runner
	Store hoststate.Store
	// Lock is the name of the project's lock.
	Lock string
	// Check leaves the marks as they are.
	Check bool
}

// Around returns an executor that runs an ifChanged step only when it is owed.
func Around(inner run.Executor, resolved *plan.Plan, settings Settings) run.Executor {
	e := &executor{Executor: inner, Settings: settings, run: rand.Text()[:8], conditionals: map[string]*conditional{}, requestedBy: map[string][]*conditional{}, names: hoststate.Names{}.With(resolved.Hosts)}
	for position, step := range slices.Concat(resolved.Steps, resolved.Idle) { // one that --no-deps leaves out is owed all the same
		// Where no mark can be kept, the step always runs.
		if step.IfChanged == nil || !step.Host.HasShell() {
			continue
		}
		c := &conditional{step: step, mark: e.markOf(step)}
		c.done.Store(position >= len(resolved.Steps) && !step.LeftOut) // the run that is resumed has seen to it
		e.conditionals[step.ID] = c
		for _, requester := range step.IfChanged {
			e.requestedBy[requester.ID] = append(e.requestedBy[requester.ID], c)
		}
	}
	if len(e.conditionals) == 0 {
		return inner
	}
	for _, share := range resolved.ByHost() {
		e.hostsLeft.Add(int64(min(1, len(share.Steps))))
	}
	return e
}

type executor struct {
	run.Executor
	Settings
	// run tells this run's marks from those of earlier ones.
	run string
	// conditionals holds each ifChanged step by its id, and requestedBy by the id of each step that asks for it.
	conditionals map[string]*conditional
	requestedBy  map[string][]*conditional
	names        hoststate.Names
	hostsLeft    atomic.Int64
}

// conditional is an ifChanged step, which this run may come to owe.
type conditional struct {
	step *plan.Step
	mark hoststate.Mark
	// done is true once the step has run or has proved needless.
	done atomic.Bool

	mutex sync.Mutex
	// marked is true while this run's mark is on the host, and due once a requester may have changed something.
	marked, due bool
}

func (e *executor) markOf(step *plan.Step) hoststate.Mark {
	mark := hoststate.Mark{
		Step: hoststate.Digest(stemOf(step)), Run: e.run, ID: hoststate.Digest(step.ID), Variant: fingerprint.Portable(step),
		Cube: step.Cube.ID, Lock: e.Lock,
	}
	mark.Host = hoststate.Digest(step.Host.Name)
	for _, requester := range step.IfChanged {
		mark.Requesters = append(mark.Requesters, describe(requester, step))
	}
	return mark
}

func (e *executor) do(ctx context.Context, c *conditional, calls ...hoststate.Call) (*hoststate.Listing, error) {
	conn, err := e.Shell.ConnectionOf(c.step)
	if err != nil {
		return nil, err
	}
	ctx, cancel := pausable.WithLimit(ctx, e.Shell.Timeout)
	defer cancel()
	listing, err := e.Store.Do(ctx, conn, calls...)
	if err != nil {
		return nil, fmt.Errorf("cannot keep track of %s in %s on %s: %w", c.step.Cube.ID, e.Store, c.step.Host.Spec, err)
	}
	return listing.Of(c.step.Host.Name, e.names), nil
}

func (e *executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	c := e.conditionals[step.ID]
	if c == nil {
		return e.runRequester(ctx, step, output)
	}
	listing, err := e.do(ctx, c, hoststate.ShowMarks)
	if err != nil {
		return run.Failure(ctx, err)
	}
	earlier := e.marksFor(c, listing.Marks)
	outcome := run.Outcome{Status: run.Unchanged, Reason: run.NotNeeded}
	if c.due || earlier != nil { // every requester has ended
		outcome = e.runRequester(ctx, step, output)
		outcome.Owed = earlier != nil
	}
	if !outcome.Status.Done() {
		return outcome
	}
	c.due = false
	c.done.Store(true)
	if !e.Check && (c.marked || earlier != nil) {
		// A mark that stays only costs a run of the step.
		if _, err := e.do(ctx, c, append(e.markUpdates(c, earlier, listing.Marks), hoststate.DropMark(c.mark))...); err != nil {
			fmt.Fprintln(output.To(run.Script), "warning:", err)
		}
		c.marked = false
	}
	return outcome
}

// runRequester runs a step, with a mark in place for each that it asks for.
func (e *executor) runRequester(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	for _, c := range e.requestedBy[step.ID] {
		if err := e.leaveMark(ctx, c); err != nil {
			return run.Failure(ctx, err)
		}
	}
	outcome := e.Executor.Run(ctx, step, output)
	for _, c := range e.requestedBy[step.ID] {
		c.mutex.Lock()
		c.due = c.due || outcome.Status != run.Unchanged
		c.mutex.Unlock()
	}
	return outcome
}

func (e *executor) leaveMark(ctx context.Context, c *conditional) (err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.marked && !e.Check {
		_, err = e.do(ctx, c, hoststate.PutMark(c.mark))
		c.marked = err == nil
	}
	return err
}

// Leave takes back the marks of steps that were skipped although nothing that asks for them had changed.
func (e *executor) Leave(finished host.Host) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	isLast := e.hostsLeft.Add(-1) == 0
	for _, c := range e.conditionals {
		if (c.step.LeftOut && isLast || !c.step.LeftOut && c.step.Host == finished) && c.marked && !c.due {
			_, _ = e.do(ctx, c, hoststate.DropMark(c.mark)) // a mark that stays only costs a run of the step
		}
	}
	e.Executor.Leave(finished)
}
