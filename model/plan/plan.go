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
	// Hosts are this machine if it has tasks, those that --host names, and then the others that `on` reaches.
	Hosts []host.Host
	// Steps are in the order of a run that does one thing at a time.
	Steps []*Step
	// Idle are the steps that this run does not carry out. What waits for one waits for all that it would have.
	Idle  []*Step
	Joins []Join
	// LeftOut lists the hosts that --limit leaves out.
	LeftOut []host.Host
	// Within holds its patterns for each inventory that it narrows.
	Within map[string][]string
	// Emptied lists the cubes of the stages for which it leaves no host.
	Emptied []string
	// Part holds the patterns of --only and --skip.
	Part Part
	// Roots are the cubes that the user named, in that order for each host.
	Roots []Root
	// Differences says how the plan of a replay departs from its session.
	Differences []Difference
}

// Root is a cube that the user named, directly or through a target.
type Root struct {
	Link
	Target string
	// Stage counts the stages of the named targets from 1. It is 0 outside them.
	Stage int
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
	OnFailure  Kind = "onFailure"
)

// Link is one request for a cube, with the step that met it.
type Link struct {
	Kind Kind
	Step *Step
	// Params lists the keys that the request passed.
	Params []string
	// On and IfChanged tell that the request had those options.
	On, IfChanged bool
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
	return slices.DeleteFunc(shares, func(share Share) bool { return share.Steps == nil && p.Idle != nil })
}

// Share is the part of a plan that runs on one host.
type Share struct {
	Host  host.Host
	Steps []*Step
	Roots []Root
}

// Without returns the plan with some of its steps idle.
func (p *Plan) Without(isIdle func(*Step) bool) *Plan {
	rest := *p
	rest.Steps = nil
	rest.Idle = slices.Clone(p.Idle)
	for _, step := range p.Steps {
		if isIdle(step) {
			rest.Idle = append(rest.Idle, step)
		} else {
			rest.Steps = append(rest.Steps, step)
		}
	}
	return &rest
}

// Limited returns the plan without the steps that are left out. A Part keeps every root, as its steps may hang from one that it leaves out.
func (p *Plan) Limited() *Plan {
	limited := p.Without(func(step *Step) bool { return step.LeftOut })
	if p.Part.IsWhole() {
		limited.Roots = slices.DeleteFunc(slices.Clone(p.Roots), func(root Root) bool { return root.Step.LeftOut })
	}
	return limited
}

// Needs returns what each step and join waits for, by id.
func (p *Plan) Needs() map[string][]string {
	needs := make(map[string][]string, len(p.Steps))
	for _, step := range slices.Concat(p.Steps, p.Idle) {
		needs[step.ID] = step.Needs
	}
	for _, join := range p.Joins {
		needs[join.ID] = join.Needs
	}
	return needs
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
	// SecretGiven is a secret that a person gives now, where the recorded run had the config's.
	SecretGiven Change = "secret given"
)

// Difference is a step that a replay gains or loses, or one value that it changes.
type Difference struct {
	Change Change
	// Host is the step's. For is the one under which a session holds the step, which for a local task is its requester.
	Host, For host.Host
	// Step is the step's id: in the plan, or in the session for one that is dropped.
	Step, Cube string
	// Params are those that count for the id of a step that is added or dropped.
	Params vars.Values
	// Key, Was and Now describe a changed or gained value, which is never a secret.
	Key      string
	Was, Now vars.Value
}
