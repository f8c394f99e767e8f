package plan

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"nopy/model/host"
	"nopy/model/vars"
)

// Output is a value that a command reads from a step's host, after the step.
type Output struct {
	Key          string `json:"-"`
	Run          string
	Sudo, Secret bool
}

// Names reports whether the command has the key in it as a word.
func (o Output) Names(key string) bool { return HasWord(o.Run, key) }

// HasWord reports whether a script has the key in it as a word.
func HasWord(script, key string) bool {
	return slices.Contains(strings.FieldsFunc(script, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }), key)
}

// Await is a reference, with the steps whose output it stands for.
type Await struct {
	vars.Reference
	// Steps is shared by all that await the same ones. Join ends when they have, if there are several.
	Steps []*Step
	Join  string
}

// Recheck is a step's hooks of one kind, or its dependencies, which have read a value that is known late.
// They run again once it is, and must then ask for what they did in the plan.
type Recheck struct {
	Step *Step
	Kind Kind
	// Host is the one that the hooks were told of.
	Host host.Host
	// Awaits are the outputs that they have read or called for, and OpenKeys the open keys that they have read.
	Awaits   []Await
	OpenKeys []string
	// Unpassed lists the Awaits that no step is given. Ambient lists those that are only made at the top of the hooks' file.
	Unpassed, Ambient []vars.Value
	// Outer is the next of the rechecks that hold for the same steps.
	Outer *Recheck
}

// AllRechecks yields every recheck that the step must pass.
func (s *Step) AllRechecks() iter.Seq[*Recheck] {
	return func(yield func(*Recheck) bool) {
		for _, innermost := range s.Rechecks {
			for check := innermost; check != nil; check = check.Outer {
				if !yield(check) {
					return
				}
			}
		}
	}
}

// UsesOutputs reports whether the step is given an output, or was asked for on the strength of one.
func (s *Step) UsesOutputs() bool {
	for check := range s.AllRechecks() {
		if check.Awaits != nil {
			return true
		}
	}
	return s.Awaits != nil
}

// TakesDotenv reports whether a dotenv file may still change one of the step's values.
func (s *Step) TakesDotenv() bool {
	return !s.TakesData && slices.ContainsFunc(s.Variables, func(variable Variable) bool { return variable.Open })
}

// HasSecretOutput reports whether any of the step's outputs is secret.
func (s *Step) HasSecretOutput() bool {
	return slices.ContainsFunc(s.Outputs, func(output Output) bool { return output.Secret })
}

// Late is what has become known since the plan was made. Dotenv files are simply read again.
type Late struct {
	// Outputs holds what the steps behind each reference have printed, by the reference's text.
	Outputs map[vars.Value][]string
	// Data is what pyinfra has for its host of the name DataOf.
	Data   vars.Values
	DataOf string
}
