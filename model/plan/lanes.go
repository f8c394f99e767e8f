package plan

import (
	"iter"

	"nopy/model/host"
)

// lane is a series of steps that keep the plan's order: those of a host, or of one visit to it.
type lane struct {
	host  host.Host
	visit *Turn
}

// lanes yields the lanes that the step is in. A local task is in that of each host that asked for it.
func (s *Step) lanes() iter.Seq[lane] {
	return func(yield func(lane) bool) {
		hosts := s.For
		if hosts == nil {
			hosts = []host.Host{s.Host}
		}
		for _, target := range hosts {
			if !yield(lane{target, s.Visit()}) {
				return
			}
		}
	}
}

// SharesHost reports whether other such steps may run on the step's host at the same time.
func (s *Step) SharesHost() bool { return s.Batch != 0 }

// LaneOrder returns the edges, between positions, that keep each lane's steps in their order. With overlap, the steps
// of a batch keep none, and the next ones wait for one more node. It numbers those from firstNode on, and counts them.
func LaneOrder(steps []*Step, overlap bool, firstNode int) (edges [][2]int, added int) {
	type batch struct {
		// follows is what the members wait for, or -1.
		follows int
		members []int
	}
	latest := map[lane]batch{}
	for position, step := range steps {
		for lane := range step.lanes() {
			current, exists := latest[lane]
			switch {
			case !exists:
				current.follows = -1
			case overlap && step.SharesHost() && steps[current.members[0]].Batch == step.Batch:
			case len(current.members) == 1:
				current = batch{follows: current.members[0]}
			default:
				for _, member := range current.members {
					edges = append(edges, [2]int{member, firstNode + added})
				}
				current = batch{follows: firstNode + added}
				added++
			}
			current.members = append(current.members, position)
			if current.follows >= 0 {
				edges = append(edges, [2]int{current.follows, position})
			}
			latest[lane] = current
		}
	}
	return edges, added
}
