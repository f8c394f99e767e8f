package deploy

import (
	"slices"

	"nopy/model/plan"
	"nopy/run"
)

// JudgeDrift turns the report of a check into an answer to one question: does any host differ from the plan?
// A step that could not be judged is then drift, and no error.
func (r *Report) JudgeDrift() {
	if !slices.ContainsFunc(r.Results, func(result run.Result) bool { return !result.Status.Done() && !result.Unjudged }) {
		r.Err = nil
	}
	standing := standingSteps(r.Plan)
	r.Drift = new(slices.ContainsFunc(r.Results, func(result run.Result) bool {
		return (result.Status == run.Changed || result.Unjudged) && (standing[result.Step] || result.Owed) && !result.Step.Cube.IsService()
	}))
}

// standingSteps returns the steps that describe a state. The others, such as a drain or a restart, only go along with a change.
func standingSteps(resolved *plan.Plan) map[*plan.Step]bool {
	standing := map[*plan.Step]bool{}
	var follow func(step *plan.Step)
	follow = func(step *plan.Step) {
		standing[step] = true
		for _, link := range step.Links {
			// Where one machine plays several roles, `on` may lead back to it.
			elsewhere := link.On || link.Step.Host != step.Host && link.Step.Cube.IsLocalTask()
			builds := link.Kind == plan.Before && link.Step.Files.Sources != nil
			if link.Kind != plan.OnFailure && !link.IfChanged && (link.Kind == plan.Dependency || builds || !elsewhere) && !standing[link.Step] {
				follow(link.Step)
			}
		}
	}
	for _, root := range resolved.Roots {
		follow(root.Step)
	}
	return standing
}
