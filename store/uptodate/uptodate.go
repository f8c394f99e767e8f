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
)

// Ledger keeps the tasks' records, beside the task file.
type Ledger struct {
	Fingerprints *fingerprint.Hasher
	Products     *Products
	// ReadOnly has it leave the records as they are.
	ReadOnly bool
	// Resumable tells that a resume may follow, which is all that needs a digest of a task's files.
	Resumable bool
	// FinishedWith returns the digest with which a task has finished in the run that is resumed, or "".
	FinishedWith func(*plan.Step) string
}

// comparison compares a task with its record.
type comparison struct {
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
		return "", l.dryRun(ctx, step, env, build)
	}
	if step.Files.Sources == nil {
		return l.runAlways(ctx, step, func() error { return build(noSources) })
	}
	c, err := l.compare(ctx, step, env)
	if err != nil {
		return "", err
	}
	if why := c.whyStale(); why != "" {
		err = c.rebuild(ctx, func() error { return build(why) })
	} else if !c.now.hasStampsOf(c.last) {
		c.last.Declared = c.now.Declared
		c.last.save(c.path) // with today's stamps, the next run need not read the files
	}
	if err != nil {
		return "", err
	}
	l.Products.recordResult(step, c.now.Generated)
	if !l.Resumable {
		return "", nil
	}
	return c.now.Digest(), nil
}

const noSources = "it has no sources"

// dryRun is Guard for a run that builds nothing.
func (l Ledger) dryRun(ctx context.Context, step *plan.Step, env fingerprint.Variables, build func(why string) error) error {
	why := noSources
	if step.Files.Sources != nil {
		why = l.Products.awaitedBy(step)
	}
	if why == "" {
		c, err := l.compare(ctx, step, env)
		if err != nil {
			return err
		}
		why = c.whyStale()
	}
	if why == "" {
		return nil
	}
	l.Products.markUnbuilt(step)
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
			l.Products.recordResult(step, done.markWritten(files.Generated))
			return files.Digest(), nil
		}
	}
	l.Products.recordStamps(step, done.markWritten(done.left))
	return "", nil
}

// State returns a digest of all that would outdate a task. It is for a task that is never up to date, such as a service,
// whose record only caches the stamps of its files.
func (l Ledger) State(ctx context.Context, step *plan.Step, env fingerprint.Variables) (string, error) {
	c, err := l.compare(ctx, step, env)
	if err != nil {
		return "", err
	}
	if !c.now.hasStampsOf(c.last) && makeRecordsFolder(step) {
		stamps := record{Declared: c.now.Declared}
		stamps.save(c.path)
	}
	return fmt.Sprint(c.now.script, c.now.values, c.now.Digest(), digestsOf(c.now.supplies)), nil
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

func (l Ledger) compare(ctx context.Context, step *plan.Step, env fingerprint.Variables) (c *comparison, err error) {
	c = &comparison{Ledger: l, step: step}
	c.now = record{script: fingerprint.Script(step), values: l.Fingerprints.Exported(step), environment: l.Fingerprints.OfEnvironment(step, env)}
	c.path = recordPath(step, c.now.values)
	c.last, c.unrecorded = readRecord(c.path)
	return c, c.readFiles(ctx, c.last.Declared)
}

func (c *comparison) readFiles(ctx context.Context, known fingerprint.Declared) (err error) {
	c.now.Declared, err = c.Fingerprints.Declared(ctx, c.step, known)
	if err != nil {
		return err
	}
	c.now.supplies, err = c.suppliesOf(ctx, c.step, c.now.Generated)
	return err
}

func (c *comparison) whyStale() string {
	switch {
	case c.step.Forced:
		return "--force is given"
	case c.unrecorded:
		return "it has no successful last run with these values"
	case c.now.values != c.last.values:
		return "its last run had other values"
	case c.now.script != c.last.script:
		return "its script or its fields have changed"
	}
	return cmp.Or(c.now.Difference(c.last.Declared), suppliesDifference(c.now.supplies, c.last.supplies), c.environmentDifference())
}

// environmentDifference ignores a task that the resumed run has built, since a resume may come from another terminal.
func (c *comparison) environmentDifference() string {
	difference := c.now.environment.Difference(c.last.environment)
	if difference != "" && c.FinishedWith(c.step) == c.now.Digest() {
		return ""
	}
	return difference
}

// rebuild replaces the record with a token while the task runs. So a run that is cut short leaves no record.
// Neither do two runs that overlap, since nobody can tell which one's results remain.
func (c *comparison) rebuild(ctx context.Context, build func() error) error {
	// Two sets of values that make the same files must not each take the other's for its own.
	if makeRecordsFolder(c.step) && c.step.Files.Generates != nil {
		lock := flock.New(pathOf(c.step, fingerprint.Short(fmt.Sprintf("%q %q", c.step.Cube.NameInFolder(), c.step.Files.Generates), 16)) + ".lock")
		defer lock.Close()
		_, _ = lock.TryLockContext(ctx, 10*time.Millisecond)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	token := rand.Text()
	if os.WriteFile(c.path, []byte(token), 0o600) != nil {
		if err := os.Remove(c.path); err != nil && !c.unrecorded && !os.IsNotExist(err) {
			return fmt.Errorf("cannot note that it runs: %w\nmake that folder writable, or delete it", err)
		}
	}
	before, began := c.now, time.Now()
	done, err := c.Products.build(ctx, c.step, build)
	isValid := err == nil && c.readFiles(ctx, before.Declared) == nil && c.inputsUnchanged(before, began)
	done.markWritten(c.now.Generated)
	if held, _ := os.ReadFile(c.path); isValid && string(held) == token {
		c.now.save(c.path)
	} else {
		_ = os.Remove(c.path) // the next run reports what is wrong with the sources
	}
	return cmp.Or(err, context.Cause(ctx))
}

// inputsUnchanged reports whether nothing that the task reads was written while it ran, even if it was put back.
func (c *comparison) inputsUnchanged(before record, began time.Time) bool {
	if c.now.Sources.Difference(before.Sources) != "" || suppliesDifference(c.now.supplies, before.supplies) != "" {
		return false
	}
	isWritten := func(supplied supply) bool {
		return anyWritten(c.Fingerprints.Tree(supplied.task), supplied.files, began)
	}
	return !anyWritten(c.Fingerprints.Tree(c.step), before.Sources, began) && !slices.ContainsFunc(before.supplies, isWritten)
}

func anyWritten(tree *fileset.Tree, before fileset.Snapshot, began time.Time) bool {
	return slices.ContainsFunc(before, func(file fileset.File) bool {
		if file.IsSpecial {
			return false
		}
		now := stamp.Of(tree.Path(file.Name))
		if file.Stamp == (stamp.Stamp{}) { // it was written just before the task began
			return min(now.Modified, now.Changed) > began.UnixNano() // a file may be dated in the future
		}
		return now.Modified != file.Stamp.Modified || now.Inode != file.Stamp.Inode
	})
}
