package order

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
	"nopy/resolve/expand"
)

// applyLimit marks the steps that only excluded hosts request. They stay in the plan, so that
// ids and percentages of hosts do not depend on --limit, and their outputs can still be read.
func applyLimit(g *graph) (err error) {
	if g.LeftOut != nil {
		recorded := host.NewSet(g.LeftOut)
		g.leftOut = g.hostsOtherThan(func(spec string) bool { return recorded.Find(spec) != spec })
		kept := g.keptWithout(g.leftOut)
		for _, v := range g.steps {
			v.step.WasLeftOut = !kept[v]
		}
	}
	if g.Limit != nil {
		g.leftOut, err = g.hostsBeyondLimit()
	}
	if g.leftOut == nil {
		return err
	}
	kept := g.keptWithout(g.leftOut)
	if len(kept) == 0 {
		return errors.New("--limit leaves no step to run\nthe hosts that it names only have steps that other hosts ask for")
	}
	for _, v := range g.steps {
		v.step.LeftOut = !kept[v]
	}
	g.emptied = g.emptiedStages()
	return nil
}

// keptWithout returns the steps that are still asked for when some hosts are left out.
func (g *graph) keptWithout(leftOut []host.Host) map[*vertex]bool {
	isLeftOut := map[host.Host]bool{}
	for _, target := range leftOut {
		isLeftOut[target] = true
	}
	isOnKeptHost := func(binding *expand.Binding) bool { return !isLeftOut[binding.Node.Host.Host] }
	named := g.boundBy(g.tree.Bindings, func(binding *expand.Binding) bool { return binding.IsNamed && isOnKeptHost(binding) })
	_, kept := reachable(named, func(v *vertex) []*vertex {
		return g.boundBy(v.node.Bindings, func(binding *expand.Binding) bool { return !isStage(binding) || isOnKeptHost(binding) })
	})
	return kept
}

// emptiedStages returns the cubes of the stages that are left no host.
func (g *graph) emptiedStages() (cubes []string) {
	isKept := func(node *expand.Node) bool { return node == nil || !g.of(node).step.LeftOut }
	for _, binding := range g.tree.Bindings {
		entry := binding.Entry
		if binding != entry.Bindings[0] || !entry.TakesTurns || entry.List.IsHook() || !isKept(entry.List.Requester) {
			continue
		}
		if !slices.ContainsFunc(entry.Bindings, func(other *expand.Binding) bool { return isKept(other.Node) }) {
			cubes = append(cubes, binding.Node.Cube.ID)
		}
	}
	slices.Sort(cubes)
	return slices.Compact(cubes)
}

func (g *graph) hostsBeyondLimit() ([]host.Host, error) {
	planned := host.Specs(g.hosts)
	limit, err := (&config.Selector{Config: g.Config, Run: planned, Narrows: true}).Limit(g.Limit, g.inventoriesToNarrow())
	if err == nil {
		err = g.takeLimits(limit.Within)
	}
	if err != nil {
		return nil, fmt.Errorf("--limit: %w", err)
	}
	isKept := host.NewSet(limit.Hosts).Covers
	if !slices.ContainsFunc(planned, isKept) {
		return nil, fmt.Errorf("--limit: %s matches no host of this run\n`nopy graph` with the same arguments shows its hosts", strings.Join(g.Limit, ","))
	}
	return g.hostsOtherThan(isKept), nil
}

func (g *graph) hostsOtherThan(isKept func(spec string) bool) (others []host.Host) {
	for _, target := range g.hosts {
		if target != host.Here && target != host.None && target.Spec != "" && !isKept(target.Spec) {
			others = append(others, target)
		}
	}
	return others
}

// markNamed applies --force and --no-deps, which tell the named steps from the others.
func markNamed(g *graph) error {
	named := g.boundBy(g.tree.Bindings, func(binding *expand.Binding) bool { return binding.IsNamed })
	isNamed := map[*vertex]bool{}
	for _, v := range named {
		isNamed[v] = true
	}
	_, isForced := g.withGathered(named, func(binding *expand.Binding) bool { return binding.Entry.List.Kind == plan.Dependency })
	for _, v := range g.steps {
		v.step.Forced = g.Force && isForced[v]
		v.step.LeftOut = v.step.LeftOut || g.NoDeps && !isNamed[v]
		v.step.WasLeftOut = v.step.WasLeftOut || g.HadNoDeps && !isNamed[v]
	}
	return nil
}
