package plan

import (
	"slices"

	"nopy/model/host"
	"nopy/model/vars"
)

// Step is a cube with its values, on a host.
type Step struct {
	// ID says how the step was asked for. It is the only link to sessions, journals and JSON documents.
	ID string
	// Aliases are the ids of the other requests that turned out to have this step's values.
	Aliases   []string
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
	// Batch is equal for the local tasks that may run at the same time, unless one needs the other.
	Batch int
	Files Files
	// Forced has a task run even if it is up to date, and Confirm has a person agree to the step.
	Forced, Confirm bool
	// LeftOut marks a step that --limit or --no-deps leaves out. Its outputs can still be read.
	LeftOut bool
	// HookSecrets are the config's secrets that no schema names and that the step's hooks have read.
	HookSecrets []Variable
	// TakesData marks a step for whose hosts pyinfra may have data, from an inventory or from group_data.
	TakesData bool
	// Consulted lists the keys that its hooks or dependencies have read while a host's data or an output may still decide them.
	Consulted []string
	// Askers are the later steps on its host that asked for it, directly or not, and have consulted such keys.
	Askers []*Step
	// Partial marks a step whose hooks or dependencies have read a value that is not known yet.
	Partial bool
	// Replays is the id of the recorded step whose values it took, if it is in a replay and had one.
	Replays string
}

// Variable is one key of a step's host.data.
type Variable struct {
	Key string
	// Value is what the deploy script gets. It is never vars.Unknown in a step that runs.
	Value vars.Value
	// Input is the value before the schema's transforms; a session records it.
	Input vars.Value
	// AsIs marks an Input that is already the schema's output.
	AsIs bool
	// Assignments lists every attempt to set the key, the winner first.
	Assignments []vars.Assignment
	// Secret is true for a declared secret and for a value that holds one.
	Secret, DeclaredSecret bool
	// Given marks a value that a person gave, in this run or in the recorded one.
	Given bool
	// OverConfig marks a given secret that took the place of another from the config.
	OverConfig bool
	// PerHost marks a value that was chosen for this host and suits no other.
	PerHost bool
	// Awaited marks a parameter whose Input refers to outputs. Its Value is vars.Unknown until the step starts.
	Awaited bool
	// Open marks a key that nothing above the schema's default has set, so that a host's data outranks it.
	Open bool
	// Blank marks a null that stands for no value, and not for itself.
	Blank bool
	// Expected marks a required key that is left to that data. Its Value is vars.Unknown.
	Expected bool
	// Drawn marks a parameter that a manifest made from the clock or at random.
	Drawn bool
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

// HasValuesOf reports whether another step of the cube has the same values.
func (s *Step) HasValuesOf(other *Step) bool {
	return slices.EqualFunc(s.Variables, other.Variables, func(a, b Variable) bool {
		return a.Key == b.Key && a.Value == b.Value && (!a.Awaited || a.Input == b.Input)
	})
}

// Prerequisites returns the steps that this one asks to run ahead of it, and in turn those of each that it looks through.
func (s *Step) Prerequisites(looksThrough func(*Step) bool) (found []*Step) {
	seen := map[*Step]bool{}
	for askers := []*Step{s}; len(askers) > 0; askers = askers[1:] {
		for _, link := range askers[0].Links {
			if link.Kind != Dependency && link.Kind != Before || seen[link.Step] {
				continue
			}
			if seen[link.Step], found = true, append(found, link.Step); looksThrough(link.Step) {
				askers = append(askers, link.Step)
			}
		}
	}
	return found
}

// Known reports whether every value of the step is known, or will be from outputs.
func (s *Step) Known() bool {
	return !slices.ContainsFunc(s.Variables, func(v Variable) bool { return v.Value == vars.Unknown && !v.Awaited && !v.Expected })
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
