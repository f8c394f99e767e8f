package store

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Pending is the status of a step that has not ended.
const Pending = "pending"

// Outcome is how one step of a recorded run ended. A host's outcomes are in the order of its records.
type Outcome struct {
	Host   string `json:"host"`
	Cube   string `json:"cube"`
	Status string `json:"status"`
	// Image is the latest container image of the host. Only one of the host's outcomes has it.
	Image string `json:"image,omitempty"`
}

// encodeOutcomes writes one outcome a line, since a fleet has many.
func encodeOutcomes(outcomes []Outcome) string {
	lines := make([]string, len(outcomes))
	for i, outcome := range outcomes {
		line, _ := json.Marshal(outcome) // it holds only strings
		lines[i] = "\n        " + string(line)
	}
	return "[" + strings.Join(lines, ",") + "\n      ]"
}

// Ledger keeps one entry's outcomes up to date in the history file.
type Ledger struct {
	history History
	id      string

	state    sync.Mutex
	outcomes []Outcome
	unsaved  bool
	// writing lets one write carry the outcomes of all the hosts that waited for it.
	writing sync.Mutex
}

// Ledger returns the ledger of the entry with the id, starting from outcomes.
func (h History) Ledger(id string, outcomes []Outcome) *Ledger {
	return &Ledger{history: h, id: id, outcomes: slices.Clone(outcomes)}
}

// Set notes the outcome at a position. Save makes it last.
func (l *Ledger) Set(position int, outcome Outcome) {
	l.state.Lock()
	defer l.state.Unlock()
	for i := range l.outcomes {
		if outcome.Image != "" && l.outcomes[i].Host == outcome.Host {
			l.outcomes[i].Image = ""
		}
	}
	outcome.Image = cmp.Or(outcome.Image, l.outcomes[position].Image)
	l.outcomes[position], l.unsaved = outcome, true
}

// Save returns once all that was set is on disk.
func (l *Ledger) Save() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.state.Lock()
	outcomes, unsaved := slices.Clone(l.outcomes), l.unsaved
	l.unsaved = false
	l.state.Unlock()
	if !unsaved {
		return nil
	}
	err := l.history.SetOutcomes(l.id, outcomes)
	l.state.Lock()
	defer l.state.Unlock()
	l.unsaved = l.unsaved || err != nil
	return err
}

// SetOutcomes replaces the outcomes of the entry with the id. An entry that has been rotated out stays gone.
func (h History) SetOutcomes(id string, outcomes []Outcome) error {
	return h.locked(func() error {
		text, corruption := h.read()
		position := slices.IndexFunc(gjson.GetBytes(text, "entries").Array(), func(entry gjson.Result) bool { return entry.Get("id").String() == id })
		if position < 0 {
			return corruption
		}
		return h.replace(text, "entries."+strconv.Itoa(position)+".outcomes", encodeOutcomes(outcomes))
	})
}
