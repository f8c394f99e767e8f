package resolve

import (
	"errors"
	"slices"

	"nopy/dag"
	"nopy/model/host"
	"nopy/model/plan"
)

// A local task is planned in the graph of each host that asks for it, so that what it asks for lands on that
// host, and so that sessions and replays need know nothing of it. Only then do equal ones become one step.

// sharing moves the local tasks of a plan to this machine.
type sharing struct {
	*resolver
	// moved holds the step on this machine that stands for each planned one, and movedIDs the same by id.
	moved    map[*plan.Step]*plan.Step
	movedIDs map[string]string
	// equal holds the first planned step behind each moved one, by its cube and values.
	equal map[string][]*node
	// late marks a planned step that an earlier stage or turn has run already.
	late map[*plan.Step]bool
	// preparing marks the steps of before hooks, which each turn and stage needs anew.
	preparing          map[*plan.Step]bool
	names, replayNames plan.Names
}

func (r *resolver) shareLocalTasks(asked *plan.Plan) *plan.Plan {
	if len(r.localValues) == 0 {
		return asked
	}
	s := &sharing{
		resolver: r, moved: map[*plan.Step]*plan.Step{}, movedIDs: map[string]string{}, equal: map[string][]*node{},
		late: map[*plan.Step]bool{}, preparing: map[*plan.Step]bool{}, names: plan.Names{}, replayNames: plan.Names{},
	}
	for _, step := range asked.Steps {
		for _, link := range step.Links {
			s.preparing[link.Step] = s.preparing[link.Step] || link.Kind == plan.Before && !step.Cube.IsLocalTask()
		}
	}
	shared := *asked
	shared.AsAsked, shared.Steps = asked, nil
	for _, step := range asked.Steps {
		if !step.Cube.IsLocalTask() || !s.joinEqual(r.nodeOf(step)) {
			shared.Steps = append(shared.Steps, s.move(step))
		}
	}
	s.redirect(&shared)
	if !s.sort(&shared, true) && !s.sort(&shared, false) {
		r.report(errors.New("hosts ask for the same local tasks, which then wait for each other\n`nopy graph` for each host shows its order; take one of the dependencies or hooks away"))
	}
	return &shared
}

func (s *sharing) move(planned *plan.Step) *plan.Step {
	if !planned.Cube.IsLocalTask() {
		return planned
	}
	rename := func(names plan.Names, id string) string {
		stem, _ := plan.SplitName(planned.Cube.ID, plan.NameOf(planned.Host, id))
		return plan.ID(host.Here, names.Next(stem))
	}
	step, first := *planned, s.nodeOf(planned)
	step.Host, step.For, step.ID, step.Aliases = host.Here, []host.Host{planned.Host}, rename(s.names, planned.ID), nil
	if planned.Replays != "" {
		step.Replays = rename(s.replayNames, planned.Replays)
	}
	s.moved[planned], s.movedIDs[planned.ID], s.equal[first.identity] = &step, step.ID, append(s.equal[first.identity], first)
	return &step
}

// joinEqual reports whether a step that another host has asked for can serve this one too.
func (s *sharing) joinEqual(next *node) bool {
	for _, first := range s.equal[next.identity] {
		step := s.moved[first.Step]
		if next.rescue != nil || first.rescue != nil || step.For[len(step.For)-1] == next.Host {
			continue
		}
		if first.Turn == nil && next.Turn == nil && first.stage == next.stage {
			step.Needs = slices.Concat(step.Needs, next.Needs)
			if step.IfChanged = slices.Concat(step.IfChanged, next.IfChanged); first.IfChanged == nil || next.IfChanged == nil {
				step.IfChanged, first.IfChanged = nil, nil
			}
		} else if s.late[next.Step] = s.needsNoMore(next, first); !s.late[next.Step] {
			continue
		}
		step.For, step.Links = append(step.For, next.Host), append(slices.Clip(step.Links), next.Links...)
		step.LeftOut, step.Forced = step.LeftOut && next.LeftOut, step.Forced || next.Forced
		s.moved[next.Step], s.movedIDs[next.ID] = step, step.ID
		return true
	}
	return false
}

// needsNoMore reports whether a step would run just as well where an earlier one stands.
func (s *sharing) needsNoMore(next, first *node) bool {
	return !s.preparing[next.Step] && first.IfChanged == nil && !slices.ContainsFunc(next.needs, func(needed *node) bool {
		return needed.join == nil && !slices.ContainsFunc(first.needs, func(had *node) bool { return had.join == nil && s.now(had.Step) == s.now(needed.Step) })
	})
}

func (s *sharing) now(step *plan.Step) *plan.Step {
	if moved := s.moved[step]; moved != nil {
		return moved
	}
	return step
}

func (s *sharing) allNow(steps []*plan.Step) []*plan.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i] = s.now(steps[i])
	}
	return steps
}

func (s *sharing) idsNow(ids []string) []string {
	now := make([]string, len(ids))
	for i, id := range ids {
		if now[i] = s.movedIDs[id]; now[i] == "" {
			now[i] = id
		}
	}
	slices.Sort(now)
	return slices.Compact(now)
}

// redirect has all that refers to a planned step refer to the moved one.
func (s *sharing) redirect(shared *plan.Plan) {
	type use struct {
		step *plan.Step
		kind plan.Kind
	}
	used := map[host.Host]bool{}
	for _, step := range shared.Steps {
		used[step.Host], step.Needs, step.IfChanged, step.OnFailure = true, s.idsNow(step.Needs), s.allNow(step.IfChanged), s.allNow(step.OnFailure)
		links, linked := step.Links, map[use]bool{}
		step.Links = nil
		for _, link := range links {
			if link.Step = s.now(link.Step); !linked[use{link.Step, link.Kind}] || step.For == nil {
				step.Links, linked[use{link.Step, link.Kind}] = append(step.Links, link), true
			}
		}
		for i := range step.Awaits {
			step.Awaits[i].Steps = s.allNow(step.Awaits[i].Steps)
		}
	}
	shared.Hosts = slices.DeleteFunc(slices.Clone(shared.Hosts), func(target host.Host) bool { return !used[target] || target == host.Here })
	shared.Hosts = slices.Insert(shared.Hosts, 0, host.Here)
	shared.Joins, shared.Differences, shared.Roots = slices.Clone(shared.Joins), slices.Clone(shared.Differences), nil
	for i := range shared.Joins {
		shared.Joins[i].Needs = s.idsNow(shared.Joins[i].Needs)
	}
	for i, difference := range shared.Differences {
		if moved := s.movedIDs[difference.Step]; moved != "" && difference.Change != plan.Dropped {
			shared.Differences[i].Step, shared.Differences[i].Host = moved, host.Here
		}
	}
	named := map[*plan.Step]bool{}
	for _, root := range shared.AsAsked.Roots {
		if root.Step = s.now(root.Step); !named[root.Step] || root.Step.For == nil {
			shared.Roots, named[root.Step] = append(shared.Roots, root), true
		}
	}
}

// sort puts each step behind all that it now needs, and if possible keeps the order of each host. It reports whether it could.
func (s *sharing) sort(shared *plan.Plan, keepHostOrder bool) bool {
	ranks, joins := map[string]int{}, len(shared.Joins)
	for rank, join := range shared.Joins {
		ranks[join.ID] = rank
	}
	for position, step := range shared.Steps {
		ranks[step.ID] = joins + position
	}
	frontier := dag.NewFrontier(len(ranks))
	for id, needs := range shared.Needs() {
		for _, needed := range needs {
			frontier.Connect(ranks[needed], ranks[id])
		}
	}
	latest := map[plan.Lane]int{}
	for _, planned := range shared.AsAsked.Steps {
		step, lane := s.now(planned), plan.Lane{Host: planned.Host, Visit: planned.Visit()}
		for _, watched := range step.OnFailure {
			frontier.Connect(ranks[watched.ID], ranks[step.ID])
		}
		if previous, exists := latest[lane]; exists && keepHostOrder && !s.late[planned] {
			frontier.Connect(previous, ranks[step.ID])
		}
		if !s.late[planned] {
			latest[lane] = ranks[step.ID]
		}
	}
	order, cycle := frontier.Order()
	if cycle != nil {
		return false
	}
	steps := make([]*plan.Step, 0, len(shared.Steps))
	for _, rank := range order {
		if rank >= joins {
			steps = append(steps, shared.Steps[rank-joins])
		}
	}
	shared.Steps = steps
	return true
}
