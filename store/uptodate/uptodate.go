// Package uptodate remembers what each task's last success depended on, so that the task runs only when it has to.
package uptodate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"nopy/internal/fileset"
	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run/fingerprint"
	"nopy/store"
)

// Ledger keeps the tasks' records, beside the task file.
type Ledger struct {
	Fingerprints *fingerprint.Taker
	Products     *Products
	// ReadOnly has it leave the records as they are.
	ReadOnly bool
	// Resumable tells that a resume may follow, which is all that needs a digest of a task's files.
	Resumable bool
	// FinishedWith returns the digest with which a task has finished in the run that is resumed, or "".
	FinishedWith func(*plan.Step) string
}

// examination compares a task with its record.
type examination struct {
	Ledger
	step       *plan.Step
	path       string
	last, now  record
	unrecorded bool
}

// Guard calls build, with the reason, unless the task is up to date.
// Where a resume may follow, it returns a digest of the task's files as they then are.
func (l Ledger) Guard(ctx context.Context, step *plan.Step, env fingerprint.Variables, build func(why string) error) (digest string, err error) {
	if l.ReadOnly {
		return "", l.foresee(ctx, step, env, build)
	}
	if step.Files.Sources == nil {
		return l.runAlways(ctx, step, func() error { return build(noSources) })
	}
	e, err := l.examine(ctx, step, env)
	if err != nil {
		return "", err
	}
	if why := e.whyStale(); why != "" {
		err = e.rebuild(ctx, func() error { return build(why) })
	} else if !e.now.hasStampsOf(e.last) {
		e.last.Declared = e.now.Declared
		e.last.save(e.path) // with today's stamps, the next run need not read the files
	}
	if err != nil {
		return "", err
	}
	l.Products.note(step, e.now.Generated)
	if !l.Resumable {
		return "", nil
	}
	return e.now.Digest(), nil
}

const noSources = "it has no sources"

// foresee is Guard for a run that builds nothing.
func (l Ledger) foresee(ctx context.Context, step *plan.Step, env fingerprint.Variables, build func(why string) error) error {
	why := noSources
	if step.Files.Sources != nil {
		why = l.Products.awaitedBy(step)
	}
	if why == "" {
		e, err := l.examine(ctx, step, env)
		if err != nil {
			return err
		}
		why = e.whyStale()
	}
	if why == "" {
		return nil
	}
	l.Products.noteUnbuilt(step)
	return build(why)
}

func (l Ledger) runAlways(ctx context.Context, step *plan.Step, build func() error) (digest string, err error) {
	if !step.Cube.IsLocalTask() {
		return "", build()
	}
	done, err := l.Products.build(ctx, step, build)
	if err != nil || step.Files.Generates == nil {
		return "", err
	}
	if l.Resumable {
		// Without a digest, a resume takes the files to be as they were.
		if files, err := l.Fingerprints.Declared(ctx, step, fingerprint.Declared{}); err == nil {
			l.Products.note(step, done.markWritten(files.Generated))
			return files.Digest(), nil
		}
	}
	l.Products.noteUnread(step, done.markWritten(done.left))
	return "", nil
}

// State returns a digest of all that would outdate a task. It serves one that is never up to date, whose record only keeps the stamps.
func (l Ledger) State(ctx context.Context, step *plan.Step, env fingerprint.Variables) (string, error) {
	e, err := l.examine(ctx, step, env)
	if err != nil {
		return "", err
	}
	if !e.now.hasStampsOf(e.last) && store.MakeState(step.Cube.Dir, "tasks") == nil {
		stamps := record{Declared: e.now.Declared}
		stamps.save(e.path)
	}
	return fmt.Sprint(e.now.script, e.now.values, e.now.Digest(), digestsOf(e.now.supplies)), nil
}

// Forget outdates a task.
func (l Ledger) Forget(step *plan.Step) {
	_ = os.Remove(recordPath(step, l.Fingerprints.Exported(step))) // most often there is none
}

// Known returns a task's files as they were last read.
func (l Ledger) Known(step *plan.Step) fingerprint.Declared {
	last, _ := readRecord(recordPath(step, l.Fingerprints.Exported(step)))
	return last.Declared
}

func (l Ledger) examine(ctx context.Context, step *plan.Step, env fingerprint.Variables) (e *examination, err error) {
	e = &examination{Ledger: l, step: step}
	e.now = record{script: fingerprint.Script(step), values: l.Fingerprints.Exported(step), environment: l.Fingerprints.OfEnvironment(step, env)}
	e.path = recordPath(step, e.now.values)
	e.last, e.unrecorded = readRecord(e.path)
	return e, e.readFiles(ctx, e.last.Declared)
}

func (e *examination) readFiles(ctx context.Context, known fingerprint.Declared) (err error) {
	e.now.Declared, err = e.Fingerprints.Declared(ctx, e.step, known)
	if err != nil {
		return err
	}
	e.now.supplies, err = e.suppliesOf(ctx, e.step, e.now.Generated)
	return err
}

func (e *examination) whyStale() string {
	switch {
	case e.step.Forced:
		return "--force is given"
	case e.unrecorded:
		return "it has no successful last run with these values"
	case e.now.values != e.last.values:
		return "its last run had other values"
	case e.now.script != e.last.script:
		return "its script or its fields have changed"
	}
	return cmp.Or(e.now.Difference(e.last.Declared), suppliesDifference(e.now.supplies, e.last.supplies), e.environmentDifference())
}

// environmentDifference spares what the resumed run has built, since a resume may come from any terminal.
func (e *examination) environmentDifference() string {
	difference := e.now.environment.Difference(e.last.environment)
	if difference != "" && e.FinishedWith(e.step) == e.now.Digest() {
		return ""
	}
	return difference
}

// rebuild puts a token in the record's place while the task runs. So a run that is cut short leaves
// no record, and neither do two that overlap, of which nobody can tell whose effect has lasted.
func (e *examination) rebuild(ctx context.Context, build func() error) error {
	// Two sets of values that make the same files must not each take the other's for its own.
	if store.MakeState(e.step.Cube.Dir, "tasks") == nil && e.step.Files.Generates != nil {
		lock := flock.New(pathOf(e.step, fingerprint.Short(fmt.Sprintf("%q %q", e.step.Cube.NameInFolder(), e.step.Files.Generates), 16)) + ".lock")
		defer lock.Close()
		if _, _ = lock.TryLockContext(ctx, 10*time.Millisecond); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	token := rand.Text()
	if os.WriteFile(e.path, []byte(token), 0o600) != nil {
		if err := os.Remove(e.path); err != nil && !e.unrecorded && !os.IsNotExist(err) {
			return fmt.Errorf("cannot note that it runs: %w\nmake that folder writable, or delete it", err)
		}
	}
	before, began := e.now, time.Now()
	done, err := e.Products.build(ctx, e.step, build)
	isSound := err == nil && e.readFiles(ctx, before.Declared) == nil && e.stayed(before, began)
	done.markWritten(e.now.Generated)
	if held, _ := os.ReadFile(e.path); isSound && string(held) == token {
		e.now.save(e.path)
	} else {
		_ = os.Remove(e.path) // the next run reports what is wrong with the sources
	}
	return cmp.Or(err, context.Cause(ctx))
}

// stayed reports whether nothing that the task reads was written while it ran, even if it was put back.
func (e *examination) stayed(before record, began time.Time) bool {
	if e.now.Sources.Difference(before.Sources) != "" || suppliesDifference(e.now.supplies, before.supplies) != "" {
		return false
	}
	isWritten := func(supplied supply) bool {
		return anyWritten(e.Fingerprints.Tree(supplied.task), supplied.files, began)
	}
	return !anyWritten(e.Fingerprints.Tree(e.step), before.Sources, began) && !slices.ContainsFunc(before.supplies, isWritten)
}

func anyWritten(tree *fileset.Tree, before fileset.Snapshot, began time.Time) bool {
	return slices.ContainsFunc(before, func(file fileset.File) bool {
		if file.IsShape {
			return false
		}
		now := stamp.Of(tree.Path(file.Name))
		if file.Stamp == (stamp.Stamp{}) { // it was written just before the task began
			return min(now.Modified, now.Changed) > began.UnixNano() // a file may be dated in the future
		}
		return now.Modified != file.Stamp.Modified || now.Inode != file.Stamp.Inode
	})
}
