package deploy

import (
	"context"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/store"
)

// planResume plans with the secrets of finished steps left unknown. Each step
// that turns out to need its secrets after all is given them, in a further round.
func (d *Deployment) planResume(ctx context.Context) (err error) {
	spared := map[string]bool{}
	for _, state := range d.Resumes.Steps {
		if state.Status.Done() {
			spared[state.ID] = true
		}
	}
	for planner := d.project.Planner(d.request); ; {
		if d.Whole, err = planner.Plan(ctx, spared); err != nil {
			return err
		}
		toRun := d.stepsToRun()
		needy := d.lackingSecrets(toRun)
		if len(needy) == 0 {
			d.Remaining = d.Whole.Without(func(step *plan.Step) bool { return !toRun[step] })
			return nil
		}
		before := len(spared)
		for _, step := range needy {
			delete(spared, step.Replays)
		}
		if len(spared) == before {
			spared = nil // with nobody spared, every value is known
		}
	}
}

// stepsToRun returns the steps that are unfinished or would now run differently, and all that must follow them.
func (d *Deployment) stepsToRun() map[*plan.Step]bool {
	dependents, nextOfCube := map[string][]*plan.Step{}, map[*plan.Step]*plan.Step{}
	latest := map[[2]string]*plan.Step{}
	for _, step := range d.Whole.Steps {
		for _, id := range step.Needs {
			dependents[id] = append(dependents[id], step)
		}
		place := [2]string{step.Host.Spec, step.Cube.ID}
		nextOfCube[latest[place]], latest[place] = step, step
	}
	toRun := map[*plan.Step]bool{}
	var add func(step *plan.Step)
	add = func(step *plan.Step) {
		if step == nil || toRun[step] {
			return
		}
		toRun[step] = true
		for _, dependent := range dependents[step.ID] {
			add(dependent)
		}
		if !d.Resumes.Step(step.Replays).Status.Done() {
			return
		}
		// A finished step that runs again needs its before hooks again, and would undo what its cube did later.
		for _, link := range step.Links {
			if link.Kind == plan.Before {
				add(link.Step)
			}
		}
		add(nextOfCube[step])
	}
	changed := map[string]bool{}
	for _, difference := range d.Whole.Differences {
		changed[difference.Step] = true
	}
	for _, step := range d.Whole.Steps {
		if state := d.Resumes.Step(step.Replays); !state.Status.Done() || changed[step.ID] || d.differs(step, state) {
			add(step)
		}
	}
	return toRun
}

// differs reports whether a finished step would now run with something else than it did.
func (d *Deployment) differs(step *plan.Step, state store.StepState) bool {
	if state.Digests == nil {
		// Nothing tells what it ran with. Only a secret that a manifest makes can be seen to be another.
		return slices.ContainsFunc(step.Variables, func(variable plan.Variable) bool {
			return variable.Secret && variable.Origin() == vars.FromParam && (variable.Drawn || len(d.request.Overrides) > 0)
		})
	}
	for name, digest := range d.digests.of(step) {
		if state.Digests[name] != digest {
			return true
		}
	}
	return false
}

// lackingSecrets returns the steps whose unknown values stand in the way: those that
// will run, and those whose hooks read one on the way to a step that will.
func (d *Deployment) lackingSecrets(toRun map[*plan.Step]bool) (needy []*plan.Step) {
	askers := map[*plan.Step][]*plan.Step{}
	for _, step := range d.Whole.Steps {
		for _, link := range step.Links {
			askers[link.Step] = append(askers[link.Step], step)
		}
	}
	// A recorded step that is missing may be one that a partial step asks for.
	someAreMissing := slices.ContainsFunc(d.Whole.Differences, func(difference plan.Difference) bool { return difference.Change == plan.Dropped })
	leadsToRun := map[*plan.Step]bool{}
	var climb func(step *plan.Step)
	climb = func(step *plan.Step) {
		if leadsToRun[step] {
			return
		}
		leadsToRun[step] = true
		for _, asker := range askers[step] {
			climb(asker)
		}
	}
	for _, step := range d.Whole.Steps {
		if toRun[step] || step.Partial && someAreMissing {
			climb(step)
		}
	}
	for _, step := range d.Whole.Steps {
		if toRun[step] && !step.Known() || leadsToRun[step] && step.Partial {
			needy = append(needy, step)
		}
	}
	return needy
}
