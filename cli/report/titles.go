package report

import (
	"slices"

	"nopy/internal/display"
	"nopy/model/plan"
)

func stepName(step *plan.Step) string {
	if step.Cube.IsLocalTask() {
		return display.Line(step.Cube.ID)
	}
	return display.Line(step.Cube.ID + " on " + step.Host.Spec)
}

// markOf goes before the name of a step that most runs do not need.
func markOf(step *plan.Step) string {
	if step.OnFailure != nil {
		return "[onFailure] "
	}
	return ""
}

// distinctions returns, where a host runs a cube more than once, a value that tells the uses apart.
func (p Printer) distinctions(resolved *plan.Plan) map[*plan.Step]string {
	found := map[*plan.Step]string{}
	for _, share := range resolved.ByHost() {
		uses := map[*plan.Cube][]*plan.Step{}
		for _, step := range share.Steps {
			uses[step.Cube] = append(uses[step.Cube], step)
		}
		for _, step := range share.Steps {
			if i := slices.IndexFunc(step.Variables, func(own plan.Variable) bool {
				return !own.Secret && slices.ContainsFunc(uses[step.Cube], func(other *plan.Step) bool { return other.Variable(own.Key).Value != own.Value })
			}); i >= 0 {
				found[step] = shorten(display.Line(p.assignment(step.Variables[i])), 40)
			}
		}
	}
	return found
}

func distinguished(name, distinction string) string {
	if distinction == "" {
		return name
	}
	return name + " (" + distinction + ")"
}
