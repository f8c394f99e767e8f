package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"nopy/internal/jsonfile"
	"nopy/internal/suggest"
	"nopy/internal/textfile"
	"nopy/model/vars"
	"nopy/run"
)

// HistoryName is the name of the history file in the working directory.
const HistoryName = ".nopy.history.json"

const emptyHistory = "{\n  \"entries\": []\n}\n"

// Entry is a recorded deployment, as far as a listing needs it.
type Entry struct {
	ID, Name string
	// Run is the id of the entry's latest run. An entry from before the journal has none.
	Run string
	// Outcomes is nil for an entry that the TypeScript nopy recorded.
	Outcomes []Outcome
	// JSON is the entry's text. Entries are edited as text, so one written by another version keeps every field.
	JSON   string
	offset int
}

func (f Folder) historyPath() string { return filepath.Join(f.Dir, HistoryName) }

// readHistory returns the file's text. A missing or corrupt file reads as empty.
func (f Folder) readHistory() (text []byte, corruption error) {
	text, err := textfile.Read(f.historyPath())
	if errors.Is(err, fs.ErrNotExist) {
		return []byte(emptyHistory), nil
	}
	if err == nil {
		text, err = jsonfile.Strict(f.historyPath(), text)
	}
	if err == nil && !gjson.GetBytes(text, "entries").IsArray() {
		err = fmt.Errorf(`%s: it has no "entries" list`, f.historyPath())
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return []byte(emptyHistory), errors.New(cause)
	}
	return text, nil
}

func (f Folder) readHistoryOrWarn() []byte {
	text, corruption := f.readHistory()
	if corruption != nil {
		f.Warn(fmt.Sprintf("the history is corrupt or unreadable, and counts as empty: %v", corruption))
	}
	return text
}

// Entries returns the history, the entry that ran last first. A run that has not ended shows how far its journal has got.
func (f Folder) Entries() []Entry {
	entries := entriesOf(f.readHistoryOrWarn())
	for i, entry := range entries {
		if entry.Run == "" || !slices.ContainsFunc(entry.Outcomes, func(outcome Outcome) bool { return outcome.Status == run.Pending }) {
			continue
		}
		if latest, err := f.readRun(entry.Run); err == nil {
			entries[i] = entry.withOutcomes(latest.outcomes())
		}
	}
	return entries
}

func entriesOf(text []byte) []Entry {
	var entries []Entry
	for _, item := range gjson.GetBytes(text, "entries").Array() {
		entry := Entry{ID: item.Get("id").String(), Name: item.Get("name").String(), Run: item.Get("run").String(), JSON: item.Raw, offset: item.Index}
		if json.Unmarshal([]byte(item.Get("outcomes").Raw), &entry.Outcomes) != nil {
			entry.Outcomes = nil
		}
		entries = append(entries, entry)
	}
	return entries
}

func positionOf(entries []Entry, id string) int {
	return slices.IndexFunc(entries, func(entry Entry) bool { return entry.ID == id })
}

// Find returns the entry with the id, or the one that ran last when id is empty.
func (f Folder) Find(id string) (Entry, *Session, error) {
	text := f.readHistoryOrWarn()
	entries := entriesOf(text)
	if id == "" && len(entries) == 0 {
		return Entry{}, nil, f.errNoRun()
	} else if id == "" {
		id = entries[0].ID
	}
	position := positionOf(entries, id)
	if position < 0 {
		var ids []string
		for _, entry := range entries {
			ids = append(ids, entry.ID)
		}
		return Entry{}, nil, fmt.Errorf("run %q not found in the history of %s\n%s", id, f.Dir, suggest.Hint(id, ids, "`nopy history` lists the ids"))
	}
	session, err := f.sessionOf(entries[position], text)
	return entries[position], session, err
}

func (f Folder) errNoRun() error {
	return fmt.Errorf("no run is recorded in the history of %s\nrun nopy in the folder that you deployed from, and check that its config does not turn the history off", f.Dir)
}

// sessionOf reads one entry in full. It is padded with blank lines, so that errors give the right line of the file.
func (f Folder) sessionOf(entry Entry, history []byte) (*Session, error) {
	withoutOutcomes, _ := sjson.Delete(entry.JSON, "outcomes") // a fleet has many
	node, err := jsonfile.Parse(f.historyPath(), []byte(strings.Repeat("\n", textfile.Line(history, entry.offset)-1)+withoutOutcomes))
	if err != nil {
		return nil, err
	}
	if err := jsonfile.Open(nil, "session").Check(node); err != nil {
		return nil, err
	}
	return ReadSession(node.Get("session"))
}

func newEntry(session *Session) Entry {
	id := randomID(8)
	return Entry{ID: id, Name: session.Name, JSON: vars.Indented(struct {
		ID        string   `json:"id"`
		Name      string   `json:"name"`
		Timestamp string   `json:"timestamp"`
		Session   *Session `json:"session"`
	}{id, session.Name, session.Timestamp, session}, "    ")}
}

// with returns the entry with one field set to a JSON text.
func (e Entry) with(field, value string) Entry {
	if gjson.Get(e.JSON, field).Exists() {
		e.JSON, _ = sjson.SetRaw(e.JSON, field, value) // the path is valid
	} else {
		e.JSON = strings.TrimRight(strings.TrimSuffix(e.JSON, "}"), " \t\n") + ",\n      " + strconv.Quote(field) + ": " + value + "\n    }"
	}
	return e
}

// prependEntry writes the history with the entry first, and as many older ones as the limits allow.
func (f Folder) prependEntry(text []byte, entry Entry) error {
	kept := []string{entry.JSON}
	room := textfile.MaxSize/2 - len(entry.JSON) // outcomes need room to grow
	if room < 0 {
		return fmt.Errorf("the run's values are larger than the limit of %d MiB", textfile.MaxSize/2>>20)
	}
	for _, older := range gjson.GetBytes(text, "entries").Array() {
		if older.Get("id").String() == entry.ID {
			continue
		}
		room -= len(older.Raw)
		if len(kept) < f.MaxEntries && room >= 0 {
			kept = append(kept, older.Raw)
		}
	}
	return f.replace(text, "entries", "[\n    "+strings.Join(kept, ",\n    ")+"\n  ]")
}

func (f Folder) replace(text []byte, field, value string) error {
	text, err := sjson.SetRawBytes(text, field, []byte(value))
	if err != nil {
		return err
	}
	return writePrivate(f.historyPath(), text)
}

// readHistoryForUpdate moves a corrupt history aside, since a new one is about to take its place.
func (f Folder) readHistoryForUpdate() ([]byte, error) {
	text, corruption := f.readHistory()
	if corruption == nil {
		return text, nil
	}
	aside := f.historyPath() + ".corrupt-" + randomID(8)
	if err := os.Rename(f.historyPath(), aside); err != nil {
		return nil, err
	}
	f.Warn(fmt.Sprintf("the history is corrupt or unreadable, and was moved to %s: %v", aside, corruption))
	return text, nil
}
