// Package plan holds the result of resolution: for each host, the steps in the
// order they run. Nothing changes a plan once it is made. A deploy, a graph, a
// dry run and a printed script are all readings of it.
package plan

import (
	"cmp"
	"slices"

	"nopy/dag"
	"nopy/model/host"
	"nopy/model/vars"
)

// Plan is everything that a run will do.
type Plan struct {
	Hosts []*HostPlan
}

// HostPlan is one host's share of a plan.
type HostPlan struct {
	Host host.Host
	// Roots are the cubes that were asked for, and Steps all that they led to.
	Roots []Root
	Steps []*Step
	Graph *dag.Graph[*Step]
	// HookSecrets are the config's secrets that no cube declares, which only hooks can read. One may be unset.
	HookSecrets vars.Values
	// Redrawn is true in a replay whose hooks drew a secret at random, and so another than the recorded run's.
	Redrawn bool
	// Image is the container image that an earlier run got to, if this plan resumes one.
	Image string
}

// Root is a cube that the user named, directly or through a target.
type Root struct {
	Link
	Target string
}

// Name returns what the user typed.
func (r Root) Name() string { return cmp.Or(r.Target, r.Step.Cube.ID) }

// Link is one request for a cube, with the step that met it.
type Link struct {
	Kind dag.Kind
	Step *Step
	// Params lists the keys that the request passed.
	Params []string
	// Earlier marks an after hook's request for a step that has to run earlier anyway.
	Earlier bool
}

// Step is a cube with its values, on a host.
type Step struct {
	Cube      *Cube
	Host      host.Host
	Variables []Variable
	// Links are the step's own requests: before hooks, dependencies, after hooks.
	Links []Link
	// Partial marks a step whose requests are unknown, because a value they need is unset.
	Partial bool
	// Recorded is the step's position among its host's steps in the replayed session, or -1.
	Recorded int
}

// Variable is one key of a step's host.data.
type Variable struct {
	Key string
	// Value is what the deploy script gets. It is unset only in a preview, for a required key.
	Value vars.Value
	// Input is the value before the schema's transforms; a session records it.
	Input vars.Value
	// AsIs marks an Input that is already the schema's output.
	AsIs bool
	// Assignments lists every attempt to set the key, the winner first.
	Assignments []vars.Assignment
	// Secret is true for a declared secret and for a value that holds one.
	Secret, DeclaredSecret bool
	// Typed marks a value that a person gave, in this run or in the recorded one.
	Typed bool
	// PerHost marks a value that was chosen for this host and suits no other.
	PerHost bool
}

// Origin returns the winning assignment's origin.
func (v Variable) Origin() vars.Origin {
	if len(v.Assignments) == 0 {
		return vars.FromDefault
	}
	return v.Assignments[0].Origin
}

// Variable returns the step's variable of that name, or the zero Variable.
func (s *Step) Variable(key string) Variable {
	if i := slices.IndexFunc(s.Variables, func(v Variable) bool { return v.Key == key }); i >= 0 {
		return s.Variables[i]
	}
	return Variable{}
}

// Steps returns the steps of all hosts.
func (p *Plan) Steps() []*Step {
	var steps []*Step
	for _, hostPlan := range p.Hosts {
		steps = append(steps, hostPlan.Steps...)
	}
	return steps
}

// Remaining returns the plan less the finished steps. images holds the container image that each host got to.
func (p *Plan) Remaining(finished map[*Step]bool, images map[string]string) *Plan {
	rest := &Plan{}
	for _, whole := range p.Hosts {
		part := *whole
		part.Image = images[whole.Host.Spec]
		part.Steps = slices.DeleteFunc(slices.Clone(whole.Steps), func(step *Step) bool { return finished[step] })
		rest.Hosts = append(rest.Hosts, &part)
	}
	return rest
}

// Edge is a link seen from the order of the run.
type Edge struct {
	First, Then *Step
	Link
}

// Edges returns each pair of steps that a link puts in order, once for each kind.
func (h *HostPlan) Edges() []Edge {
	var edges []Edge
	for _, step := range h.Steps {
		for i, link := range step.Links {
			repeats := slices.ContainsFunc(step.Links[:i], func(other Link) bool { return other.Step == link.Step && other.Kind == link.Kind })
			if first, then := link.Ends(step); !link.Earlier && !repeats {
				edges = append(edges, Edge{first, then, link})
			}
		}
	}
	return edges
}

// Ends returns the link's two steps in the order in which they run.
func (l Link) Ends(requester *Step) (first, then *Step) {
	if l.Kind == dag.After {
		return requester, l.Step
	}
	return l.Step, requester
}
