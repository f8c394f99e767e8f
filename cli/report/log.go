package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"nopy/internal/display"
	"nopy/run"
	"nopy/store"
)

// Log lists runs, the most recent first.
func (p Printer) Log(runs []*store.Run) {
	rows := make([][]string, len(runs))
	for i, one := range runs {
		rows[i] = logRow(one)
	}
	p.table("", rows)
}

func logRow(r *store.Run) []string {
	if r.Result == store.Damaged && r.Began.IsZero() {
		return []string{r.ID, "", string(r.Result)}
	}
	what := runTitle(r.Named, r.Profile, r.Removal) + " → " + strings.Join(r.Hosts, ", ")
	if r.Resumes != "" {
		what += ", resuming " + r.Resumes
	}
	return []string{r.ID, r.Began.Local().Format("2006-01-02 15:04"), string(r.Result), r.User, shortCommit(r.Commit, r.Dirty), what}
}

// runTitle says what a run was asked to do.
func runTitle(named []string, profile string, isRemoval bool) string {
	title := abridge(named)
	if isRemoval {
		title = "uninstall " + title
	}
	if profile != "" {
		title = "[" + profile + "] " + title
	}
	return title
}

func shortCommit(commit string, dirty bool) string {
	commit = commit[:min(len(commit), 7)]
	if dirty {
		commit += "+dirty"
	}
	return cmp.Or(commit, "-")
}

type runJSON struct {
	ID      string     `json:"id"`
	Time    time.Time  `json:"time,omitzero"`
	Result  run.Status `json:"result"`
	Entry   string     `json:"entry,omitempty"`
	Resumes string     `json:"resumes,omitempty"`
	store.RunInfo
}

func newRunJSON(r *store.Run) runJSON {
	return runJSON{r.ID, r.Began, r.Result, r.Entry, r.Resumes, r.RunInfo}
}

// LogJSON writes the same as a document.
func (p Printer) LogJSON(runs []*store.Run) {
	entries := make([]runJSON, len(runs))
	for i, one := range runs {
		entries[i] = newRunJSON(one)
	}
	p.JSON(entries)
}

// Run writes some steps of a run, each with all that it printed.
func (p Printer) Run(r *store.Run, steps []store.StepState, outputOf func(store.StepState) []byte) {
	p.Log([]*store.Run{r})
	for _, step := range steps {
		p.stepLines(display.Line(distinguished(step.Cube+" on "+step.Host, step.Distinction)), step.Outcome, step.Duration, false)
		printed := escapingWriter{out: p.Out}
		_, _ = printed.Write(outputOf(step)) // the writer keeps its error for the end
		printed.Close()
		if step.Status == run.Failed || step.Status == run.Interrupted {
			p.Linef("  %s", display.Line(strings.TrimSuffix(step.Reason+", at "+step.Place, ", at ")))
		}
	}
}

// RunJSON writes the same as a document, one step at a time.
func (p Printer) RunJSON(r *store.Run, steps []store.StepState, outputOf func(store.StepState) []byte) {
	fmt.Fprintf(p.Out, "%s,\n", strings.TrimSuffix(encodeJSON(newRunJSON(r), ""), "\n}"))
	listJSON(p, "results", steps, func(step store.StepState) any {
		return struct {
			resultJSON
			Output string `json:"output"`
		}{newResultJSON(step.ID, step.Cube, step.Host, step.Outcome, step.Duration), string(outputOf(step))}
	})
	p.Linef("\n}")
}
