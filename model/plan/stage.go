package plan

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"nopy/model/host"
	"nopy/model/vars"
)

// Join stands for many steps, so that many others can wait for them all without an edge for each pair.
type Join struct {
	ID    string
	Needs []string
	// OrderOnly has it wait for those steps to end, however they do.
	OrderOnly bool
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

// Lane is a series of steps that keep the plan's order: those of a host, or of one visit to it.
type Lane struct {
	Host  host.Host
	Visit *Turn
}

// Lanes yields the lanes that the step is in. A local task is in that of each host that asked for it.
func (s *Step) Lanes() iter.Seq[Lane] {
	return func(yield func(Lane) bool) {
		hosts := s.For
		if hosts == nil {
			hosts = []host.Host{s.Host}
		}
		for _, target := range hosts {
			if !yield(Lane{target, s.Visit()}) {
				return
			}
		}
	}
}

// NamedStage is one entry of a target with stages that the user named.
type NamedStage struct {
	// Segment is the target's place on the command line, as Root has it.
	Segment int
	// Hosts are those that the entry's `on` chose. Without any, it ran on the hosts of the run.
	Hosts    []host.Host
	Parallel string
}

// Output is a value that a command reads from a step's host, after the step.
type Output struct {
	Key          string `json:"-"`
	Run          string
	Sudo, Secret bool
}

// Names reports whether the command has the key in it as a word.
func (o Output) Names(key string) bool {
	return slices.Contains(strings.FieldsFunc(o.Run, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }), key)
}

// Await is a reference in one of a step's parameters, with the steps whose output it stands for.
type Await struct {
	vars.Reference
	Steps []*Step
}
