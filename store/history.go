package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"nopy/internal/jsonfile"
	"nopy/internal/suggest"
	"nopy/internal/textfile"
	"nopy/model/vars"
)

// HistoryName is the name of the history file in the working directory.
const HistoryName = ".nopy.history.json"

const emptyHistory = "{\n  \"entries\": []\n}\n"

// History is a folder's recorded runs, newest first. Entries are edited as
// text, so one written by another version keeps every field.
type History struct {
	Dir string
	// Warn is told when the file is corrupt.
	Warn func(message string)
}

// Entry is a recorded run, as far as a listing needs it.
type Entry struct {
	ID, Name string
	// Outcomes is nil for a run that the TypeScript nopy recorded.
	Outcomes []Outcome
	// JSON is the entry as it stands in the file.
	JSON   string
	offset int
}

func (h History) path() string { return filepath.Join(h.Dir, HistoryName) }

// read returns the file's text. A missing or corrupt file reads as empty.
func (h History) read() (text []byte, corruption error) {
	text, err := textfile.Read(h.path())
	if errors.Is(err, fs.ErrNotExist) {
		return []byte(emptyHistory), nil
	}
	if err == nil {
		text, err = jsonfile.Strict(h.path(), text)
	}
	if err == nil && !gjson.GetBytes(text, "entries").IsArray() {
		err = fmt.Errorf(`%s: it has no "entries" list`, h.path())
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return []byte(emptyHistory), errors.New(cause)
	}
	return text, nil
}

func (h History) readOrWarn() []byte {
	text, corruption := h.read()
	if corruption != nil {
		h.Warn(fmt.Sprintf("the history is corrupt or unreadable, and counts as empty: %v", corruption))
	}
	return text
}

// Entries returns the recorded runs.
func (h History) Entries() []Entry { return entriesOf(h.readOrWarn()) }

func entriesOf(text []byte) []Entry {
	var entries []Entry
	for _, item := range gjson.GetBytes(text, "entries").Array() {
		entries = append(entries, Entry{item.Get("id").String(), item.Get("name").String(), outcomesOf(item), item.Raw, item.Index})
	}
	return entries
}

// Find returns the run with the id, or the newest when id is empty.
func (h History) Find(id string) (Entry, *Session, error) {
	text := h.readOrWarn()
	entries := entriesOf(text)
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	position := slices.IndexFunc(ids, func(known string) bool { return id == "" || known == id })
	if position < 0 && id == "" {
		return Entry{}, nil, fmt.Errorf("no run is recorded in the history of %s\nrun nopy in the folder that you deployed from", h.Dir)
	}
	if position < 0 {
		return Entry{}, nil, fmt.Errorf("run %q not found in the history of %s\n%s", id, h.Dir, suggest.Hint(id, ids, "`nopy history` lists the ids"))
	}
	// Only this entry is read in full. Blank lines keep its place in the file for the errors.
	entry := entries[position]
	node, err := jsonfile.Parse(h.path(), []byte(strings.Repeat("\n", textfile.Line(text, entry.offset)-1)+entry.JSON))
	if err != nil {
		return Entry{}, nil, err
	}
	if err := jsonfile.Open(nil, "session").Check(node); err != nil {
		return Entry{}, nil, err
	}
	session, err := ReadSession(node.Get("session"))
	return entry, session, err
}

// Add records a run, keeps the newest entries up to the limit, and returns the new id.
func (h History) Add(session *Session, outcomes []Outcome, limit int) (string, error) {
	id := strings.ToLower(rand.Text()[:8])
	entry := vars.Indented(struct {
		ID        string   `json:"id"`
		Name      string   `json:"name"`
		Timestamp string   `json:"timestamp"`
		Session   *Session `json:"session"`
	}{id, session.Name, session.Timestamp, session}, "    ")
	entry = strings.TrimSuffix(entry, "\n    }") + ",\n      \"outcomes\": " + encodeOutcomes(outcomes) + "\n    }"
	return id, h.locked(func() error {
		text, corruption := h.read()
		if corruption != nil {
			aside := h.path() + ".corrupt-" + id
			if err := os.Rename(h.path(), aside); err != nil {
				return err
			}
			h.Warn(fmt.Sprintf("the history is corrupt or unreadable, and was moved to %s: %v", aside, corruption))
		}
		kept, room := []string{entry}, textfile.MaxSize/2-len(entry) // outcomes need room to grow
		if room < 0 {
			return fmt.Errorf("the run's values are larger than the limit of %d MiB", textfile.MaxSize/2>>20)
		}
		for _, older := range gjson.GetBytes(text, "entries").Array() {
			if room -= len(older.Raw); len(kept) < limit && room >= 0 {
				kept = append(kept, older.Raw)
			}
		}
		return h.replace(text, "entries", "[\n    "+strings.Join(kept, ",\n    ")+"\n  ]")
	})
}

func (h History) replace(text []byte, field, value string) error {
	text, err := sjson.SetRawBytes(text, field, []byte(value))
	if err != nil {
		return err
	}
	return writePrivate(h.path(), text)
}

// Clear deletes every recorded run and returns their number.
func (h History) Clear() (count int, err error) {
	err = h.locked(func() error {
		text, _ := h.read()
		count = len(entriesOf(text))
		if err := os.Remove(h.path()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return count, err
}

// locked locks the folder: the file itself is replaced by each write, and a lock file would be litter.
func (h History) locked(change func() error) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 30*time.Second, errors.New("another process keeps its folder locked"))
	defer cancel()
	lock := flock.New(h.Dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	_, err := lock.TryLockContext(ctx, 2*time.Millisecond)
	if err == nil {
		err = change()
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot write the history %s: %w", h.path(), err)
	}
	return nil
}
