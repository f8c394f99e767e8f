package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nopy/deploy"
	"nopy/run"
	"nopy/run/hoststate"
)

const statusTime = "2006-01-02 15:04 UTC"

// longestNote bounds what a file on a host adds to the screen.
const longestNote = 500

// Status writes a line for the last run of each host, and below it what is live, open and owed. lock is the name of the project's.
func (p Printer) Status(statuses []deploy.HostStatus, lock string, verbose bool) {
	var rows [][]string
	for _, status := range statuses {
		rows = append(rows, append([]string{status.Host.Spec}, p.lastRunCells(status)...))
	}
	var table strings.Builder
	aligned := p
	aligned.Out = &table
	aligned.table("", rows)
	width := 0
	for _, status := range statuses {
		width = max(width, len([]rune(status.Host.Spec)))
	}
	margin := strings.Repeat(" ", min(width, 30)+2)
	for i, line := range slices.Collect(strings.Lines(table.String())) {
		p.Linef("%s", strings.TrimSuffix(line, "\n"))
		for _, remark := range remarks(statuses[i], lock) {
			p.Linef("%s%s", margin, shorten(p.safe(remark), longestNote))
		}
		if verbose {
			p.earlierRuns(statuses[i], margin)
		}
	}
}

func (p Printer) lastRunCells(status deploy.HostStatus) []string {
	switch {
	case len(status.Runs) > 0:
		return p.runCells(status.Runs[0])
	case status.Err != nil:
		return []string{"-", "cannot be read"}
	}
	return []string{"-", "no run recorded"}
}

func (p Printer) runCells(r hoststate.Run) []string {
	if r.Err != nil {
		return []string{"-", string(r.Result)}
	}
	return p.cells(runTitle(r.Named, r.Profile, r.Removal), r.Result, r)
}

func (p Printer) cells(what string, result run.Status, r hoststate.Run) []string {
	cells := []string{what, string(result), r.Time.UTC().Format(statusTime), r.User, shortCommit(r.Commit, r.Dirty)}
	for i, cell := range cells {
		cells[i] = shorten(p.Masker.Text(cell), longestNote)
	}
	return cells
}

func remarks(status deploy.HostStatus, lock string) []string {
	lines := slices.Clone(status.Notes)
	for _, turn := range status.Turns {
		whose := cmp.Or(turn.Cube, "an unknown cube")
		if turn.Err == nil && turn.Lock != lock {
			whose += fmt.Sprintf(" (lock %q)", turn.Lock)
		}
		lines = append(lines, fmt.Sprintf("the turn of %s is open", whose), "  to forget it, delete "+turn.Path)
	}
	for _, mark := range status.Marks {
		lines = append(lines, cmp.Or(mark.Cube, "a step with ifChanged")+" is owed", "  to forget it, delete "+mark.Path)
	}
	if status.Holder != "" {
		lines = append(lines, fmt.Sprintf("the lock %q is held by %s", lock, status.Holder))
	}
	return lines
}

func (p Printer) earlierRuns(status deploy.HostStatus, margin string) {
	var runs, cubes [][]string
	for _, earlier := range status.Runs[min(1, len(status.Runs)):] {
		runs = append(runs, p.runCells(earlier))
	}
	for _, cube := range slices.Sorted(maps.Keys(status.Cubes)) {
		last := status.Cubes[cube]
		cubes = append(cubes, p.cells(runTitle([]string{cube}, "", last.Removal), last.ResultOf(cube), last))
	}
	if runs != nil {
		p.Linef("%sEarlier runs:", margin)
		p.table(margin+"  ", runs)
	}
	if cubes != nil {
		p.Linef("%sLast deployed:", margin)
		p.table(margin+"  ", cubes)
	}
}

type hostRunJSON struct {
	Time    time.Time  `json:"time"`
	User    string     `json:"user"`
	Commit  string     `json:"commit"`
	Dirty   bool       `json:"dirty"`
	Profile string     `json:"profile"`
	Named   []string   `json:"named"`
	Result  run.Status `json:"result"`
	Removal bool       `json:"removal"`
	ID      string     `json:"id"`
}

func newHostRunJSON(r hoststate.Run, result run.Status) hostRunJSON {
	return hostRunJSON{r.Time, r.User, r.Commit, r.Dirty, r.Profile, append([]string{}, r.Named...), result, r.Removal, r.ID}
}

// pendingJSON is an open turn or an owed restart, with the file that holds it.
type pendingJSON struct {
	Cube string `json:"cube"`
	File string `json:"file"`
}

type hostStatusJSON struct {
	Host      string                 `json:"host"`
	Error     string                 `json:"error,omitempty"`
	Runs      []hostRunJSON          `json:"runs"`
	OpenTurns []string               `json:"openTurns"`
	Notes     []string               `json:"notes"`
	Turns     []pendingJSON          `json:"turns"`
	Owed      []pendingJSON          `json:"owed"`
	Holder    string                 `json:"lockHolder,omitempty"`
	Cubes     map[string]hostRunJSON `json:"cubes"`
}

// StatusJSON writes the document of `status --json`.
func (p Printer) StatusJSON(statuses []deploy.HostStatus) {
	p.Linef("{")
	listJSON(p, "hosts", statuses, func(status deploy.HostStatus) any {
		entry := hostStatusJSON{
			Host: status.Host.Spec, Holder: status.Holder,
			Runs: []hostRunJSON{}, OpenTurns: []string{}, Notes: []string{}, Turns: []pendingJSON{}, Owed: []pendingJSON{}, Cubes: map[string]hostRunJSON{},
		}
		if status.Err != nil {
			entry.Error = p.Masker.Text(status.Err.Error())
		}
		for _, recorded := range status.Runs {
			entry.Runs = append(entry.Runs, newHostRunJSON(recorded, recorded.Result))
		}
		for _, turn := range status.Turns {
			entry.OpenTurns = append(entry.OpenTurns, turn.Cube)
			entry.Turns = append(entry.Turns, pendingJSON{turn.Cube, turn.Path})
		}
		for _, note := range status.Notes {
			entry.Notes = append(entry.Notes, p.Masker.Text(note))
		}
		for _, mark := range status.Marks {
			entry.Owed = append(entry.Owed, pendingJSON{mark.Cube, mark.Path})
		}
		for cube, last := range status.Cubes {
			entry.Cubes[cube] = newHostRunJSON(last, last.ResultOf(cube))
		}
		return entry
	})
	p.Linef("\n}")
}
