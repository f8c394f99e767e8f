// Package uptodate remembers the files of each task's last success, so that the task runs only when it has to.
package uptodate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"nopy/internal/fileset"
	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run/fingerprint"
	"nopy/store"
)

// Ledger keeps a record for each task and set of values, beside the task file.
type Ledger struct {
	Fingerprints *fingerprint.Taker
	Products     *Products
	// ReadOnly has it leave the records as they are.
	ReadOnly bool
	// Resumable tells that a resume may follow, which is all that needs a digest of a task with no sources.
	Resumable bool
}

// examination compares a task's files with its record.
type examination struct {
	Ledger
	step       *plan.Step
	path       string
	last, now  record
	unrecorded bool
}

// Guard calls build, with the reason, unless the task is up to date. It returns a digest of the task's files as they then are.
func (l Ledger) Guard(ctx context.Context, step *plan.Step, build func(why string) error) (digest string, err error) {
	if !l.ReadOnly && step.Cube.IsLocalTask() {
		build = l.withSoundProducts(step, build)
	}
	if step.Files.Sources == nil {
		if err = build("it has no sources"); err == nil && !l.ReadOnly {
			err = l.checkGenerated(step)
		}
		if err == nil && l.Resumable && step.Files.Generates != nil {
			// Without a digest, a resume takes the files to be as they were.
			if files, err := l.Fingerprints.Declared(step, fingerprint.Declared{}); err == nil {
				digest = files.Digest()
				l.Products.note(step, files.Generated)
			}
		}
		return digest, err
	}
	e, err := l.examine(step)
	if err != nil {
		return "", err
	}
	switch why := e.whyStale(); {
	case why == "" && !l.ReadOnly && !e.now.equal(e.last):
		e.save() // with today's stamps, the next run need not read the files
	case why == "":
	case l.ReadOnly:
		err = build(why)
	default:
		err = e.rebuild(ctx, func() error { return build(why) })
	}
	if err == nil && !l.ReadOnly {
		l.Products.note(step, e.now.Generated)
	}
	return e.now.Digest(), err
}

func (l Ledger) withSoundProducts(step *plan.Step, build func(why string) error) func(why string) error {
	return func(why string) error {
		if err := l.Products.check(step); err != nil {
			return err
		}
		l.Products.sign(step)
		return build(why)
	}
}

// Known returns a task's files as its last success left them.
func (l Ledger) Known(step *plan.Step) fingerprint.Declared {
	if step.Files.Sources == nil {
		return fingerprint.Declared{}
	}
	last, _ := readRecord(pathOf(step, l.Fingerprints.Exported(step)))
	return last.Declared
}

func (l Ledger) examine(step *plan.Step) (e *examination, err error) {
	e = &examination{Ledger: l, step: step, path: pathOf(step, l.Fingerprints.Exported(step))}
	e.last, e.unrecorded = readRecord(e.path)
	e.now.script = fingerprint.Script(step)
	e.now.Declared, err = l.Fingerprints.Declared(step, e.last.Declared)
	return e, err
}

func pathOf(step *plan.Step, name string) string {
	return filepath.Join(step.Cube.Dir, store.StateName, "tasks", name)
}

func (e *examination) whyStale() string {
	switch {
	case e.step.Forced:
		return "--force is given"
	case e.unrecorded:
		return "it has no successful last run with these values"
	case e.now.script != e.last.script:
		return "its script or its fields have changed"
	default:
		return e.now.Difference(e.last.Declared)
	}
}

// rebuild has no record while the task runs, so that one which is cut short leaves none.
func (e *examination) rebuild(ctx context.Context, build func() error) error {
	// Two sets of values that make the same files must not each take the other's for its own.
	if store.MakeState(e.step.Cube.Dir, "tasks") == nil && e.step.Files.Generates != nil {
		lock := flock.New(pathOf(e.step, fingerprint.Short(fmt.Sprintf("%q %q", e.step.Cube.ID, e.step.Files.Generates), 16)) + ".lock")
		defer lock.Close()
		if _, _ = lock.TryLockContext(ctx, 10*time.Millisecond); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if err := os.Remove(e.path); err != nil && !e.unrecorded && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot note that it runs: %w\nmake that folder writable, or delete it", err)
	}
	before, began := e.now, time.Now()
	if err := build(); err != nil {
		return err
	}
	if err := e.checkGenerated(e.step); err != nil {
		return err
	}
	var err error
	if e.now.Declared, err = e.Fingerprints.Declared(e.step, before.Declared); err == nil && e.stayed(before.Sources, began) {
		e.save()
	}
	return nil //nolint:nilerr // without a record, the next run reports what is wrong with the sources
}

// stayed reports whether no source was written while the task ran, even if it was put back.
func (e *examination) stayed(before fileset.Snapshot, began time.Time) bool {
	if e.now.Sources.Difference(before) != "" {
		return false
	}
	tree := e.Fingerprints.Tree(e.step)
	return !slices.ContainsFunc(before, func(file fileset.File) bool {
		now := stamp.Of(tree.Path(file.Name))
		if file.Stamp == (stamp.Stamp{}) { // it was written just before the task began
			return min(now.Modified, now.Changed) > began.UnixNano() // a file may be dated in the future
		}
		return now.Modified != file.Stamp.Modified || now.Inode != file.Stamp.Inode
	})
}

func (l Ledger) checkGenerated(step *plan.Step) error {
	tree := l.Fingerprints.Tree(step)
	for _, pattern := range step.Files.Generates {
		if pattern[0] == '!' {
			continue
		}
		if names, err := tree.Match([]string{pattern}); err != nil {
			return fmt.Errorf("cannot read what it generates: %w", err)
		} else if names == nil {
			return fmt.Errorf("it has run, but no file in %s matches %s\nmend the script, or its generates", tree.Dir, pattern)
		}
	}
	return nil
}
