package deploy

import "nopy/model/plan"

// rerun gathers the steps of a resume. Each that runs takes others along, so that no two versions stay behind.
type rerun struct {
	steps       map[*plan.Step]bool
	wasFinished func(*plan.Step) bool

	byID map[string]*plan.Step
	// followers holds the ids of the steps and joins that wait for each, and passed those that have been followed.
	followers map[string][]string
	passed    map[string]bool
	// nextOfCube holds the next step of the same cube on the same host.
	nextOfCube map[*plan.Step]*plan.Step
	// visits holds the steps that each turn has on other hosts.
	visits map[*plan.Turn][]*plan.Step
}

func newRerun(whole *plan.Plan, wasFinished func(*plan.Step) bool) *rerun {
	r := &rerun{
		steps: map[*plan.Step]bool{}, wasFinished: wasFinished, byID: map[string]*plan.Step{}, followers: map[string][]string{},
		passed: map[string]bool{}, nextOfCube: map[*plan.Step]*plan.Step{}, visits: map[*plan.Turn][]*plan.Step{},
	}
	waits := func(id string, needs []string) {
		for _, needed := range needs {
			r.followers[needed] = append(r.followers[needed], id)
		}
	}
	for _, join := range whole.Joins {
		if !join.OrderOnly {
			waits(join.ID, join.Needs)
		}
	}
	latest := map[[2]string]*plan.Step{}
	for _, step := range whole.Steps {
		r.byID[step.ID] = step
		waits(step.ID, step.Needs)
		for _, watched := range step.OnFailure {
			waits(step.ID, []string{watched.ID})
		}
		switch visit, place := step.Visit(), [2]string{step.Host.Spec, step.Cube.ID}; {
		case step.OnFailure != nil:
		case visit != nil:
			r.visits[visit.Parent] = append(r.visits[visit.Parent], step)
		default:
			r.nextOfCube[latest[place]], latest[place] = step, step
		}
	}
	return r
}

// add runs a step, and all that waits for it.
func (r *rerun) add(step *plan.Step) {
	if step != nil && !r.passed[step.ID] {
		r.follow(step.ID)
	}
}

func (r *rerun) follow(id string) {
	r.passed[id] = true
	for _, follower := range r.followers[id] {
		if !r.passed[follower] {
			r.follow(follower)
		}
	}
	if step := r.byID[id]; step != nil && !step.LeftOut {
		if r.steps[step] = true; r.wasFinished(step) && step.OnFailure == nil {
			r.again(step)
		}
		// In on, off, on the last step is there to have the last word, though -c may have let it go first.
		for later := r.nextOfCube[step]; later != nil; later = r.nextOfCube[later] {
			if _, count := plan.SplitName(later.Cube.ID, plan.NameOf(later.Host, later.ID)); count > 1 && !later.HasValuesOf(step) {
				r.add(later)
				break
			}
		}
	}
}

// again runs a step from the start of its hooks, as it has had its effect once. It would undo what its cube did later, so that runs too.
func (r *rerun) again(step *plan.Step) {
	r.add(step)
	r.add(r.nextOfCube[step])
	for _, link := range step.Links {
		if link.Kind == plan.Before {
			r.add(link.Step)
		}
	}
	for turn := range step.Turns() {
		for _, visitor := range r.visits[turn] {
			r.add(visitor)
		}
	}
}
