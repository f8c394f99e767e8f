package order

import (
	"cmp"
	"slices"

	"nopy/dag"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/resolve/expand"
)

// shareLocalTasks moves the local tasks to this machine, where one step serves the hosts that ask for equal values.
// Each host has a node of its own for it, so that what the task asks for lands on that host.
func shareLocalTasks(g *graph) error {
	if !slices.ContainsFunc(g.steps, isLocal) {
		return nil
	}
	s := g.share(true)
	if !s.sort() {
		// Hosts or turns would wait for each other. A step that waits for nothing more keeps the order as it was.
		s = g.share(false)
	}
	s.apply()
	return nil
}

func isLocal(v *vertex) bool { return v.step.Cube.IsLocalTask() }

// sharing is one way to have local tasks serve several hosts.
type sharing struct {
	*graph
	// mayWait lets a step wait for all that each of its hosts does before it.
	mayWait bool
	// remaining are the steps that are carried out.
	remaining []*vertex
	servers   map[*vertex]*vertex
	isServed  map[service]bool
	offers    map[equals][]*vertex
	// late marks a step that an earlier stage or turn has run already.
	late map[*vertex]bool
	// inPlace marks the steps that must run where they stand: those that are named, and those of before hooks.
	inPlace map[*vertex]bool
}

// equals are the steps with some values: all of them, or those that need a certain step.
type equals struct {
	identity string
	needed   *vertex
}

type service struct {
	server *vertex
	host   *expand.Host
}

func (g *graph) share(mayWait bool) *sharing {
	s := &sharing{
		graph: g, mayWait: mayWait, servers: map[*vertex]*vertex{}, isServed: map[service]bool{},
		offers: map[equals][]*vertex{}, late: map[*vertex]bool{}, inPlace: map[*vertex]bool{},
	}
	for _, meeting := range g.tree.Meetings {
		if list := meeting.Entry.List; meeting.IsNamed || list.Kind == plan.Before && !list.Asker.Cube.IsLocalTask() {
			s.inPlace[g.of(meeting.Node)] = true
		}
	}
	for _, v := range g.asAsked {
		if isLocal(v) && v.node.Watched == nil {
			if slices.ContainsFunc(s.candidatesFor(v), func(first *vertex) bool { return s.tryToServe(first, v) }) {
				continue
			}
			s.offer(v)
		}
		s.remaining = append(s.remaining, v)
	}
	return s
}

// offer lets a step serve the later ones of equal values.
func (s *sharing) offer(v *vertex) {
	s.isServed[service{v, v.node.Host}] = true
	for _, needed := range append(s.stepsNeeded(v), nil) {
		key := equals{v.node.Values.Identity, needed}
		s.offers[key] = append(s.offers[key], v)
	}
}

// candidatesFor returns the earlier steps that might serve one. In a turn that must be one which has needed the same.
func (s *sharing) candidatesFor(v *vertex) []*vertex {
	key := equals{identity: v.node.Values.Identity}
	if !s.mayWait || v.step.Turn != nil {
		if s.inPlace[v] {
			return nil
		}
		if needed := s.stepsNeeded(v); needed != nil {
			key.needed = needed[0]
		}
	}
	return s.offers[key]
}

// stepsNeeded returns what a step waits for, less the gates of stages.
func (s *sharing) stepsNeeded(v *vertex) (steps []*vertex) {
	for _, needed := range v.needs {
		if needed.join == nil || needed.join.OfOutputs {
			steps = append(steps, s.serverOf(needed))
		}
	}
	return steps
}

// tryToServe has a step that another host has asked for serve this one too, if it can.
func (s *sharing) tryToServe(first, next *vertex) bool {
	if s.isServed[service{first, next.node.Host}] {
		return false
	}
	canWait := s.mayWait && first.step.Turn == nil && next.step.Turn == nil && first.stage == next.stage
	if !canWait && !s.needsNoMore(next, first) {
		return false
	}
	s.servers[next], s.late[next] = first, !canWait
	s.isServed[service{first, next.node.Host}] = true
	return true
}

// needsNoMore reports whether a step would run just as well where an earlier one stands.
func (s *sharing) needsNoMore(next, first *vertex) bool {
	if s.inPlace[next] || first.changers != nil {
		return false
	}
	had := map[*vertex]bool{}
	for _, needed := range s.stepsNeeded(first) {
		had[needed] = true
	}
	return !slices.ContainsFunc(s.stepsNeeded(next), func(needed *vertex) bool { return !had[needed] })
}

func (s *sharing) serverOf(v *vertex) *vertex { return cmp.Or(s.servers[v], v) }

// sort finds an order that keeps each host's own, and in which a stage's turns could go one at a time. It reports whether there is one.
func (s *sharing) sort() bool {
	vertices := slices.Concat(s.joins, s.remaining)
	ranks := ranksOf(vertices)
	rankOf := func(v *vertex) int { return ranks[s.serverOf(v)] }
	inTime := slices.DeleteFunc(slices.Clone(s.asAsked), func(v *vertex) bool { return s.late[v] })
	var edges [][2]int
	for _, v := range slices.Concat(s.joins, inTime) {
		for _, first := range s.predecessors(v) {
			edges = append(edges, [2]int{rankOf(first), rankOf(v)})
		}
	}
	steps := make([]*plan.Step, len(inTime))
	for i, v := range inTime {
		steps[i] = v.step
	}
	lanes, _ := plan.LaneOrder(steps, false, 0)
	for _, edge := range lanes {
		edges = append(edges, [2]int{rankOf(inTime[edge[0]]), rankOf(inTime[edge[1]])})
	}
	turns, size := oneTurnAtATime(inTime, rankOf, len(vertices))
	frontier := dag.NewFrontier(size)
	for _, edge := range slices.Concat(edges, turns) {
		frontier.Connect(edge[0], edge[1])
	}
	order, cycle := frontier.Order()
	s.remaining = nil
	for _, rank := range order {
		if rank >= len(s.joins) && rank < len(vertices) {
			s.remaining = append(s.remaining, vertices[rank])
		}
	}
	return cycle == nil
}

// oneTurnAtATime gives each turn a node for its end, from firstNode on, which the steps of its stage's next turn wait for.
func oneTurnAtATime(steps []*vertex, rankOf func(*vertex) int, firstNode int) (edges [][2]int, nodes int) {
	ends, previousEnds, latestEnds := map[*plan.Turn]int{}, map[*plan.Turn]int{}, map[*plan.Stage]int{}
	for _, v := range steps {
		for turn := range v.step.Turns() {
			if ends[turn] == 0 {
				end := firstNode + len(ends)
				ends[turn] = end
				previousEnds[turn] = latestEnds[turn.Stage]
				latestEnds[turn.Stage] = end
			}
			edges = append(edges, [2]int{rankOf(v), ends[turn]})
			if previousEnds[turn] > 0 {
				edges = append(edges, [2]int{previousEnds[turn], rankOf(v)})
			}
		}
	}
	return edges, firstNode + len(ends)
}

// apply gives the local steps their place and their ids on this machine, and to each what it takes over from those that it serves.
func (s *sharing) apply() {
	s.final = s.remaining
	names, replayNames := plan.Names{}, plan.Names{}
	for _, v := range s.asAsked {
		if server := s.servers[v]; server != nil {
			server.takeOver(v, s.late[v])
			continue
		}
		if !isLocal(v) {
			continue
		}
		rename := func(names plan.Names, name string) string {
			stem, _ := plan.SplitName(v.step.Cube.ID, name)
			return plan.ID(host.Here, names.Next(stem))
		}
		v.step.For, v.step.Host = []host.Host{v.step.Host}, host.Here
		v.step.ID = rename(names, v.node.Name)
		if v.node.Record != nil {
			v.step.Replays = rename(replayNames, v.node.Record.ID)
		}
	}
}

func (v *vertex) takeOver(other *vertex, isLate bool) {
	other.servedBy = v
	v.serves = append(v.serves, other)
	v.step.For = append(v.step.For, other.step.Host)
	v.step.Relied = append(v.step.Relied, other.step.Relied...)
	v.step.LeftOut = v.step.LeftOut && other.step.LeftOut
	v.step.WasLeftOut = v.step.WasLeftOut && other.step.WasLeftOut
	v.step.Forced = v.step.Forced || other.step.Forced
	if isLate {
		return
	}
	v.needs = append(v.needs, other.needs...)
	if v.changers != nil && other.changers != nil {
		v.changers = append(v.changers, other.changers...)
	} else {
		v.changers = nil
	}
}
