// Package plan holds the result of resolution: one flat list of steps, each with
// the ids of those that it waits for. Nothing changes a plan once it is made. A
// deploy, a graph, a dry run and a printed script are all readings of it.
package plan

import (
	"cmp"
	"slices"

	"nopy/model/host"
	"nopy/model/vars"
)

// Plan is everything that a run will do.
type Plan struct {
	Hosts []host.Host
	// Steps are in the order of a run that does one thing at a time.
	Steps []*Step
	// Roots are the cubes that the user named, in that order for each host.
	Roots []Root
	// Differences says how the plan of a replay departs from its session.
	Differences []Difference
}

// Root is a cube that the user named, directly or through a target.
type Root struct {
	Link
	Target string
}

// Name returns what the user typed.
func (r Root) Name() string { return cmp.Or(r.Target, r.Step.Cube.ID) }

// Kind says how one cube asked for another.
type Kind string

// The kinds of request. A cube that the user named has none.
const (
	Before     Kind = "before"
	Dependency Kind = "dependency"
	After      Kind = "after"
)

// Link is one request for a cube, with the step that met it.
type Link struct {
	Kind Kind
	Step *Step
	// Params lists the keys that the request passed.
	Params []string
}

// Edge is a link seen from the order of the run.
type Edge struct {
	First, Then *Step
	Link
}

// Edges returns each pair of steps that a link puts in order, once for each kind.
func (p *Plan) Edges() []Edge {
	var edges []Edge
	for _, step := range p.Steps {
		seen := map[[2]string]bool{}
		for _, link := range step.Links {
			edge := Edge{link.Step, step, link}
			if link.Kind == After {
				edge.First, edge.Then = step, link.Step
			}
			if key := [2]string{link.Step.ID, string(link.Kind)}; !seen[key] {
				seen[key], edges = true, append(edges, edge)
			}
		}
	}
	return edges
}

// ByHost returns each host's share of the plan.
func (p *Plan) ByHost() []Share {
	shares, of := make([]Share, len(p.Hosts)), map[host.Host]*Share{}
	for i, target := range p.Hosts {
		shares[i].Host, of[target] = target, &shares[i]
	}
	for _, step := range p.Steps {
		of[step.Host].Steps = append(of[step.Host].Steps, step)
	}
	for _, root := range p.Roots {
		of[root.Step.Host].Roots = append(of[root.Step.Host].Roots, root)
	}
	return shares
}

// Share is the part of a plan that runs on one host.
type Share struct {
	Host  host.Host
	Steps []*Step
	Roots []Root
}

// Without returns the plan less some of its steps. Whatever waited for those no longer has to.
func (p *Plan) Without(left func(*Step) bool) *Plan {
	rest := *p
	rest.Steps = slices.DeleteFunc(slices.Clone(p.Steps), left)
	return &rest
}

// Change is one way in which a replay can depart from its session.
type Change string

// The changes.
const (
	Added   Change = "added"
	Dropped Change = "dropped"
	Changed Change = "changed"
	// Gained is a value for a key of which the session says nothing.
	Gained Change = "gained"
)

// Difference is a step that a replay gains or loses, or one value that it changes.
type Difference struct {
	Change Change
	Host   host.Host
	// Step is the step's id: in the plan, or in the session for one that is dropped.
	Step, Cube string
	// Key, Was and Now describe a changed or gained value, which is never a secret.
	Key      string
	Was, Now vars.Value
}
