package order

import (
	"nopy/model/plan"
	"nopy/resolve/expand"
)

// linkRequests has a step wait for its before hooks and dependencies, and its after hooks' steps wait for it.
func linkRequests(g *graph) error {
	wantedPlainly := map[*vertex]bool{}
	for _, binding := range g.tree.Bindings {
		requested, list := g.of(binding.Node), binding.Entry.List
		switch list.Kind {
		case plan.Before, plan.Dependency:
			g.of(list.Requester).waitFor(requested)
		case plan.After:
			requested.waitFor(g.of(list.Requester))
		default:
		}
		requested.isInPlace = requested.isInPlace || binding.IsNamed || list.Kind == plan.Before && !list.Requester.Cube.IsLocalTask()
		if binding.Request.IfChanged {
			requested.triggers = append(requested.triggers, g.triggersOf(list.Requester)...)
		} else {
			wantedPlainly[requested] = true
		}
		for _, variable := range requested.step.Variables {
			if variable.Open && binding.Request.Params[variable.Key] != "" {
				requested.step.Relied = append(requested.step.Relied, variable.Key)
			}
		}
	}
	for requested := range wantedPlainly {
		requested.triggers = nil
	}
	return nil
}

// triggersOf returns the steps whose changes count as those of a step. A task that only gathers others has none of its own.
func (g *graph) triggersOf(node *expand.Node) []*vertex {
	steps, _ := g.withGathered([]*vertex{g.of(node)}, func(binding *expand.Binding) bool {
		return binding.Entry.List.Kind == plan.Before || binding.Entry.List.Kind == plan.Dependency
	})
	return append(steps[1:], steps[0])
}
