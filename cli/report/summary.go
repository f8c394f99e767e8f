package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"

	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/run"
)

// Run is a run that has ended.
type Run struct {
	Plan     *plan.Plan
	Results  []run.Result
	Duration time.Duration
	Check    bool
	// ID names the history entry that holds the outcomes, if one does.
	ID string
	// Err is why the run did not succeed.
	Err error
}

var statuses = []run.Status{run.Changed, run.Unchanged, run.Failed, run.Skipped, run.Interrupted}

var marks = map[run.Status]struct {
	sign   string
	colour color.Attribute
}{
	run.Changed: {"✓", color.FgYellow}, run.Unchanged: {"✓", color.FgGreen}, run.Failed: {"✗", color.FgRed},
	run.Skipped: {"-", color.FgCyan}, run.Interrupted: {"✗", color.FgMagenta},
}

func statusWord(status run.Status, check bool) string {
	if check && status == run.Changed {
		return "would change"
	}
	return string(status)
}

func (r Run) count(status run.Status) (count int) {
	for _, result := range r.Results {
		if result.Status == status {
			count++
		}
	}
	return count
}

// images returns the last container image of each host that builds one.
func (r Run) images() map[string]string {
	images := map[string]string{}
	for _, hostPlan := range r.Plan.Hosts {
		if hostPlan.Image != "" {
			images[hostPlan.Host.Spec] = hostPlan.Image
		}
	}
	for _, result := range r.Results {
		if result.Image != "" {
			images[result.Step.Host.Spec] = result.Image
		}
	}
	return images
}

// Summary says what was and was not deployed, and how to go on.
func (p Printer) Summary(ended Run) {
	titles := p.titles(ended.Plan)
	for _, result := range ended.Results {
		line := p.paint(marks[result.Status].colour, fmt.Sprintf("%-12s", statusWord(result.Status, ended.Check))) + " " + titles[result.Step]
		if result.Reason != "" {
			line += ": " + p.safe(result.Reason)
		}
		p.Linef("  %s", line)
		for _, operation := range result.Operations {
			if ended.Check && operation.Status == run.Changed {
				p.Linef("      ~ %s", p.safe(operation.Name))
			}
		}
	}
	var counts []string
	for _, status := range statuses {
		if count := ended.count(status); count > 0 || status != run.Interrupted {
			counts = append(counts, fmt.Sprintf("%d %s", count, statusWord(status, ended.Check)))
		}
	}
	p.Linef("%s in %s", p.bold("Summary: "+strings.Join(counts, ", ")), roundTime(ended.Duration))
	images := ended.images()
	for _, host := range slices.Sorted(maps.Keys(images)) {
		p.Linef("Image of %s: %s", display.Line(host), images[host])
	}
	switch {
	case ended.Check:
		p.Linef("This was a check: nothing was applied.")
	case run.Succeeded(ended.Results):
	case ended.ID != "":
		p.Linef("To run only the unfinished steps: nopy install --resume -H %s", quote(ended.ID))
	default:
		p.Linef("This run is not in the history, so --resume cannot continue it: run the command again.")
	}
}

// ResultsJSON writes the document of `install --json`.
func (p Printer) ResultsJSON(ended Run) {
	type result struct {
		Cube       string          `json:"cube"`
		Host       string          `json:"host"`
		Status     run.Status      `json:"status"`
		Reason     string          `json:"reason,omitempty"`
		DurationMs int64           `json:"durationMs"`
		Operations []run.Operation `json:"operations"`
		Image      string          `json:"image,omitempty"`
	}
	document := struct {
		Success bool              `json:"success"`
		Error   string            `json:"error,omitempty"`
		Check   bool              `json:"check,omitempty"`
		ID      string            `json:"id,omitempty"`
		Results []result          `json:"results"`
		Summary map[string]int64  `json:"summary"`
		Images  map[string]string `json:"images,omitempty"`
	}{
		Success: ended.Err == nil, Check: ended.Check, ID: ended.ID, Results: []result{}, Images: ended.images(),
		Summary: map[string]int64{"total": int64(len(ended.Results)), "durationMs": ended.Duration.Milliseconds()},
	}
	if ended.Err != nil {
		document.Error = p.Masker.Text(ended.Err.Error())
	}
	for _, status := range statuses {
		document.Summary[string(status)] = int64(ended.count(status))
	}
	for _, one := range ended.Results {
		operations := append([]run.Operation{}, one.Operations...)
		for i := range operations {
			operations[i].Name = p.Masker.Text(operations[i].Name)
		}
		document.Results = append(document.Results,
			result{one.Step.Cube.ID, one.Step.Host.Spec, one.Status, p.Masker.Text(one.Reason), one.Duration.Milliseconds(), operations, one.Image})
	}
	p.JSON(document)
}
