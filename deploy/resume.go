package deploy

import (
	"context"
	"maps"
	"slices"

	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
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
	// outdated holds the finished steps that would now be given other outputs.
	for outdated := map[string]bool{}; ; {
		if d.Whole, err = d.planner.Plan(ctx, spared); err != nil {
			return err
		}
		toRun := d.stepsToRun(outdated)
		needy := d.lackingSecrets(toRun)
		if len(needy) == 0 && d.Shell != nil && d.findOutdated(ctx, toRun, outdated) {
			toRun = d.stepsToRun(outdated)
			needy = d.lackingSecrets(toRun)
		}
		if len(needy) == 0 {
			d.Remaining = d.Whole.Limited().Without(func(step *plan.Step) bool { return !toRun[step] })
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

// earlierState returns how far a step got in the run that is resumed, or the zero state.
func (d *Deployment) earlierState(step *plan.Step) store.StepState {
	if d.Resumes == nil {
		return store.StepState{}
	}
	return d.Resumes.Step(step.Replays)
}

// findOutdated reads the outputs that finished steps were given, and reports whether any is different now, or cannot be read.
func (d *Deployment) findOutdated(ctx context.Context, toRun map[*plan.Step]bool, outdated map[string]bool) (found bool) {
	for _, step := range d.Whole.Steps {
		if toRun[step] || step.LeftOut || step.OnFailure != nil {
			continue
		}
		if d.fingerprints.OutputsDiffer(ctx, step, d.earlierState(step).Digests) {
			outdated[step.ID], found = true, true
		}
	}
	return found
}

// stepsToRun returns the steps that are unfinished or would now run differently, and all that must follow them.
func (d *Deployment) stepsToRun(outdated map[string]bool) map[*plan.Step]bool {
	changed := maps.Clone(outdated)
	for _, difference := range d.Whole.Differences {
		changed[difference.Step] = changed[difference.Step] || difference.Change != plan.SecretGiven
	}
	r := newRerun(d.Whole, func(step *plan.Step) bool { return d.earlierState(step).Status.Done() })
	for _, step := range d.Whole.Steps {
		switch state := d.earlierState(step); {
		case step.LeftOut:
		case step.OnFailure != nil:
			// These steps have undone the cube's turn, or begun to.
			if slices.ContainsFunc(step.OnFailure, func(watched *plan.Step) bool { return d.earlierState(watched).Status == run.Failed }) {
				r.again(step.OnFailure[0])
			}
		case !state.Status.Done() || changed[step.ID] || d.differs(step, state):
			r.add(step)
		}
	}
	return r.steps
}

// differs reports whether a finished step would now run with something else than it did.
func (d *Deployment) differs(step *plan.Step, state store.StepState) bool {
	if state.Digests == nil {
		return fingerprint.HasFreshSecret(step, len(d.request.Overrides) > 0)
	}
	return d.fingerprints.Differs(step, state.Digests, state.ReadNames, d.Ledger(true).Known(step)) || step.Forced && step.Cube.Task != nil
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
		for _, await := range step.Awaits {
			for _, source := range await.Steps {
				if fingerprint.LacksValueForOutputs(source) {
					needy = append(needy, source)
				}
			}
		}
	}
	return needy
}
