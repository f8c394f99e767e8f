package fingerprint

import (
	"fmt"
	"os"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
)

// values returns the parts for a step's values and arguments. Each secret has its own, since a resume may lack it.
func (h *Hasher) values(step *plan.Step) Fingerprint {
	parts := Fingerprint{}
	keyed := func(text string) string { return h.Keyed(step.ID + "\x00" + text) }
	inputs, values := vars.Values{}, vars.Values{}
	for _, variable := range step.Variables {
		values[variable.Key] = variable.Value
		switch {
		case variable.Awaited && variable.Secret:
			inputs[variable.Key] = vars.Text(keyed(string(variable.Input)))
		case variable.Awaited:
			inputs[variable.Key] = variable.Input
		case variable.Expected():
		case variable.Secret || variable.Value == vars.Unknown:
			// The key's own digest shows when secrets cannot be compared, also where none is at hand.
			parts["key"] = keyed("")
			if variable.Value != vars.Unknown && variable.Input != "" {
				parts["secret "+variable.Key] = keyed(vars.Values{"": variable.Input}.Fingerprint())
			}
		case variable.Input != "":
			inputs[variable.Key] = variable.Input
		}
	}
	parts["inputs"] = plain(inputs.Fingerprint())
	switch {
	case !step.Known():
	case parts["key"] != "":
		parts["values"] = keyed(values.Fingerprint())
	default:
		parts["values"] = plain(values.Fingerprint())
	}
	return parts
}

// Exported stands for a task with the values and arguments that its script sees.
func (h *Hasher) Exported(step *plan.Step) string {
	text := fmt.Sprintf("%q %q %q", step.Cube.ID, step.Environment(), step.Arguments())
	if step.HasSecret() {
		text = h.Keyed(text)
	}
	return Short(text, 16)
}

// Portable stands for a step's script and the values of its schema. It leaves
// out the secrets, so it needs no key, is the same in each clone and may be kept on a host.
func Portable(step *plan.Step) string {
	text := portableScript(step)
	for _, variable := range portableValues(step) {
		text = fmt.Append(text, variable.Key, variable.Input)
	}
	return Short(string(text), 8)
}

func portableScript(step *plan.Step) []byte {
	text, _ := os.ReadFile(step.Cube.ScriptPath()) // a shell task has none
	if step.Cube.Task != nil {
		text = append(text, formatTask(step.Cube.Task, "{", "%[2]v", " ")...)
	}
	return text
}

func portableValues(step *plan.Step) []plan.Variable {
	return slices.DeleteFunc(slices.Clone(step.Variables), func(variable plan.Variable) bool {
		return variable.Secret || !slices.Contains(step.Cube.Keys, variable.Key)
	})
}

// HasFreshSecret reports whether a manifest may have made another secret for the step than in an earlier run.
// It is all that can be told of a step with no fingerprint.
func HasFreshSecret(step *plan.Step, valuesGiven bool) bool {
	return slices.ContainsFunc(step.Variables, func(variable plan.Variable) bool {
		return variable.Secret && variable.Origin() == vars.FromParam && (variable.Is(vars.Drawn) || valuesGiven)
	})
}

// LacksValueForOutputs reports whether a command of the step's outputs names a value that is unknown, so that they cannot be compared.
func LacksValueForOutputs(step *plan.Step) bool {
	return slices.ContainsFunc(step.Variables, func(variable plan.Variable) bool {
		return variable.Value == vars.Unknown && !variable.Awaited && step.OutputsName(variable.Key)
	})
}
