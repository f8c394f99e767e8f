package deploy

import (
	"context"
	"fmt"
	"slices"

	"nopy/model/plan"
	"nopy/store"
)

// Claim takes the lock. A resume then works out again what is left, since others may have deployed while it waited.
// If that has changed, Claim reports false: show the new Remaining, and call it again.
func (d *Deployment) Claim(ctx context.Context, locking Locking) (settled bool, err error) {
	d.members = locking.Members
	if locking.Lock != nil && !d.Transient() {
		go d.revision()
		if err := d.lock(ctx, locking); err != nil {
			return false, err
		}
	}
	if d.Resumes == nil {
		return true, nil
	}
	if err := d.folder.CheckNotResumed(d.Resumes.ID); err != nil {
		return false, err
	}
	d.folder.AddDeploysSince(d.Resumes, &d.later)
	if err := d.addDeploysFromHosts(ctx); err != nil {
		return false, err
	}
	d.fingerprints.Reset()
	d.forgetOutputs()
	planned := d.Remaining
	if err := d.findRemaining(ctx); err != nil {
		return false, err
	}
	return slices.Equal(planned.Steps, d.Remaining.Steps), nil
}

// counterpart returns what the resumed run had of the step's cube on its host. A step whose parameters were mended has a new id.
func (d *Deployment) counterpart(step *plan.Step) store.StepState {
	if state := d.earlierState(step); state.ID != "" {
		return state
	}
	return d.Resumes.FirstOf(step.Cube.ID, step.Host.Spec)
}

// overtakenSteps returns the steps whose cubes other runs have deployed to their hosts since the resumed one stopped.
// Any such step is an error, unless the resume is forced.
func (d *Deployment) overtakenSteps() (overtaken []*plan.Step, err error) {
	for _, step := range d.Whole.Steps {
		state := d.counterpart(step)
		state.Local = !touchesHost(step)
		state.OnFailure = step.OnFailure != nil // older journals do not say
		by := d.later.OvertakenBy(state)
		if by == "" {
			continue
		}
		if !d.Forced {
			return nil, fmt.Errorf("run %s is overtaken: since it stopped, %s has deployed %s to %s\n"+
				"nothing was changed; start a new run, or pass --resume --force to go on with this run's values and repeat those steps",
				d.Resumes.ID, by, step.Cube.ID, step.Host.Spec)
		}
		overtaken = append(overtaken, step)
	}
	return overtaken, nil
}
