package order

import (
	"slices"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/resolve/expand"
)

// finish writes the graph down as a plan.
func (g *graph) finish() *plan.Plan {
	result := &plan.Plan{Hosts: g.finalHosts(), LeftOut: g.leftOut, Emptied: g.emptied, Within: g.Within, Part: g.Part.Or(g.HadPart)}
	for _, v := range g.final {
		step := v.step
		step.Needs, step.Links, step.Awaits = idsOf(v.needs), g.linksOf(v), g.awaitsOf(v.node.Awaits)
		step.IfChanged, step.OnFailure = stepsOf(v.triggers), g.stepsIn(v.node.Watched)
		result.Steps = append(result.Steps, step)
	}
	for _, v := range g.joins {
		v.join.Needs = idsOf(v.needs)
		result.Joins = append(result.Joins, *v.join)
	}
	isRoot := map[*plan.Step]bool{}
	for _, binding := range g.tree.Bindings {
		if !binding.IsNamed {
			continue
		}
		link := g.linkOf(binding)
		if link.Kind != "" {
			link = plan.Link{Step: link.Step}
		}
		if !isRoot[link.Step] || link.Step.For == nil {
			result.Roots = append(result.Roots, plan.Root{Link: link, Target: binding.Entry.List.Target, Stage: binding.Entry.Stage})
		}
		isRoot[link.Step] = true
	}
	return result
}

// finalHosts puts this machine first if it has tasks, and then leaves out the hosts that only asked for those.
func (g *graph) finalHosts() []host.Host {
	if !slices.ContainsFunc(g.final, isLocal) {
		return g.hosts
	}
	hasSteps := map[host.Host]bool{}
	for _, v := range g.final {
		hasSteps[v.step.Host] = true
	}
	others := slices.DeleteFunc(slices.Clone(g.hosts), func(target host.Host) bool { return !hasSteps[target] || target == host.Here })
	return append([]host.Host{host.Here}, others...)
}

func (g *graph) awaitsOf(awaits []expand.Await) (planned []plan.Await) {
	for _, await := range awaits {
		one := plan.Await{Reference: await.Reference, Steps: g.stepsIn(await.Sources)}
		if end := g.sourceEnds[await.Sources]; end != nil {
			one.Join = end.join.ID
		}
		planned = append(planned, one)
	}
	return planned
}

// stepsIn returns the steps of a group, as one slice that all callers share.
func (g *graph) stepsIn(group *expand.Group) []*plan.Step {
	if group != nil && g.groups[group] == nil {
		g.groups[group] = stepsOf(g.allOf(group.Nodes))
	}
	return g.groups[group]
}

func stepsOf(vertices []*vertex) (steps []*plan.Step) {
	for _, v := range vertices {
		steps = append(steps, v.server().step)
	}
	return steps
}

func idsOf(vertices []*vertex) []string {
	ids := make([]string, len(vertices))
	for i, v := range vertices {
		if v.join != nil {
			ids[i] = v.join.ID
		} else {
			ids[i] = v.server().step.ID
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (g *graph) linkOf(binding *expand.Binding) plan.Link {
	request := binding.Request
	return plan.Link{Kind: binding.Entry.List.Kind, Step: g.of(binding.Node).server().step, Params: request.Params.Keys(), On: request.On != nil, IfChanged: request.IfChanged}
}

// linksOf returns a step's requests. A local task also has those of the tasks that merged into it, each once.
func (g *graph) linksOf(v *vertex) (links []plan.Link) {
	type use struct {
		step *plan.Step
		kind plan.Kind
	}
	isLinked := map[use]bool{}
	for _, served := range append([]*vertex{v}, v.merged...) {
		for _, binding := range served.node.Bindings {
			link := g.linkOf(binding)
			if !isLocal(v) || !isLinked[use{link.Step, link.Kind}] {
				links = append(links, link)
			}
			isLinked[use{link.Step, link.Kind}] = true
		}
	}
	return links
}
