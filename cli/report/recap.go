package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fatih/color"

	"nopy/deploy"
	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/run"
)

var statuses = []run.Status{run.Changed, run.Unchanged, run.Failed, run.Skipped, run.Interrupted}

var marks = map[run.Status]struct {
	sign   string
	colour color.Attribute
}{
	run.Changed: {"✓", color.FgYellow}, run.Unchanged: {"✓", color.FgGreen}, run.Failed: {"✗", color.FgRed},
	run.Skipped: {"-", color.FgCyan}, run.Interrupted: {"✗", color.FgMagenta}, run.Pending: {"-", color.Faint}, run.Running: {"▶", color.Bold},
}

func statusWord(status run.Status, check bool) string {
	if check && status == run.Changed {
		return "would change"
	}
	return string(status)
}

// Recap says what was and was not deployed. The failures come last, where they stay on the screen. Places are shown from dir.
func (p Printer) Recap(ended deploy.Report, dir string) {
	if !p.Quiet {
		p.skippedSteps(ended)
	}
	if !ended.Transient {
		p.Linef("")
		p.hostRows(ended)
		p.Linef("%s in %s", p.bold("Summary: "+countsOf(ended.Count, ended.Check, true)), roundTime(ended.Duration))
	}
	for _, host := range slices.Sorted(maps.Keys(ended.Images)) {
		p.Linef("Image of %s: %s", display.Line(host), ended.Images[host])
	}
	if ended.Check {
		p.Linef("This was a check: nothing was applied.")
	}
	p.failures(ended, dir)
	for _, turn := range ended.OpenTurns {
		p.Linef("%s", display.Line(fmt.Sprintf("The turn of %s on %s is left open.", turn.Cube.ID, turn.Host.Spec)))
	}
	if ended.Outdated != nil {
		p.Linef("Files have changed since these steps read them: %s", display.Line(abridge(titlesOf(ended.Outdated))))
	}
	switch {
	case ended.Outdated != nil && ended.Err == nil:
		p.Linef("To run them again: %s", ResumeCommand(ended.Run, ended.Removal))
	case ended.HasStepsLeft && run.Succeeded(ended.Results):
		p.Linef("The run is not over. To run the steps that were left out: %s", ResumeCommand(ended.Run, ended.Removal))
	case ended.Check || ended.Transient || run.Succeeded(ended.Results) || ended.Run != "" && !ended.HasStepsLeft:
	case ended.Run != "":
		p.Linef("To run only the unfinished steps: %s", ResumeCommand(ended.Run, ended.Removal))
	default:
		p.Linef("This run is not in the history, so --resume cannot continue it: run the command again.")
	}
}

func titlesOf(steps []*plan.Step) (titles []string) {
	for _, step := range steps {
		titles = append(titles, step.Cube.ID+" on "+step.Host.Spec)
	}
	return titles
}

// grouped holds results that read alike, in the order of the first of each kind.
func grouped(results []run.Result, kindOf func(run.Result) string) (groups [][]run.Result) {
	positions := map[string]int{}
	for _, result := range results {
		if kind := kindOf(result); kind != "" {
			if positions[kind] == 0 {
				groups = append(groups, nil)
				positions[kind] = len(groups)
			}
			groups[positions[kind]-1] = append(groups[positions[kind]-1], result)
		}
	}
	return groups
}

// titleOf names the steps of one cube on several hosts.
func titleOf(group []run.Result) string {
	var hosts []string
	for _, result := range group {
		hosts = append(hosts, result.Step.Host.Spec)
	}
	if group[0].Step.Cube.IsLocalTask() {
		return stepName(group[0].Step)
	}
	return display.Line(group[0].Step.Cube.ID + " on " + abridge(slices.Compact(hosts)))
}

// skippedSteps gives a line to the steps that never started. Those of one cube share it.
func (p Printer) skippedSteps(ended deploy.Report) {
	for _, group := range grouped(ended.Results, func(result run.Result) string {
		if result.Duration > 0 {
			return ""
		}
		return handlerPrefix(result.Step) + result.Step.Cube.ID + " " + result.Reason
	}) {
		first := group[0]
		label := handlerPrefix(first.Step) + titleOf(group)
		if first.Step.OnFailure != nil && first.Reason == run.NotNeeded { // with a tick, it would read as a rollback
			p.Linef("%s", p.faint("- "+label+": "+run.NotNeeded))
		} else {
			p.stepLines(label, first.Outcome, 0, ended.Check)
		}
	}
}

func (p Printer) hostRows(ended deploy.Report) {
	var names []string
	counts := map[string]map[run.Status]int{}
	for _, result := range ended.Results {
		outcomes := result.Hosts
		if outcomes == nil {
			outcomes = []run.HostOutcome{{Name: result.Step.Host.Spec, Status: result.Status}}
		}
		for _, one := range outcomes {
			if counts[one.Name] == nil {
				names = append(names, one.Name)
				counts[one.Name] = map[run.Status]int{}
			}
			counts[one.Name][one.Status]++
		}
	}
	rows := make([][]string, len(names))
	for i, name := range names {
		rows[i] = []string{name, countsOf(func(status run.Status) int { return counts[name][status] }, ended.Check, false)}
	}
	p.table("  ", rows)
}

func countsOf(count func(run.Status) int, check, withZeros bool) string {
	var counts []string
	for _, status := range statuses {
		if count(status) > 0 || withZeros && status != run.Interrupted {
			counts = append(counts, fmt.Sprintf("%d %s", count(status), statusWord(status, check)))
		}
	}
	return strings.Join(counts, ", ")
}

func (p Printer) failures(ended deploy.Report, dir string) {
	for _, group := range grouped(ended.Results, func(result run.Result) string {
		if result.Status != run.Failed && result.Status != run.Interrupted {
			return ""
		}
		return fmt.Sprint(result.Step.Cube.ID, result.Reason, result.Place, result.LastLines)
	}) {
		first := group[0]
		p.Linef("\n%s: %s", p.paint(marks[first.Status].colour, "✗ "+titleOf(group)+" "+string(first.Status)), display.Line(first.Reason))
		if first.Place != "" {
			p.Linef("  at %s", display.Line(display.Path(dir, first.Place)))
		}
		if !ended.Transient || len(ended.Results) > 1 { // a lone task's output is just above
			for _, line := range first.LastLines {
				p.Linef("  %s %s", p.faint("│"), shorten(display.Block(strings.TrimSuffix(line, "\r")), 500))
			}
		}
		if ended.Run != "" {
			p.Linef("  The whole log: %s", CommandLine("nopy", "log", ended.Run, first.Step.Cube.ID, "--host", first.Step.Host.Spec))
		}
	}
}

// ResumeCommand returns the command that continues a run.
func ResumeCommand(id string, removal bool) string {
	if removal {
		return CommandLine("nopy", "uninstall", "--resume", "-H", id)
	}
	return CommandLine("nopy", "install", "--resume", "-H", id)
}

// abridge names the first few of a list.
func abridge(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown-1], ", "), len(names)-shown+1)
	}
	return strings.Join(names, ", ")
}
