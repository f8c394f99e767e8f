package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Tree writes each named cube with what it asks for below it, and a shared subtree only once.
func (p Printer) Tree(resolved *plan.Plan) {
	if !resolved.Part.IsWhole() || slices.ContainsFunc(resolved.Joins, func(join plan.Join) bool { return !join.OfOutputs }) || slices.ContainsFunc(resolved.Steps, (*plan.Step).SharesHost) {
		p.treeAcrossHosts(resolved)
		return
	}
	for i, share := range resolved.ByHost() {
		if i > 0 {
			p.Linef("")
		}
		if share.Host.Spec != "" {
			p.Linef("%s", p.paint(color.Underline, display.Line(share.Host.Spec)))
		}
		t := tree{Printer: p, numbers: numbered(share.Steps), shown: map[*plan.Step]bool{}}
		for _, root := range share.Roots {
			t.branch("", "", root.Link)
		}
	}
}

// treeAcrossHosts writes one tree for all hosts, in the order of the stages.
func (p Printer) treeAcrossHosts(resolved *plan.Plan) {
	t := tree{Printer: p, numbers: numbered(resolved.Steps), shown: map[*plan.Step]bool{}, namesHosts: true, opensLeftOut: !resolved.Part.IsWhole()}
	stage := 0
	for _, root := range resolved.Roots {
		if root.Stage > 0 && root.Stage != stage {
			title := fmt.Sprintf("%s, stage %d", root.Target, root.Stage)
			for turn := range root.Step.Turns() {
				if turn.Parent == nil && turn.Stage.Window > 0 {
					title += fmt.Sprintf(", %s at a time", Count(turn.Stage.Window, "host"))
				}
			}
			p.Linef("%s", p.paint(color.Underline, display.Line(title)))
		}
		stage = root.Stage
		t.branch("", "", root.Link)
	}
}

type tree struct {
	Printer
	numbers    map[*plan.Step]int
	shown      map[*plan.Step]bool
	namesHosts bool
	// opensLeftOut shows the requests of a step that is left out, since some of them may run.
	opensLeftOut bool
}

func (t tree) branch(lead, indent string, link plan.Link) {
	step := link.Step
	line := lead
	if link.Kind != "" {
		kind := string(link.Kind)
		if link.IfChanged {
			kind += ", if changed"
		}
		line += t.paint(color.FgCyan, kind+":") + " "
	}
	line += strings.Join(append([]string{t.bold(step.Cube.ID)}, t.params(link)...), " ")
	if t.namesHosts && step.Host.Spec != "" && !step.Cube.IsLocalTask() {
		line += " on " + display.Line(step.Host.Spec)
	}
	if step.LeftOut {
		t.Linef("%s  %s", line, t.faint("(left out)"))
		if t.opensLeftOut && !t.shown[step] {
			t.shown[step] = true
			t.branches(indent, step)
		}
		return
	}
	if t.shown[step] {
		t.Linef("%s  %s", line, t.faint(fmt.Sprintf("(step %d, see above)", t.numbers[step])))
		return
	}
	t.shown[step] = true
	line += "  " + t.faint(fmt.Sprintf("(step %d)", t.numbers[step])+replacementNote(step))
	if gaps := gapsOf(step); gaps != "" {
		line += "  " + t.paint(color.FgYellow, gaps)
	}
	t.Linef("%s", line)
	t.branches(indent, step)
}

func (t tree) branches(indent string, step *plan.Step) {
	for i, child := range step.Links {
		if i == len(step.Links)-1 {
			t.branch(indent+"└── ", indent+"    ", child)
		} else {
			t.branch(indent+"├── ", indent+"│   ", child)
		}
	}
}

// params returns what a link passes, short enough for a line or a label.
func (p Printer) params(link plan.Link) []string {
	passed := make([]string, len(link.Params))
	for i, key := range link.Params {
		passed[i] = shorten(display.Line(p.assignment(link.Step.Variable(key))), 60)
	}
	return passed
}

// isUnset reports whether a preview lacks a required value. Another that it does not know will be there in a deploy.
func isUnset(variable plan.Variable) bool {
	return variable.Value == vars.Unknown && !variable.Awaited && variable.Origin() == vars.FromDefault
}

func unsetKeys(step *plan.Step) (keys []string) {
	for _, variable := range step.Variables {
		if isUnset(variable) {
			keys = append(keys, variable.Key)
		}
	}
	return keys
}

// gapsOf says what a preview does not know about a step.
func gapsOf(step *plan.Step) string {
	var gaps []string
	if keys := unsetKeys(step); keys != nil {
		gaps = append(gaps, "required and unset: "+display.Line(strings.Join(keys, ", ")))
	}
	if step.Partial {
		gaps = append(gaps, "may need more cubes once its values are known")
	}
	return strings.Join(gaps, "; ")
}
