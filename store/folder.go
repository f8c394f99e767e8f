package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"nopy/model/vars"
)

// StateName is the name of the folder, beside the history, that holds the journal.
const StateName = ".nopy"

// Owns reports whether a file's name is that of the state folder, or of the history or one of its drafts and damaged copies.
func Owns(name string) bool { return name == StateName || strings.Contains(name, HistoryName) }

// Folder is what nopy remembers in one working directory: the history and the journal.
type Folder struct {
	Dir string
	// MaxEntries and MaxRuns limit how many history entries and journals are kept.
	MaxEntries, MaxRuns int
	// Nested is true if a task of a deploy in this folder started this process. -R and --resume still refer to that deploy.
	Nested bool
	// Warn is told of trouble that does not stop the work.
	Warn func(message string)
}

// Begin records the start of a run, and returns its journal. The run belongs to
// the entry that it names, whose session amend may change, or else to a new one.
// A removal belongs to none, so that no replay removes anything, and neither does a nested run.
func (f Folder) Begin(started *Run, amend func(*Session) bool) (journal *Journal, err error) {
	err = f.locked("record the run in "+f.Dir, func() error {
		if err := f.CheckNotResumed(started.Resumes); err != nil {
			return err
		}
		started.Nested = f.Nested
		if started.Session.Removal || f.Nested {
			journal, err = f.createJournal(started)
		} else {
			journal, err = f.beginWithEntry(started, amend)
		}
		if err != nil || f.Nested {
			return err
		}
		_ = f.removeRuns(f.MaxRuns) // the next run tries again
		return ignoreMissing(os.Remove(f.unrecordedMark()))
	})
	return journal, err
}

func (f Folder) beginWithEntry(started *Run, amend func(*Session) bool) (*Journal, error) {
	text, err := f.readHistoryForUpdate()
	if err != nil {
		return nil, err
	}
	entry, err := f.entryFor(started, text, amend)
	if err != nil {
		return nil, err
	}
	started.Entry = entry.ID
	journal, err := f.createJournal(started)
	if err != nil {
		return nil, err
	}
	if err := f.prependEntry(text, entry.with("run", strconv.Quote(started.ID)).withOutcomes(started.outcomes())); err != nil {
		journal.discard()
		return nil, err
	}
	return journal, nil
}

func (f Folder) entryFor(started *Run, history []byte, amend func(*Session) bool) (Entry, error) {
	entries := entriesOf(history)
	position := positionOf(entries, started.Entry)
	if started.Entry == "" || position < 0 {
		return newEntry(started.Session), nil
	}
	entry := entries[position]
	session, err := f.sessionOf(entry, history)
	if err == nil && amend(session) {
		entry = entry.with("session.cubes", vars.Indented(session.Cubes, "        "))
	}
	return entry, err
}

// MakeState makes a folder within the state folder of dir, which git ignores.
func MakeState(dir, name string) error {
	ignore := filepath.Join(dir, StateName, ".gitignore")
	if err := os.MkdirAll(filepath.Join(dir, StateName, name), 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o600)
}

// Clear deletes the history and the journal, and returns the number of entries that there were.
func (f Folder) Clear() (count int, err error) {
	err = f.locked("clear the history "+f.historyPath(), func() error {
		text, _ := f.readHistory()
		count = len(entriesOf(text))
		return errors.Join(ignoreMissing(os.Remove(f.historyPath())), f.removeRuns(0), ignoreMissing(os.Remove(f.unrecordedMark())))
	})
	return count, err
}

// locked calls change with the folder itself locked. The history cannot be locked, since each write replaces it.
func (f Folder) locked(purpose string, change func() error) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 30*time.Second, errors.New("another process keeps its folder locked"))
	defer cancel()
	lock := flock.New(f.Dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	_, err := lock.TryLockContext(ctx, 2*time.Millisecond)
	if err == nil {
		err = change()
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot %s: %w", purpose, err)
	}
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func randomID(length int) string { return strings.ToLower(rand.Text()[:length]) }
