package store

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"nopy/run"
)

// Outcome is how one step of an entry ended. A host's outcomes are in the order of its steps.
type Outcome struct {
	Host   string     `json:"host"`
	Cube   string     `json:"cube"`
	Status run.Status `json:"status"`
	// Step is the step's id. An entry from before the journal has none.
	Step string `json:"step,omitempty"`
	// Image is the latest container image of the host. Only one of the host's outcomes has it.
	Image string `json:"image,omitempty"`
}

// withOutcomes replaces the outcomes of some hosts. Another run may be replaying the entry's other hosts.
func (e Entry) withOutcomes(outcomes []Outcome) Entry {
	byHost := map[string][]Outcome{}
	var hosts []string
	for _, list := range [][]Outcome{e.Outcomes, outcomes} {
		listed := map[string]bool{}
		for _, outcome := range list {
			if byHost[outcome.Host] == nil {
				hosts = append(hosts, outcome.Host)
			}
			if !listed[outcome.Host] {
				listed[outcome.Host] = true
				byHost[outcome.Host] = nil
			}
			byHost[outcome.Host] = append(byHost[outcome.Host], outcome)
		}
	}
	e.Outcomes = nil
	for _, spec := range hosts {
		e.Outcomes = append(e.Outcomes, byHost[spec]...)
	}
	// One outcome a line, since a fleet has many.
	lines := make([]string, len(e.Outcomes))
	for i, outcome := range e.Outcomes {
		line, _ := json.Marshal(outcome) // it holds only strings
		lines[i] = "\n        " + string(line)
	}
	return e.with("outcomes", "["+strings.Join(lines, ",")+"\n      ]")
}

// outcomes returns how far each step of a run has got.
func (r *Run) outcomes() []Outcome {
	outcomes, shown := make([]Outcome, len(r.Steps)), map[string]bool{}
	for i, step := range slices.Backward(r.Steps) {
		outcomes[i] = Outcome{Host: step.Host, Cube: step.Cube, Status: step.Status, Step: step.ID}
		if step.Status == run.Running { // the history's format has no such status
			outcomes[i].Status = run.Pending
		}
		if step.Status.Done() && !shown[step.Host] {
			outcomes[i].Image, shown[step.Host] = r.Images[step.Host], true
		}
	}
	return outcomes
}

// saveOutcomes writes how a run ended into its entry. An entry that has been rotated out stays gone.
func (f Folder) saveOutcomes(ended *Run) error {
	return f.locked("write the history "+f.historyPath(), func() error {
		text, corruption := f.readHistory()
		entries := entriesOf(text)
		position := positionOf(entries, ended.Entry)
		if position < 0 {
			return corruption
		}
		return f.replace(text, "entries."+strconv.Itoa(position), entries[position].withOutcomes(ended.outcomes()).JSON)
	})
}
