package plan

import (
	"iter"

	"nopy/model/host"
)

// Join stands for many steps, so that many others can wait for them all without an edge for each pair.
type Join struct {
	ID    string
	Needs []string
	// OrderOnly has it wait for those steps to end, however they do.
	OrderOnly bool
	// OfOutputs marks the join of the steps behind a reference.
	OfOutputs bool
}

// Stage is one request on several hosts, which take turns. After a failure no further turn starts.
type Stage struct {
	// Window is how many turns go on at once. At 0 it is the run's --parallel.
	Window int
}

// Turn is one host's step in a stage, with all that its hooks ask for.
type Turn struct {
	Stage *Stage
	// Cube and Host say whose turn it is. Host is the stage's, also where the cube is a local task.
	Cube *Cube
	Host host.Host
	// Parent is the turn that this one is part of, if any.
	Parent *Turn
	// Visit marks the turn of a hook's request on another host.
	Visit bool
	// Aside marks a stage that a built-in task has before or after its own turns. A failure there takes no host out of service.
	Aside bool
}

// Turns yields the turns that a step is part of, the innermost first.
func (s *Step) Turns() iter.Seq[*Turn] {
	return func(yield func(*Turn) bool) {
		for turn := s.Turn; turn != nil; turn = turn.Parent {
			if !yield(turn) {
				return
			}
		}
	}
}

// Visit returns the turn of the hook's request on another host that the step is part of, or nil.
func (s *Step) Visit() *Turn {
	for turn := range s.Turns() {
		if turn.Visit {
			return turn
		}
	}
	return nil
}
