package deploy

import (
	"context"
	"slices"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/store"
)

// planResume plans with the secrets of finished steps left unknown.
func (d *Deployment) planResume(ctx context.Context) error {
	d.spared = map[string]bool{}
	for _, state := range d.Resumes.Steps {
		if state.Status.Done() {
			d.spared[state.ID] = true
		}
	}
	if err := d.planWhole(ctx); err != nil {
		return err
	}
	d.folder.AddDeploysSince(d.Resumes, &d.later)
	return d.findRemaining(ctx)
}

func (d *Deployment) planWhole(ctx context.Context) (err error) {
	d.Whole, err = d.planner.Plan(ctx, d.spared)
	if err == nil {
		err = checkServices(d.Whole)
	}
	if err != nil || !d.SkipsLocalHost {
		return err
	}
	for _, step := range d.Whole.Steps {
		step.LeftOut = step.LeftOut || step.Host == host.Here && touchesHost(step)
	}
	return nil
}

// findRemaining works out what is left of the resumed run. Each step that turns
// out to need its secrets after all is given them, in a further round of planning.
func (d *Deployment) findRemaining(ctx context.Context) error {
	// otherOutputs holds the finished steps that would now be given other outputs.
	otherOutputs := map[string]bool{}
	for {
		r, err := d.stepsToRun(ctx)
		if err != nil {
			return err
		}
		r.addServices(d.Whole)
		needy := d.lackingSecrets(r)
		if len(needy) == 0 && d.Shell != nil {
			d.addThoseWithOtherOutputs(ctx, r, otherOutputs)
			r.addServices(d.Whole)
			needy = d.lackingSecrets(r)
		}
		if len(needy) == 0 {
			d.Remaining = d.Whole.Limited().Without(func(step *plan.Step) bool { return !r.runs(step) })
			d.deferred = d.stepsDeferred(r)
			return nil
		}
		before := len(d.spared)
		for _, step := range needy {
			delete(d.spared, step.Replays)
		}
		if len(d.spared) == before {
			d.spared = nil // with nobody spared, every value is known
		}
		if err := d.planWhole(ctx); err != nil {
			return err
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

// addThoseWithOtherOutputs reads the outputs that finished steps were given, and notes in found each step for which they differ now.
func (d *Deployment) addThoseWithOtherOutputs(ctx context.Context, r *rerun, found map[string]bool) {
	for _, step := range d.Whole.Steps {
		if r.taken[step.ID] || step.LeftOut || step.OnFailure != nil {
			continue
		}
		if found[step.ID] || d.fingerprints.OutputsDiffer(ctx, step, d.earlierState(step).Digests) || !d.late.HooksHold(ctx, step) {
			found[step.ID] = true
			r.add(step.ID)
		}
	}
}

// stepsToRun gathers the steps that are unfinished, overtaken or would now run differently, and all that must follow them.
func (d *Deployment) stepsToRun(ctx context.Context) (*rerun, error) {
	overtaken, err := d.overtakenSteps()
	if err != nil {
		return nil, err
	}
	stale := map[string]bool{}
	for _, step := range overtaken {
		stale[step.ID] = true
	}
	for _, difference := range d.Whole.Differences {
		stale[difference.Step] = stale[difference.Step] || difference.Change != plan.SecretGiven
	}
	replacing := d.stepsReplacingFinished()
	r := newRerun(d.Whole, func(step *plan.Step) bool { return d.earlierState(step).Status.Done() || replacing[step] })
	for _, step := range d.Whole.Steps {
		switch state := d.earlierState(step); {
		case step.OnFailure != nil:
			if !step.LeftOut && d.mayHaveRun(step) {
				r.addFromStart(step.OnFailure[0])
			}
		case step.LeftOut:
			r.waiting[step.ID] = state.Status.Done() && (stale[step.ID] || d.differs(ctx, step, state))
		case r.taken[step.ID]:
		case !state.Status.Done() || stale[step.ID] || d.differs(ctx, step, state):
			r.add(step.ID)
		}
	}
	r.addTurns(func(step *plan.Step) bool { return !step.LeftOut && lacksEnd(d.earlierState(step)) })
	return r, context.Cause(ctx)
}

// stepsReplacingFinished returns the new steps, as after a mended parameter, whose cube has lost only finished steps on their host.
func (d *Deployment) stepsReplacingFinished() map[*plan.Step]bool {
	allFinished := map[[2]string]bool{}
	for _, difference := range d.Whole.Differences {
		if difference.Change == plan.Dropped {
			place := [2]string{difference.Host.Spec, difference.Cube}
			soFar, known := allFinished[place]
			allFinished[place] = (soFar || !known) && d.Resumes.Step(difference.Step).Status.Done()
		}
	}
	replacing := map[*plan.Step]bool{}
	for _, step := range d.Whole.Steps {
		if step.Replays == "" && step.OnFailure == nil && allFinished[[2]string{step.Host.Spec, step.Cube.ID}] {
			replacing[step] = true
		}
	}
	return replacing
}

// stepsDeferred returns the ids of the finished steps that would run again, were they not left out.
func (d *Deployment) stepsDeferred(r *rerun) map[string]bool {
	deferred := map[string]bool{}
	for _, step := range d.Whole.Steps {
		isDue := r.taken[step.ID] || r.waiting[step.ID]
		deferred[step.ID] = isDue && step.LeftOut && step.OnFailure == nil && d.earlierState(step).Status.Done()
	}
	return deferred
}

// lacksEnd reports whether the journal leaves open what became of a step. On a full disk it may have run unrecorded.
func lacksEnd(state store.StepState) bool {
	return state.Status == run.Pending || state.Status == run.Running
}

// mayHaveRun reports whether an onFailure step may have undone its cube's turn, or begun to.
func (d *Deployment) mayHaveRun(handler *plan.Step) bool {
	own := d.earlierState(handler)
	wasIdle := own.Status == run.Skipped || own.Reason == run.NotNeeded
	return slices.ContainsFunc(handler.OnFailure, func(watched *plan.Step) bool {
		state := d.earlierState(watched)
		return state.Status == run.Failed || lacksEnd(state) || !state.Status.Done() && !wasIdle
	})
}

// differs reports whether a finished step would now run with something else than it did.
func (d *Deployment) differs(ctx context.Context, step *plan.Step, state store.StepState) bool {
	if state.Outdated {
		return true
	}
	if state.Digests == nil {
		return fingerprint.HasFreshSecret(step, len(d.request.Overrides) > 0)
	}
	return d.fingerprints.Differs(ctx, step, state.Digests, state.ReadNames, d.Ledger(true).Known(step))
}

// lackingSecrets returns the steps whose unknown values stand in the way: those that
// will run, and those whose hooks read one on the way to a step that will.
func (d *Deployment) lackingSecrets(r *rerun) (needy []*plan.Step) {
	requesters := map[*plan.Step][]*plan.Step{}
	for _, step := range d.Whole.Steps {
		for _, link := range step.Links {
			requesters[link.Step] = append(requesters[link.Step], step)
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
		for _, requester := range requesters[step] {
			climb(requester)
		}
	}
	for _, step := range d.Whole.Steps {
		if r.runs(step) || step.Partial && someAreMissing {
			climb(step)
		}
	}
	for _, step := range d.Whole.Steps {
		if r.runs(step) && !step.Known() || leadsToRun[step] && step.Partial {
			needy = append(needy, step)
		}
		awaits := slices.Clip(step.Awaits)
		for check := range step.AllRechecks() {
			if !step.LeftOut {
				awaits = append(awaits, check.Awaits...)
			}
		}
		for _, await := range awaits {
			for _, source := range await.Steps {
				if fingerprint.LacksValueForOutputs(source) {
					needy = append(needy, source)
				}
			}
		}
	}
	return needy
}
