package cli

import (
	"cmp"
	"fmt"
	"slices"

	"nopy/cli/report"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run"
)

// dropFinishedSteps leaves in the plan the steps that did not finish, those whose values may have changed, and all that follow from them.
func (d *deployment) dropFinishedSteps() error {
	if d.entry.Outcomes == nil {
		return fmt.Errorf("run %s has no recorded outcomes, so it cannot be resumed\nrepeat all of it with -H %[1]s", d.entry.ID)
	}
	d.finished = map[*plan.Step]bool{}
	for step, position := range d.recordedPositions() {
		if run.Status(d.entry.Outcomes[position].Status).Done() {
			d.finished[step] = true
		}
	}
	for _, hostPlan := range d.whole.Hosts {
		// No record tells whether a secret that a manifest built is still the same.
		unfinished := slices.ContainsFunc(hostPlan.Steps, func(step *plan.Step) bool { return !d.finished[step] })
		secretsMayDiffer := hostPlan.Redrawn && unfinished || slices.ContainsFunc(hostPlan.Steps, hasNewPlainValue)
		followers := map[*plan.Step]bool{}
		for _, step := range hostPlan.Steps {
			if !followers[step] && (!d.finished[step] || secretsMayDiffer && hasBuiltSecret(step)) {
				for _, follower := range append(hostPlan.Graph.Dependents(step), step) {
					followers[follower] = true
					delete(d.finished, follower)
				}
			}
		}
	}
	images := map[string]string{}
	for _, outcome := range d.entry.Outcomes {
		images[outcome.Host] = cmp.Or(outcome.Image, images[outcome.Host])
	}
	d.plan = d.whole.Remaining(d.finished, images)
	d.console.Say(fmt.Sprintf("Resuming %s (%s): %s done, %d to run.", d.entry.ID, d.entry.Name, report.Count(len(d.finished), "step"), len(d.plan.Steps())))
	return nil
}

func hasNewPlainValue(step *plan.Step) bool {
	return slices.ContainsFunc(step.Variables, func(variable plan.Variable) bool {
		repeats := func(other vars.Assignment) bool {
			return other.Origin == vars.FromSession && other.Value.Equal(variable.Input)
		}
		return variable.Origin() == vars.FromCLI && !variable.DeclaredSecret && !slices.ContainsFunc(variable.Assignments, repeats)
	})
}

func hasBuiltSecret(step *plan.Step) bool {
	return slices.ContainsFunc(step.Variables, func(variable plan.Variable) bool {
		return variable.Secret && (variable.Origin() == vars.FromParam || !variable.DeclaredSecret)
	})
}
