package report

import (
	"slices"
	"strings"

	"nopy/internal/display"
	"nopy/model/plan"
)

func stepName(step *plan.Step) string {
	if step.Cube.IsLocalTask() {
		return display.Line(step.Cube.ID)
	}
	return display.Line(step.Cube.ID + " on " + step.Host.Spec)
}

// handlerPrefix goes before the name of a step that most runs do not need.
func handlerPrefix(step *plan.Step) string {
	if step.OnFailure != nil {
		return "[onFailure] "
	}
	return ""
}

// distinctions returns, where a host runs a cube more than once, what tells the uses apart.
func (p Printer) distinctions(resolved *plan.Plan) map[*plan.Step]string {
	found := map[*plan.Step]string{}
	for _, share := range resolved.ByHost() {
		uses := map[*plan.Cube][]*plan.Step{}
		for _, step := range share.Steps {
			uses[step.Cube] = append(uses[step.Cube], step)
		}
		for _, steps := range uses {
			if len(steps) == 1 {
				continue
			}
			varies := varyingKeys(steps)
			for _, step := range steps {
				found[step] = p.distinction(step, varies)
			}
		}
	}
	return found
}

// distinction names the other host whose turn the step is part of, and the first known value that varies.
func (p Printer) distinction(step *plan.Step, varies map[string]bool) string {
	var parts []string
	for turn := range step.Turns() {
		if !turn.Visit && turn.Host != step.Host {
			parts = append(parts, "for "+display.Line(turn.Host.Spec))
			break
		}
	}
	i := slices.IndexFunc(step.Variables, func(own plan.Variable) bool { return !own.Secret && !own.Awaited && varies[own.Key] })
	if i >= 0 {
		parts = append(parts, shorten(display.Line(p.assignment(step.Variables[i])), 40))
	}
	return strings.Join(parts, ", ")
}

// varyingKeys returns the keys that do not have one value in all the steps.
func varyingKeys(steps []*plan.Step) map[string]bool {
	varies := map[string]bool{}
	first := steps[0]
	for _, step := range steps[1:] {
		for _, variable := range slices.Concat(first.Variables, step.Variables) {
			if step.Variable(variable.Key).Value != first.Variable(variable.Key).Value {
				varies[variable.Key] = true
			}
		}
	}
	return varies
}

func distinguished(name, distinction string) string {
	if distinction == "" {
		return name
	}
	return name + " (" + distinction + ")"
}
