package order

import (
	"fmt"
	"slices"
	"strings"

	"nopy/model/plan"
	"nopy/resolve/expand"
)

// isStage tells a request that --limit narrows from one that keeps all its hosts, such as a hook's.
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

// takeLimits puts the patterns of this run in the place of a replayed one's. A resume keeps
// those, since the journal knows whether a step is done, and not for which of an inventory's hosts.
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
	onAllHosts := map[*expand.Node]bool{}
	var widen func(*expand.Meeting)
	widen = func(meeting *expand.Meeting) {
		if meeting.IsNamed || isStage(meeting) || onAllHosts[meeting.Node] {
			return
		}
		onAllHosts[meeting.Node] = true
		for _, inner := range meeting.Node.Meetings {
			widen(inner)
		}
	}
	for _, meeting := range g.tree.Meetings {
		if asker := meeting.Entry.List.Asker; meeting.Entry.On != nil && asker != nil && !g.of(asker).step.LeftOut {
			widen(meeting)
		}
	}
	for _, v := range g.steps {
		if !onAllHosts[v.node] && !v.node.Cube.IsLocalTask() {
			v.step.Limit = g.Within[v.node.Host.Spec]
		}
	}
	return nil
}
