// Package owed runs the steps that were asked for with ifChanged, and sees to it
// that none is lost. Before a step that asks for one starts, a mark is left on
// the host of the step asked for. The mark stays until that step has run or has
// proved needless, so a later run finds it, from whatever folder or machine.
//
// A step of the same id with another script or other values may be the same restart
// after a repair, or another project's. So it runs once too, but only leaves a receipt.
package owed

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nopy/connection"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/shell"
)

//go:embed marks.sh
var marksScript string

// Around returns an executor that runs an ifChanged step only when it is owed. In a check it leaves the marks as they are.
func Around(inner run.Executor, hosts *shell.Runner, resolved *plan.Plan, check bool) run.Executor {
	e := &executor{Executor: inner, shell: hosts, check: check, run: rand.Text()[:8], debts: map[string]*debt{}, askedBy: map[string][]*debt{}, names: map[string]bool{}}
	for _, step := range slices.Concat(resolved.Steps, resolved.Idle) { // one that --no-deps leaves out is owed all the same
		// Where no mark can be kept, the step always runs.
		if step.IfChanged == nil || !step.Host.HasShell() {
			continue
		}
		e.debts[step.ID] = &debt{step: step, variant: variantOf(step)}
		for _, asker := range step.IfChanged {
			e.askedBy[asker.ID] = append(e.askedBy[asker.ID], e.debts[step.ID])
		}
	}
	if len(e.debts) == 0 {
		return inner
	}
	for _, share := range resolved.ByHost() {
		e.hostsLeft.Add(int64(min(1, len(share.Steps))))
	}
	for _, target := range resolved.Hosts {
		e.names[digest(target.Name)] = true
	}
	return e
}

type executor struct {
	run.Executor
	shell *shell.Runner
	check bool
	// run tells this run's marks from those of earlier ones.
	run string
	// debts holds each ifChanged step by its id, and askedBy by the id of each step that asks for it.
	debts   map[string]*debt
	askedBy map[string][]*debt
	// names holds a digest of each host's name.
	names     map[string]bool
	hostsLeft atomic.Int64
}

// debt is an ifChanged step, which this run may come to owe.
type debt struct {
	step    *plan.Step
	variant string
	mutex   sync.Mutex
	// marked is true while this run's mark is on the host, and due once a step that asks may have changed something.
	marked, due bool
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// stem names the step however its host is spelled, and whichever use of it this is.
func (d *debt) stem() string {
	stem, _ := plan.SplitName(d.step.Cube.ID, plan.NameOf(d.step.Host, d.step.ID))
	return digest(stem)
}

// variantOf stands for what a step does: its script, and the values of its schema less the secrets.
func variantOf(step *plan.Step) string {
	script, _ := os.ReadFile(step.Cube.ScriptPath()) // a shell task has none
	if step.Cube.Task != nil {
		script = fmt.Append(script, *step.Cube.Task)
	}
	for _, variable := range step.Variables {
		if !variable.Secret && slices.Contains(step.Cube.Keys, variable.Key) {
			script = fmt.Append(script, variable.Key, variable.Input)
		}
	}
	return digest(string(script))
}

// A mark's name has these parts. That of a receipt adds the variant that has paid.
const stemPart, hostPart, runPart, idPart, variantPart, markParts = 0, 1, 2, 3, 4, 5

func (e *executor) markOf(d *debt) string {
	return strings.Join([]string{stemPart: d.stem(), hostPart: digest(d.step.Host.Name), runPart: e.run, idPart: digest(d.step.ID), variantPart: d.variant}, ".")
}

// update changes the marks on a host, and returns all that it has for the step.
func (e *executor) update(ctx context.Context, d *debt, create, remove []string) ([]string, error) {
	env := map[string]string{"STEP": d.stem(), "MAKE": strings.Join(create, " "), "REMOVE": strings.Join(remove, " ")}
	listing, err := e.shell.Read(ctx, d.step, connection.Command{Script: marksScript, Env: env, Contained: true})
	if err != nil {
		return nil, fmt.Errorf("cannot keep track of %s in ~/.local/state/nopy on %s: %w", d.step.Cube.ID, d.step.Host.Spec, err)
	}
	return strings.Fields(listing), nil
}

// settlement returns the receipts to write and the marks to remove, once the step has paid what earlier runs left.
func (e *executor) settlement(d *debt, listed []string) (receipts, paid []string) {
	for _, mark := range listed {
		switch parts := strings.Split(mark, "."); {
		case len(parts) < markParts || parts[runPart] == e.run:
		case parts[hostPart] != digest(d.step.Host.Name) && e.names[parts[hostPart]]: // it is another host's, even if the two are one machine
		case parts[variantPart] == d.variant:
			paid = append(paid, mark)
		case len(parts) == markParts && !slices.Contains(listed, mark+"."+d.variant):
			receipts = append(receipts, mark+"."+d.variant)
		}
	}
	return receipts, paid
}

func (e *executor) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	d := e.debts[step.ID]
	if d == nil {
		return e.runAsker(ctx, step, output)
	}
	listed, err := e.update(ctx, d, nil, nil)
	if err != nil {
		return run.Failure(ctx, err)
	}
	receipts, paid := e.settlement(d, listed)
	isOwed := len(receipts)+len(paid) > 0
	outcome := run.Outcome{Status: run.Unchanged, Reason: run.NotNeeded}
	if d.due || isOwed { // every step that asks has ended
		outcome = e.runAsker(ctx, step, output)
		outcome.Owed = isOwed
	}
	if d.due = d.due && !outcome.Status.Done(); outcome.Status.Done() && !e.check && (d.marked || isOwed) {
		// A mark that stays only costs a run of the step.
		if _, err := e.update(ctx, d, receipts, append(paid, e.markOf(d))); err != nil {
			fmt.Fprintln(output.To(run.Script), "warning:", err)
		}
		d.marked = false
	}
	return outcome
}

// runAsker runs a step, with a mark in place for each that it asks for.
func (e *executor) runAsker(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	for _, d := range e.askedBy[step.ID] {
		if err := e.mark(ctx, d); err != nil {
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

func (e *executor) mark(ctx context.Context, d *debt) (err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !d.marked && !e.check {
		_, err = e.update(ctx, d, []string{e.markOf(d)}, nil)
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
			_, _ = e.update(ctx, d, nil, []string{e.markOf(d)}) // a mark that stays only costs a run of the step
		}
	}
	e.Executor.Leave(finished)
}
