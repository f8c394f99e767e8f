package order

import (
	"fmt"
	"slices"
	"strings"

	"nopy/model/plan"
	"nopy/resolve/expand"
)

// isStage reports whether --limit narrows a request. Any other, such as a hook's, keeps all its hosts.
func isStage(binding *expand.Binding) bool {
	list := binding.Entry.List
	return binding.Entry.On != nil && list.Kind == plan.Dependency && (list.Requester == nil || list.Requester.Watched == nil)
}

// inventoriesToNarrow returns those that a named cube or a stage runs on.
func (g *graph) inventoriesToNarrow() (specs []string) {
	for _, binding := range g.tree.Bindings {
		on := binding.Node.Host
		if on.IsMany() && (binding.IsNamed || isStage(binding)) && !slices.Contains(specs, on.Spec) {
			specs = append(specs, on.Spec)
		}
	}
	return specs
}

// takeLimits replaces a replayed run's patterns with this run's. A resume cannot change
// them: the journal knows whether a step is done, but not for which of an inventory's hosts.
func (g *graph) takeLimits(within map[string][]string) error {
	if !g.Resumes {
		g.Within = within
		return nil
	}
	for _, spec := range g.inventoriesToNarrow() {
		if within[spec] != nil && !slices.Equal(within[spec], g.Within[spec]) {
			return fmt.Errorf("a resume cannot narrow %s to %s, since a step is done for all of its hosts or for none\n"+
				"resume without that --limit, or repeat the run on those hosts with --repeat-last", spec, strings.Join(within[spec], ","))
		}
	}
	return nil
}

// narrowInventories hands the patterns to the steps on each inventory, but for those that a hook asks for with `on`.
func narrowInventories(g *graph) error {
	if len(g.Within) == 0 {
		return nil
	}
	keepsAllHosts := func(binding *expand.Binding) bool { return !binding.IsNamed && !isStage(binding) }
	requestedWithOn := g.boundBy(g.tree.Bindings, func(binding *expand.Binding) bool {
		requester := binding.Entry.List.Requester
		return keepsAllHosts(binding) && binding.Entry.On != nil && requester != nil && !g.of(requester).step.LeftOut
	})
	_, onAllHosts := reachable(requestedWithOn, func(v *vertex) []*vertex { return g.boundBy(v.node.Bindings, keepsAllHosts) })
	for _, v := range g.steps {
		if !onAllHosts[v] && !v.node.Cube.IsLocalTask() {
			v.step.Limit = g.Within[v.node.Host.Spec]
		}
	}
	return nil
}
