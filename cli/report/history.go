package report

import (
	"encoding/json"
	"fmt"
	"strings"

	"nopy/run"
	"nopy/store"
)

// History lists the recorded runs, each with how its steps ended. The arrow marks the one that -R repeats.
func (p Printer) History(entries []store.Entry) {
	const stepsShown = 10
	for i, entry := range entries {
		mark := " "
		if i == 0 {
			mark = "→"
		}
		p.Linef("%s %s  %s", mark, p.bold(entry.ID), p.safe(entry.Name))
		counts := map[run.Status]int{}
		var unfinished [][]string
		for _, outcome := range entry.Outcomes {
			counts[outcome.Status]++
			if !outcome.Status.Done() {
				unfinished = append(unfinished, []string{string(outcome.Status), outcome.Cube + " on " + outcome.Host})
			}
		}
		var totals []string
		for _, status := range append(statuses, run.Pending) {
			if counts[status] > 0 {
				totals = append(totals, fmt.Sprintf("%d %s", counts[status], status))
			}
		}
		if totals != nil {
			p.Linef("    %s", strings.Join(totals, ", "))
		}
		if len(unfinished) > stepsShown {
			unfinished = append(unfinished[:stepsShown], []string{"…", "`nopy history --json` has them all"})
		}
		p.table("      ", unfinished)
	}
}

// HistoryJSON writes the entries as they stand in the file.
func (p Printer) HistoryJSON(entries []store.Entry) {
	raw := make([]json.RawMessage, len(entries))
	for i, entry := range entries {
		raw[i] = json.RawMessage(entry.JSON)
	}
	p.JSON(raw)
}
