package run

import "nopy/model/plan"

// The variables by which a step knows its run, and that it is one of an onFailure hook.
const (
	IDVariable        = "NOPY_RUN"
	OnFailureVariable = "NOPY_ON_FAILURE"
)

// environmentOf returns what a step of the run with that id sees, besides its values. A run without an id is a plain command.
func environmentOf(step *plan.Step, id string) map[string]string {
	env := map[string]string{}
	if id != "" {
		env[IDVariable] = id
	}
	if step.OnFailure != nil {
		env[OnFailureVariable] = "1"
	}
	return env
}
