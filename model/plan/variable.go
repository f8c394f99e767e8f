package plan

import "nopy/model/vars"

// Variable is one key of a step's host.data.
type Variable struct {
	Key string
	// Value is what the deploy script gets. It is never vars.Unknown in a step that runs.
	Value vars.Value
	// Input is the value before the schema's transforms; a session records it.
	Input vars.Value
	// Assignments lists every attempt to set the key, the winner first.
	Assignments []vars.Assignment
	// Secret is true for a declared secret and for a value that holds one.
	Secret, DeclaredSecret bool
	// Awaited marks an Input that refers to outputs. The Value is vars.Unknown until the step starts.
	Awaited bool
	// Open marks a key that may still be set when the step starts: by its host's data, or for a local task by a dotenv file.
	Open bool
	// Blank marks a null that stands for no value, and not for itself.
	Blank bool
	// Inherited is what the caller's environment has for a blank key of a local task.
	Inherited string
}

// Winner returns the assignment in force, or the zero one, whose origin is the default.
func (v Variable) Winner() vars.Assignment {
	if len(v.Assignments) == 0 {
		return vars.Assignment{Traits: vars.Defaulted}
	}
	return v.Assignments[0]
}

// Origin returns the winning assignment's origin.
func (v Variable) Origin() vars.Origin { return v.Winner().Origin }

// Is reports whether the winning assignment has a trait.
func (v Variable) Is(trait vars.Traits) bool { return v.Winner().Traits&trait != 0 }

// Expected reports whether a required key has no value yet, and is left to the host's data. A removal may do without it.
func (v Variable) Expected() bool {
	return v.Open && v.Input == vars.Unknown && len(v.Assignments) == 0
}
