package report

import (
	"strings"

	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Outline writes a plan for a person to agree to: each step with the values that are not defaults. Hosts with the same steps share them.
func (p Printer) Outline(resolved *plan.Plan) {
	var lists []string
	hosts := map[string][]string{}
	for _, share := range resolved.ByHost() {
		var list strings.Builder
		for _, step := range share.Steps {
			words := []string{step.Cube.ID}
			if step.Cube.Task != nil && step.Cube.Task.Sudo {
				words = append(words, "(sudo)")
			}
			for _, variable := range step.Variables {
				if variable.Key == plan.ArgumentsKey {
					words = append(words, "--", p.Masker.Text(CommandLine(step.Arguments()...)))
				} else if variable.Origin() != vars.FromDefault {
					words = append(words, shorten(p.assignment(variable), 60))
				}
			}
			list.WriteString("\n  " + display.Line(strings.Join(words, " ")+conditionOf(step)+replacementNote(step)))
		}
		if hosts[list.String()] == nil {
			lists = append(lists, list.String())
		}
		hosts[list.String()] = append(hosts[list.String()], share.Host.Spec)
	}
	p.Differences(resolved)
	p.Linef("The plan has %s.", Count(len(resolved.Steps), "step"))
	for _, list := range lists {
		p.Linef("On %s:%s", display.Line(strings.Join(hosts[list], ", ")), list)
	}
}
