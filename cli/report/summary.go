package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fatih/color"

	"nopy/deploy"
	"nopy/internal/display"
	"nopy/run"
)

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

// Summary says what was and was not deployed, and how to go on.
func (p Printer) Summary(ended deploy.Report) {
	titles := p.titles(ended.Plan)
	for _, result := range ended.Results {
		line := p.paint(marks[result.Status].colour, fmt.Sprintf("%-12s", statusWord(result.Status, ended.Check))) + " " + titles[result.Step]
		if result.Reason != "" {
			line += ": " + display.Line(result.Reason)
		}
		p.Linef("  %s", line)
		for _, one := range result.Hosts {
			p.Linef("      %s %s", p.paint(marks[one.Status].colour, fmt.Sprintf("%-12s", statusWord(one.Status, ended.Check))), display.Line(one.Name))
		}
		for _, operation := range result.Operations {
			if ended.Check && operation.Status == run.Changed {
				p.Linef("      ~ %s", display.Line(operation.Name))
			}
		}
	}
	var counts []string
	for _, status := range statuses {
		if count := ended.Count(status); count > 0 || status != run.Interrupted {
			counts = append(counts, fmt.Sprintf("%d %s", count, statusWord(status, ended.Check)))
		}
	}
	p.Linef("%s in %s", p.bold("Summary: "+strings.Join(counts, ", ")), roundTime(ended.Duration))
	for _, host := range slices.Sorted(maps.Keys(ended.Images)) {
		p.Linef("Image of %s: %s", display.Line(host), ended.Images[host])
	}
	switch {
	case ended.Check:
		p.Linef("This was a check: nothing was applied.")
	case run.Succeeded(ended.Results):
	case ended.Run != "":
		p.Linef("To run only the unfinished steps: %s", ResumeCommand(ended.Run, ended.Removal))
	default:
		p.Linef("This run is not in the history, so --resume cannot continue it: run the command again.")
	}
}

// ResumeCommand returns the command that continues a run.
func ResumeCommand(id string, removal bool) string {
	if removal {
		return CommandLine("nopy", "uninstall", "--resume", "-H", id)
	}
	return CommandLine("nopy", "install", "--resume", "-H", id)
}

// ResultsJSON writes the document of `install --json`.
func (p Printer) ResultsJSON(ended deploy.Report) {
	type result struct {
		Step       string            `json:"step"`
		Cube       string            `json:"cube"`
		Host       string            `json:"host"`
		Status     run.Status        `json:"status"`
		Reason     string            `json:"reason,omitempty"`
		DurationMs int64             `json:"durationMs"`
		Operations []run.Operation   `json:"operations"`
		Image      string            `json:"image,omitempty"`
		Hosts      []run.HostOutcome `json:"hosts,omitempty"`
	}
	document := struct {
		Success bool              `json:"success"`
		Error   string            `json:"error,omitempty"`
		Profile string            `json:"profile,omitempty"`
		Check   bool              `json:"check,omitempty"`
		ID      string            `json:"id,omitempty"`
		Run     string            `json:"run,omitempty"`
		Results []result          `json:"results"`
		Summary map[string]int64  `json:"summary"`
		Images  map[string]string `json:"images,omitempty"`
	}{
		Success: ended.Err == nil, Profile: ended.Profile, Check: ended.Check, ID: ended.Entry, Run: ended.Run, Results: []result{}, Images: ended.Images,
		Summary: map[string]int64{"total": int64(len(ended.Results)), "durationMs": ended.Duration.Milliseconds()},
	}
	if ended.Err != nil {
		document.Error = p.Masker.Text(ended.Err.Error())
	}
	for _, status := range statuses {
		document.Summary[string(status)] = int64(ended.Count(status))
	}
	for _, one := range ended.Results {
		document.Results = append(document.Results, result{
			one.Step.ID, one.Step.Cube.ID, one.Step.Host.Spec, one.Status, one.Reason, one.Duration.Milliseconds(), append([]run.Operation{}, one.Operations...), one.Image, one.Hosts,
		})
	}
	p.JSON(document)
}
