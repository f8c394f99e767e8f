package deploy

import (
	"slices"

	"nopy/model/plan"
)

// rerun gathers the steps of a resume. Each that runs takes others along, so that no two versions stay behind.
type rerun struct {
	// taken holds the ids of the steps and joins that are to run, whether or not they are left out.
	taken map[string]bool
	// waiting holds those of the outdated steps that are left out. They take nothing along yet.
	waiting map[string]bool
	// services holds those that start again. They take nothing along.
	services    map[*plan.Step]bool
	wasFinished func(*plan.Step) bool

	byID map[string]*plan.Step
	// followers holds the ids of the steps and joins that wait for each, and of the next step of its cube on its host.
	followers map[string][]string
	// turns holds the steps of each turn.
	turns map[*plan.Turn][]*plan.Step
}

func newRerun(whole *plan.Plan, wasFinished func(*plan.Step) bool) *rerun {
	r := &rerun{
		taken: map[string]bool{}, waiting: map[string]bool{}, wasFinished: wasFinished,
		byID: map[string]*plan.Step{}, followers: map[string][]string{}, turns: map[*plan.Turn][]*plan.Step{},
	}
	follows := func(id string, earlier ...string) {
		for _, first := range earlier {
			r.followers[first] = append(r.followers[first], id)
		}
	}
	for _, join := range whole.Joins {
		if !join.OrderOnly {
			follows(join.ID, join.Needs...)
		}
	}
	latest := map[[2]string]string{}
	for _, step := range whole.Steps {
		r.byID[step.ID] = step
		follows(step.ID, step.Needs...)
		for _, watched := range step.OnFailure {
			follows(step.ID, watched.ID)
		}
		if step.OnFailure != nil { // it is only at hand, and runs only in a resume that fails
			continue
		}
		place := [2]string{step.Host.Spec, step.Cube.ID}
		follows(step.ID, latest[place])
		latest[place] = step.ID
		for turn := range step.Turns() {
			r.turns[turn] = append(r.turns[turn], step)
		}
	}
	return r
}

func (r *rerun) runs(step *plan.Step) bool {
	return (r.taken[step.ID] || r.services[step]) && !step.LeftOut
}

// add runs a step or a join, and all that follows it.
func (r *rerun) add(id string) {
	if r.taken[id] {
		return
	}
	r.taken[id] = true
	for _, follower := range r.followers[id] {
		r.add(follower)
	}
	if step := r.byID[id]; step != nil && step.OnFailure == nil && r.wasFinished(step) {
		r.addFromStart(step)
	}
}

// addFromStart runs a step that has had its effect once, with what prepares for it: its before hooks, and its turn's visits to other hosts.
func (r *rerun) addFromStart(step *plan.Step) {
	r.add(step.ID)
	for _, link := range step.Links {
		if link.Kind == plan.Before {
			r.add(link.Step.ID)
		}
	}
	for turn := range step.Turns() {
		for _, other := range r.turns[turn] {
			if visit := other.Visit(); visit != nil && visit.Parent == turn {
				r.add(other.ID)
			}
		}
	}
}

// addTurns runs from its beginning each turn that has such a step.
func (r *rerun) addTurns(has func(*plan.Step) bool) {
	for _, steps := range r.turns {
		if slices.ContainsFunc(steps, has) {
			for _, step := range steps {
				r.add(step.ID)
			}
		}
	}
}

// addServices starts again the services that were named, and those that a step which runs depends on.
func (r *rerun) addServices(whole *plan.Plan) {
	r.services = whole.StandingServices()
	if !slices.ContainsFunc(whole.Steps, func(step *plan.Step) bool { return step.Cube.IsService() }) {
		return
	}
	for _, step := range whole.Steps {
		if !r.runs(step) {
			continue
		}
		for _, earlier := range step.Prerequisites(func(*plan.Step) bool { return true }) {
			if earlier.Cube.IsService() {
				r.services[earlier] = true
			}
		}
	}
}
