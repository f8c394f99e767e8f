package resolve

import (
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
	// inPlace marks the steps that must run where they stand: those that are named, and those of before hooks.
	inPlace map[*plan.Step]bool
	// mayWait lets a step wait for all that each of its hosts does before it.
	mayWait            bool
	names, replayNames plan.Names
}

func (r *resolver) shareLocalTasks(asked *plan.Plan) *plan.Plan {
	if len(r.localValues) == 0 {
		return asked
	}
	shared := *asked
	shared.AsAsked = asked
	s, steps := r.merge(asked, true)
	if shared.Steps = s.sorted(steps, asked); shared.Steps == nil {
		// Hosts or turns would wait for each other. A step that waits for nothing more keeps the order as it was.
		s, shared.Steps = r.merge(asked, false)
	}
	s.redirect(&shared)
	return &shared
}

// merge returns the steps that remain, in the order in which they were first asked for.
func (r *resolver) merge(asked *plan.Plan, mayWait bool) (s *sharing, steps []*plan.Step) {
	s = &sharing{
		resolver: r, moved: map[*plan.Step]*plan.Step{}, movedIDs: map[string]string{}, equal: map[string][]*node{},
		late: map[*plan.Step]bool{}, inPlace: map[*plan.Step]bool{}, mayWait: mayWait, names: plan.Names{}, replayNames: plan.Names{},
	}
	for _, root := range asked.Roots {
		s.inPlace[root.Step] = true
	}
	for _, step := range asked.Steps {
		for _, link := range step.Links {
			s.inPlace[link.Step] = s.inPlace[link.Step] || link.Kind == plan.Before && !step.Cube.IsLocalTask()
		}
	}
	for _, step := range asked.Steps {
		if !step.Cube.IsLocalTask() || !s.joinEqual(r.nodeOf(step)) {
			steps = append(steps, s.move(step))
		}
	}
	return s, steps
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
		if next.rescue != nil || first.rescue != nil || slices.Contains(step.For, next.Host) {
			continue
		}
		if s.mayWait && first.Turn == nil && next.Turn == nil && first.stage == next.stage {
			step.Needs = slices.Concat(step.Needs, next.Needs)
			if step.IfChanged != nil && next.IfChanged != nil {
				step.IfChanged = slices.Concat(step.IfChanged, next.IfChanged)
			} else {
				step.IfChanged = nil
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
	return !s.inPlace[next.Step] && first.IfChanged == nil && !slices.ContainsFunc(next.needs, func(needed *node) bool {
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

// sorted returns the steps in an order that keeps each host's own, and in which a stage's turns could go one at a time. It is nil if there is none.
func (s *sharing) sorted(steps []*plan.Step, asked *plan.Plan) []*plan.Step {
	var edges [][2]int
	ranks, joins := map[string]int{}, len(asked.Joins)
	for rank, join := range asked.Joins {
		ranks[join.ID] = rank
	}
	for position, step := range steps {
		ranks[step.ID] = joins + position
	}
	for id, needs := range (&plan.Plan{Steps: steps, Joins: asked.Joins}).Needs() {
		for _, needed := range s.idsNow(needs) {
			edges = append(edges, [2]int{ranks[needed], ranks[id]})
		}
	}
	// Each turn has a node for its end, which the steps of its stage's next turn wait for.
	nodes, latest := len(ranks), map[plan.Lane]int{}
	ends, previousEnds, latestEnds := map[*plan.Turn]int{}, map[*plan.Turn]int{}, map[*plan.Stage]int{}
	for _, planned := range asked.Steps {
		if s.late[planned] {
			continue
		}
		rank, lane := ranks[s.now(planned).ID], plan.Lane{Host: planned.Host, Visit: planned.Visit()}
		if previous, exists := latest[lane]; exists {
			edges = append(edges, [2]int{previous, rank})
		}
		latest[lane] = rank
		for _, watched := range planned.OnFailure {
			edges = append(edges, [2]int{ranks[s.now(watched).ID], rank})
		}
		for turn := range planned.Turns() {
			if ends[turn] == 0 {
				ends[turn], previousEnds[turn], latestEnds[turn.Stage], nodes = nodes, latestEnds[turn.Stage], nodes, nodes+1
			}
			if edges = append(edges, [2]int{rank, ends[turn]}); previousEnds[turn] > 0 {
				edges = append(edges, [2]int{previousEnds[turn], rank})
			}
		}
	}
	frontier := dag.NewFrontier(nodes)
	for _, edge := range edges {
		frontier.Connect(edge[0], edge[1])
	}
	var inOrder []*plan.Step
	order, _ := frontier.Order() // with a cycle there is none
	for _, rank := range order {
		if rank >= joins && rank < len(ranks) {
			inOrder = append(inOrder, steps[rank-joins])
		}
	}
	return inOrder
}
