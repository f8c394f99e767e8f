package order

import (
	"nopy/model/plan"
	"nopy/resolve/expand"
)

// linkRequests has a step wait for its before hooks and dependencies, and its after hooks' steps wait for it.
func linkRequests(g *graph) error {
	wantedPlainly := map[*vertex]bool{}
	for _, meeting := range g.tree.Meetings {
		met, list := g.of(meeting.Node), meeting.Entry.List
		switch list.Kind {
		case plan.Before, plan.Dependency:
			g.of(list.Asker).waitFor(met)
		case plan.After:
			met.waitFor(g.of(list.Asker))
		default:
		}
		met.isInPlace = met.isInPlace || meeting.IsNamed || list.Kind == plan.Before && !list.Asker.Cube.IsLocalTask()
		if meeting.Request.IfChanged {
			met.changers = append(met.changers, g.changersOf(list.Asker)...)
		} else {
			wantedPlainly[met] = true
		}
		for _, variable := range met.step.Variables {
			if variable.Open && meeting.Request.Params[variable.Key] != "" {
				met.step.Relied = append(met.step.Relied, variable.Key)
			}
		}
	}
	for met := range wantedPlainly {
		met.changers = nil
	}
	return nil
}

// changersOf returns the steps whose changes count as those of a step. A task that only gathers others has none of its own.
func (g *graph) changersOf(node *expand.Node) []*vertex {
	steps, _ := g.withGathered([]*vertex{g.of(node)}, func(meeting *expand.Meeting) bool {
		return meeting.Entry.List.Kind == plan.Before || meeting.Entry.List.Kind == plan.Dependency
	})
	return append(steps[1:], steps[0])
}
