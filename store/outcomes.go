package store

import (
	"cmp"
	"encoding/json"
	"maps"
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
	// own holds the hosts of this run. Another run may be replaying the entry's other hosts.
	own     map[string]bool
	unsaved bool
	// writing lets one write carry the outcomes of all the hosts that waited for it.
	writing sync.Mutex
}

// Ledger returns the ledger of the entry with the id, starting from outcomes.
func (h History) Ledger(id string, outcomes []Outcome) *Ledger {
	return &Ledger{history: h, id: id, outcomes: slices.Clone(outcomes), own: map[string]bool{}}
}

// Set notes the outcome at a position. Save makes it last.
func (l *Ledger) Set(position int, outcome Outcome) {
	l.state.Lock()
	defer l.state.Unlock()
	for i := 0; outcome.Image != "" && i < len(l.outcomes); i++ {
		if l.outcomes[i].Host == outcome.Host {
			l.outcomes[i].Image = ""
		}
	}
	outcome.Image = cmp.Or(outcome.Image, l.outcomes[position].Image)
	l.outcomes[position], l.own[outcome.Host], l.unsaved = outcome, true, true
}

// Save returns once all that was set is on disk. An entry that has been rotated out stays gone.
func (l *Ledger) Save() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.state.Lock()
	outcomes, own, unsaved := slices.Clone(l.outcomes), maps.Clone(l.own), l.unsaved
	l.unsaved = false
	l.state.Unlock()
	if !unsaved {
		return nil
	}
	err := l.history.locked(func() error {
		text, corruption := l.history.read()
		entries := gjson.GetBytes(text, "entries").Array()
		position := slices.IndexFunc(entries, func(entry gjson.Result) bool { return entry.Get("id").String() == l.id })
		if position < 0 {
			return corruption
		}
		stored := outcomesOf(entries[position])
		for i := range min(len(stored), len(outcomes)) {
			if !own[outcomes[i].Host] {
				outcomes[i] = stored[i]
			}
		}
		return l.history.replace(text, "entries."+strconv.Itoa(position)+".outcomes", encodeOutcomes(outcomes))
	})
	l.state.Lock()
	defer l.state.Unlock()
	l.unsaved = l.unsaved || err != nil
	return err
}

func outcomesOf(entry gjson.Result) (outcomes []Outcome) {
	if json.Unmarshal([]byte(entry.Get("outcomes").Raw), &outcomes) != nil {
		return nil
	}
	return outcomes
}
