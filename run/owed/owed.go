// Package owed runs the steps that were asked for with ifChanged, and sees to it
// that none is lost. Before a step that asks for one starts, a mark is left on
// the host of the step asked for. The mark stays until that step has run or has
// proved needless, so a later run finds it, from whatever folder or machine.
// claims.go says which steps of a later run pay it.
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
	e := &executor{Executor: inner, Settings: settings, run: rand.Text()[:8], debts: map[string]*debt{}, askedBy: map[string][]*debt{}, names: hoststate.Names{}.With(resolved.Hosts)}
	for position, step := range slices.Concat(resolved.Steps, resolved.Idle) { // one that --no-deps leaves out is owed all the same
		// Where no mark can be kept, the step always runs.
		if step.IfChanged == nil || !step.Host.HasShell() {
			continue
		}
		d := &debt{step: step, mark: e.markOf(step)}
		d.settled.Store(position >= len(resolved.Steps) && !step.LeftOut) // the run that is resumed has seen to it
		e.debts[step.ID] = d
		for _, asker := range step.IfChanged {
			e.askedBy[asker.ID] = append(e.askedBy[asker.ID], d)
		}
	}
	if len(e.debts) == 0 {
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
	// debts holds each ifChanged step by its id, and askedBy by the id of each step that asks for it.
	debts     map[string]*debt
	askedBy   map[string][]*debt
	names     hoststate.Names
	hostsLeft atomic.Int64
}

// debt is an ifChanged step, which this run may come to owe.
type debt struct {
	step *plan.Step
	mark hoststate.Mark
	// settled is true once the step is done.
	settled atomic.Bool

	mutex sync.Mutex
	// marked is true while this run's mark is on the host, and due once a step that asks may have changed something.
	marked, due bool
}

func (e *executor) markOf(step *plan.Step) hoststate.Mark {
	mark := hoststate.Mark{
		Step: hoststate.Digest(stemOf(step)), Run: e.run, ID: hoststate.Digest(step.ID), Variant: fingerprint.Portable(step),
		Cube: step.Cube.ID, Lock: e.Lock,
	}
	mark.Host = hoststate.Digest(step.Host.Name)
	for _, asker := range step.IfChanged {
		mark.Askers = append(mark.Askers, describe(asker, step))
	}
	return mark
}

func (e *executor) do(ctx context.Context, d *debt, calls ...hoststate.Call) (*hoststate.Listing, error) {
	c, err := e.Shell.ConnectionOf(d.step)
	if err != nil {
		return nil, err
	}
	ctx, cancel := pausable.WithLimit(ctx, e.Shell.Timeout)
	defer cancel()
	listing, err := e.Store.Do(ctx, c, calls...)
	if err != nil {
		return nil, fmt.Errorf("cannot keep track of %s in %s on %s: %w", d.step.Cube.ID, e.Store, d.step.Host.Spec, err)
	}
	return listing.Of(d.step.Host.Name, e.names), nil
}

func (e *executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	d := e.debts[step.ID]
	if d == nil {
		return e.runAsker(ctx, step, output)
	}
	listing, err := e.do(ctx, d, hoststate.ShowMarks)
	if err != nil {
		return run.Failure(ctx, err)
	}
	claims := e.claimsOn(d, listing.Marks)
	outcome := run.Outcome{Status: run.Unchanged, Reason: run.NotNeeded}
	if d.due || claims != nil { // every step that asks has ended
		outcome = e.runAsker(ctx, step, output)
		outcome.Owed = claims != nil
	}
	if !outcome.Status.Done() {
		return outcome
	}
	d.due = false
	d.settled.Store(true)
	if !e.Check && (d.marked || claims != nil) {
		// A mark that stays only costs a run of the step.
		if _, err := e.do(ctx, d, append(e.settlement(d, claims, listing.Marks), hoststate.DropMark(d.mark))...); err != nil {
			fmt.Fprintln(output.To(run.Script), "warning:", err)
		}
		d.marked = false
	}
	return outcome
}

// runAsker runs a step, with a mark in place for each that it asks for.
func (e *executor) runAsker(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	for _, d := range e.askedBy[step.ID] {
		if err := e.leaveMark(ctx, d); err != nil {
			return run.Failure(ctx, err)
		}
	}
	outcome := e.Executor.Run(ctx, step, output)
	for _, d := range e.askedBy[step.ID] {
		d.mutex.Lock()
		d.due = d.due || outcome.Status != run.Unchanged
		d.mutex.Unlock()
	}
	return outcome
}

func (e *executor) leaveMark(ctx context.Context, d *debt) (err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !d.marked && !e.Check {
		_, err = e.do(ctx, d, hoststate.PutMark(d.mark))
		d.marked = err == nil
	}
	return err
}

// Leave takes back the marks of steps that were skipped although nothing that asks for them had changed.
func (e *executor) Leave(finished host.Host) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	isLast := e.hostsLeft.Add(-1) == 0
	for _, d := range e.debts {
		if (d.step.LeftOut && isLast || !d.step.LeftOut && d.step.Host == finished) && d.marked && !d.due {
			_, _ = e.do(ctx, d, hoststate.DropMark(d.mark)) // a mark that stays only costs a run of the step
		}
	}
	e.Executor.Leave(finished)
}
