package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/internal/display"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Scope says what narrows a run: its profile, the inventories that --limit narrows and the stages that it empties.
func (p Printer) Scope(profile string, resolved *plan.Plan) {
	if profile != "" && !p.Quiet {
		p.Linef("Profile: %s", p.bold(profile))
	}
	for _, inventory := range slices.Sorted(maps.Keys(resolved.Within)) {
		p.Linef("--limit narrows %s to: %s", display.Line(inventory), display.Line(strings.Join(resolved.Within[inventory], ", ")))
	}
	if resolved.Emptied != nil {
		p.Linef("--limit leaves no host for: %s", display.Line(strings.Join(resolved.Emptied, ", ")))
	}
	if cubes := cubesLeftOut(resolved); cubes != nil && !resolved.Part.IsWhole() {
		p.Linef("With %s, steps of these are left out: %s", display.Line(strings.Join(resolved.Part.Flags(), " ")), display.Line(strings.Join(cubes, ", ")))
	}
}

// cubesLeftOut returns the cubes with a step that is left out, on a host that --limit keeps.
func cubesLeftOut(resolved *plan.Plan) (cubes []string) {
	beyondLimit := host.NewSet(host.Specs(resolved.LeftOut))
	for _, step := range resolved.Steps {
		if step.LeftOut && step.OnFailure == nil && !step.Cube.OnlyGathers() && !beyondLimit.Has(step.Host) {
			cubes = append(cubes, step.Cube.ID)
		}
	}
	slices.Sort(cubes)
	return slices.Compact(cubes)
}

// Differences lists how a replay's plan departs from its session. Hosts that share a difference share a line.
func (p Printer) Differences(resolved *plan.Plan) {
	var rows [][]string
	hosts := map[[2]string][]string{}
	for _, difference := range resolved.Differences {
		if difference.Change == plan.Gained || difference.Change == plan.SecretGiven {
			continue // no recorded value is lost
		}
		what := difference.Cube
		for _, key := range difference.Params.Keys() {
			if value := difference.Params[key]; value != vars.Unknown {
				what += " " + key + "=" + shorten(p.spelled(value, false), 40)
			}
		}
		if difference.Change == plan.Changed {
			what += fmt.Sprintf(" %s: %s → %s", difference.Key, shorten(p.spelled(difference.Was, false), 60), shorten(p.spelled(difference.Now, false), 60))
		}
		line := [2]string{string(difference.Change), what}
		hosts[line] = append(hosts[line], difference.Host.Spec)
		if len(hosts[line]) == 1 {
			rows = append(rows, line[:])
		}
	}
	if rows == nil {
		return
	}
	for i, row := range rows {
		rows[i] = append(row, "on "+shorten(strings.Join(hosts[[2]string(row)], ", "), 60))
	}
	p.Linef("This run differs from the recorded one:")
	p.table("  ", rows)
}

// differencesJSON writes the same as a further member of a document, if there are any.
func (p Printer) differencesJSON(resolved *plan.Plan) {
	type entry struct {
		Change plan.Change `json:"change"`
		Step   string      `json:"step"`
		Cube   string      `json:"cube"`
		Host   string      `json:"host"`
		Key    string      `json:"key,omitempty"`
		Was    vars.Value  `json:"was,omitempty"`
		Now    vars.Value  `json:"now,omitempty"`
	}
	var entries []entry
	for _, d := range resolved.Differences {
		entries = append(entries, entry{d.Change, d.Step, d.Cube, d.Host.Spec, d.Key, p.shown(d.Was, false), p.shown(d.Now, false)})
	}
	if entries != nil {
		fmt.Fprintf(p.Out, ",\n  \"differences\": %s", encodeJSON(entries, "  "))
	}
}
