// Package uptodate remembers the files of each task's last success, so that the task runs only when it has to.
package uptodate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"nopy/internal/fileset"
	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/store"
)

// Ledger keeps a record for each task and set of values, beside the task file.
type Ledger struct {
	// Keyed returns a digest from which no secret can be guessed.
	Keyed func(text string) string
	// ReadOnly has it leave the records as they are.
	ReadOnly bool
	// Resumable tells that a resume may follow, which is all that needs a digest of a task with no sources.
	Resumable bool
}

// examination compares a task's files with its record.
type examination struct {
	step       *plan.Step
	path       string
	last, now  record
	unrecorded bool
}

// Guard calls build, with the reason, unless the task is up to date. It returns a digest of the task's files as they then are.
func (l Ledger) Guard(ctx context.Context, step *plan.Step, build func(why string) error) (digest string, err error) {
	if step.Files.Sources == nil {
		if err = build("it has no sources"); err == nil && !l.ReadOnly {
			err = checkGenerated(step)
		}
		if err == nil && l.Resumable && step.Files.Generates != nil {
			digest, _ = l.Digest(step) // without one, a resume takes the files to be as they were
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
	return e.now.digest(), err
}

// Digest stands for a task's files as they are now.
func (l Ledger) Digest(step *plan.Step) (string, error) {
	e, err := l.examine(step)
	if err != nil {
		return "", err
	}
	return e.now.digest(), nil
}

func (l Ledger) examine(step *plan.Step) (e *examination, err error) {
	name := fmt.Sprintf("%q %q %q", step.Cube.ID, step.Environment(), step.Arguments())
	if step.HasSecret() {
		name = l.Keyed(name)
	}
	e = &examination{step: step, path: pathOf(step, name)}
	e.last, e.unrecorded = readRecord(e.path)
	e.now, err = look(step, e.last)
	return e, err
}

func pathOf(step *plan.Step, name string) string {
	return filepath.Join(step.Cube.Dir, store.StateName, "tasks", short(name))
}

func short(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func treeOf(step *plan.Step) *fileset.Tree {
	return &fileset.Tree{Dir: step.Cube.TaskDir(), Hidden: func(name string) bool { return name == ".git" || store.Owns(name) }}
}

// look returns the task as it is now. What it generates is none of its sources.
func look(step *plan.Step, earlier record) (now record, err error) {
	tree := treeOf(step)
	sources, err := tree.Match(step.Files.Sources)
	if err == nil && sources == nil && step.Files.Sources != nil {
		return now, fmt.Errorf("its sources match no file in %s: %s\nmend the patterns, or depend on the task that makes the files", tree.Dir, strings.Join(step.Files.Sources, " "))
	}
	generated, generatedErr := tree.Match(step.Files.Generates)
	sources = slices.DeleteFunc(sources, func(name string) bool {
		_, found := slices.BinarySearch(generated, name)
		return found
	})
	now.script = short(fmt.Sprintf("%#v %q", *step.Cube.Task, step.Files.Generates))
	if err = cmp.Or(err, generatedErr); err == nil {
		now.sources, err = tree.Snapshot(sources, earlier.sources)
	}
	if err == nil {
		now.generated, err = tree.Snapshot(generated, earlier.generated)
	}
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return now, fmt.Errorf("cannot read its files: %s\nmake them readable, or add a pattern that leaves them out", first)
	}
	return now, nil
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
		return cmp.Or(e.now.sources.Difference(e.last.sources), e.now.generated.Difference(e.last.generated))
	}
}

// rebuild has no record while the task runs, so that one which is cut short leaves none.
func (e *examination) rebuild(ctx context.Context, build func() error) error {
	// Two sets of values that make the same files must not each take the other's for its own.
	if store.MakeState(e.step.Cube.Dir, "tasks") == nil && e.step.Files.Generates != nil {
		lock := flock.New(pathOf(e.step, fmt.Sprintf("%q %q", e.step.Cube.ID, e.step.Files.Generates)) + ".lock")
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
	if err := checkGenerated(e.step); err != nil {
		return err
	}
	var err error
	if e.now, err = look(e.step, before); err == nil && e.stayed(before.sources, began) {
		e.save()
	}
	return nil //nolint:nilerr // without a record, the next run reports what is wrong with the sources
}

// stayed reports whether no source was written while the task ran, even if it was put back.
func (e *examination) stayed(before fileset.Snapshot, began time.Time) bool {
	if e.now.sources.Difference(before) != "" {
		return false
	}
	tree := treeOf(e.step)
	return !slices.ContainsFunc(before, func(file fileset.File) bool {
		now := stamp.Of(tree.Path(file.Name))
		if file.Stamp == (stamp.Stamp{}) { // it was written just before the task began
			return min(now.Modified, now.Changed) > began.UnixNano() // a file may be dated in the future
		}
		return now.Modified != file.Stamp.Modified || now.Inode != file.Stamp.Inode
	})
}

func checkGenerated(step *plan.Step) error {
	tree := treeOf(step)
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
