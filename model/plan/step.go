package plan

import (
	"slices"

	"nopy/model/host"
	"nopy/model/vars"
)

// Step is a cube with its values, on a host.
type Step struct {
	// ID says how the step was asked for. It is the only link to sessions, journals and JSON documents.
	ID        string
	Cube      *Cube
	Host      host.Host
	Variables []Variable
	// Needs lists the ids of the steps and joins that must be done before this one starts.
	Needs []string
	// Links are the step's own requests: before hooks, dependencies, after hooks.
	Links []Link
	// Turn is the innermost turn that the step is part of, if any.
	Turn *Turn
	// IfChanged, unless nil, lists the steps of which one must have changed something for this one to run.
	IfChanged []*Step
	// OnFailure, unless nil, lists the steps of which one must have failed for this one to run. It waits for them to end.
	OnFailure []*Step
	// Outputs are read after the step, and Awaits are the outputs of others that its values are made from.
	Outputs []Output
	Awaits  []Await
	// For lists the hosts that have asked for a local task. It keeps its place in the order of each.
	For []host.Host
	// Batch is equal for the steps that may share their host, unless one needs the other. At 0 the step has its host to itself.
	Batch int
	Files Files
	// Forced has a task run even if it is up to date, and Confirm has a person agree to the step.
	Forced, Confirm bool
	// LeftOut marks a step that --limit, --only, --skip or --no-deps leaves out. Its outputs can still be read.
	LeftOut bool
	// Limit holds the patterns of --limit for the groups and hosts in the step's inventory. One with ! leaves hosts out.
	Limit []string
	// WasLeftOut marks a step that those flags of the replayed run would leave out.
	WasLeftOut bool
	// HookSecrets are the config's secrets that no schema names and that the step's hooks have read.
	HookSecrets []Variable
	// TakesData marks a step for whose hosts pyinfra may have data, from an inventory or from group_data.
	TakesData bool
	// Relied lists the open keys whose planned values a request has passed, so that they must not change.
	Relied []string
	// Rechecks are the hooks that led to the step on the strength of late values. There is one for each requester of a shared step.
	Rechecks []*Recheck
	// Partial marks a step whose hooks or dependencies have read a value that is not known yet.
	Partial bool
	// Replays is the id of the recorded step whose values it took, if it is in a replay and had one.
	Replays string
}

// Variable returns the step's variable of that name, or the zero Variable.
func (s *Step) Variable(key string) Variable {
	if i := slices.IndexFunc(s.Variables, func(v Variable) bool { return v.Key == key }); i >= 0 {
		return s.Variables[i]
	}
	return Variable{}
}

// HasValuesOf reports whether another step of the cube has the same values.
func (s *Step) HasValuesOf(other *Step) bool {
	return slices.EqualFunc(s.Variables, other.Variables, func(a, b Variable) bool {
		return a.Key == b.Key && a.Value == b.Value && (!a.Awaited || a.Input == b.Input)
	})
}

// Prerequisites returns the steps that this one asks to run ahead of it, and in turn those of each that it looks through.
func (s *Step) Prerequisites(looksThrough func(*Step) bool) (found []*Step) {
	seen := map[*Step]bool{}
	for requesters := []*Step{s}; len(requesters) > 0; requesters = requesters[1:] {
		for _, link := range requesters[0].Links {
			if link.Kind != Dependency && link.Kind != Before || seen[link.Step] {
				continue
			}
			seen[link.Step] = true
			found = append(found, link.Step)
			if looksThrough(link.Step) {
				requesters = append(requesters, link.Step)
			}
		}
	}
	return found
}

// Known reports whether every value of the step is known, or will be from outputs.
func (s *Step) Known() bool {
	return !slices.ContainsFunc(s.Variables, func(v Variable) bool { return v.Value == vars.Unknown && !v.Awaited && !v.Expected() })
}

// LeavesToData reports whether pyinfra's data for a host would outrank the variable's value.
func (s *Step) LeavesToData(variable Variable) bool { return s.TakesData && variable.Open }

// OutputsName reports whether the command of any of the step's outputs names the key.
func (s *Step) OutputsName(key string) bool {
	return slices.ContainsFunc(s.Outputs, func(output Output) bool { return output.Names(key) })
}

// HasSecret reports whether any of the step's values is secret.
func (s *Step) HasSecret() bool {
	return slices.ContainsFunc(s.Variables, func(variable Variable) bool { return variable.Secret })
}

// OpenKeyIn returns a key that an output's command names and that a host's data may set, if there is one.
func (s *Step) OpenKeyIn(output Output) string {
	for _, variable := range s.Variables {
		if s.LeavesToData(variable) && output.Names(variable.Key) {
			return variable.Key
		}
	}
	return ""
}

// Unset returns the optional keys that have no value.
func (s *Step) Unset() (keys []string) {
	for _, variable := range s.Variables {
		if variable.Value == vars.Null && variable.Blank {
			keys = append(keys, variable.Key)
		}
	}
	return keys
}
