package order

import (
	"fmt"
	"slices"
	"strings"

	"nopy/model/plan"
	"nopy/resolve/expand"
)

// isStage reports whether --limit narrows a request. Any other, such as a hook's, keeps all its hosts.
func isStage(meeting *expand.Meeting) bool {
	list := meeting.Entry.List
	return meeting.Entry.On != nil && list.Kind == plan.Dependency && (list.Asker == nil || list.Asker.Watched == nil)
}

// inventoriesToNarrow returns those that a named cube or a stage runs on.
func (g *graph) inventoriesToNarrow() (specs []string) {
	for _, meeting := range g.tree.Meetings {
		on := meeting.Node.Host
		if on.IsMany() && (meeting.IsNamed || isStage(meeting)) && !slices.Contains(specs, on.Spec) {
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
	keepsAllHosts := func(meeting *expand.Meeting) bool { return !meeting.IsNamed && !isStage(meeting) }
	requestedWithOn := g.boundBy(g.tree.Meetings, func(meeting *expand.Meeting) bool {
		asker := meeting.Entry.List.Asker
		return keepsAllHosts(meeting) && meeting.Entry.On != nil && asker != nil && !g.of(asker).step.LeftOut
	})
	_, onAllHosts := reachable(requestedWithOn, func(v *vertex) []*vertex { return g.boundBy(v.node.Meetings, keepsAllHosts) })
	for _, v := range g.steps {
		if !onAllHosts[v] && !v.node.Cube.IsLocalTask() {
			v.step.Limit = g.Within[v.node.Host.Spec]
		}
	}
	return nil
}
