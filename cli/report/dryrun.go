package report

import (
	"maps"
	"slices"
	"strings"

	"nopy/internal/display"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/run/pyinfra"
	"nopy/run/task"
)

// Command returns a step's command with its secrets masked.
func (p Printer) Command(step *plan.Step, settings pyinfra.Settings) string {
	switch {
	case step.Cube.OnlyGathers():
		return ":"
	case !step.Cube.UsesPyinfra():
		return p.Masker.Text(taskCommand(step))
	}
	return "pyinfra " + strings.Join(pyinfra.Arguments(step, settings, pyinfra.Spelling{
		Word:     quote,
		Data:     func(variable plan.Variable) string { return quote(p.assignment(variable)) },
		Password: secret.Mask,
	}), " ")
}

// taskCommand shows a task's scripts as they start on a machine with bash.
func taskCommand(step *plan.Step) string {
	own := step.Cube.Task
	var prefix, entries []string
	if own.Sudo {
		prefix = append(prefix, "sudo")
	}
	if own.SudoUser != "" {
		prefix = append(prefix, "-u", own.SudoUser)
	}
	if len(own.Env) > 0 {
		prefix = slices.Concat(prefix, []string{"env"}, fixedVariables(own))
	}
	for _, script := range task.Scripts(step) {
		entries = append(entries, CommandLine(slices.Concat(prefix, script.WordsWithBash(""))...))
	}
	return strings.Join(entries, " && ")
}

// fixedVariables returns a task's env as NAME=value, in the order of the names.
func fixedVariables(own *plan.Task) (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(own.Env)) {
		entries = append(entries, name+"="+own.Env[name])
	}
	return entries
}

// DryRun writes each step with its command, its values and their origins.
func (p Printer) DryRun(resolved *plan.Plan, settings pyinfra.Settings) {
	steps := resolved.Steps
	p.Linef("%s on %s. This is a dry run: no host is contacted.", Count(len(steps), "step"), Count(len(resolved.ByHost()), "host"))
	p.Differences(resolved)
	for i, step := range steps {
		p.Linef("\n%d. %s", i+1, p.bold(stepName(step))+p.faint(conditionOf(step)+attachmentNote(step)+replacementNote(step)))
		p.Linef("   %s", p.Command(step, settings))
		for _, variable := range step.Variables {
			p.Linef("     %s  %s", display.Line(p.assignment(variable)), p.faint("("+originOf(step, variable)+")"))
		}
	}
}

func originOf(step *plan.Step, variable plan.Variable) string {
	switch {
	case variable.Expected() && !step.TakesData:
		return "the removal fails if it reads this"
	case variable.Expected():
		return "from pyinfra's data for the host"
	case step.LeavesToData(variable):
		return variable.Origin().String() + ", unless pyinfra has data for the host"
	default:
		return variable.Origin().String()
	}
}

func attachmentNote(step *plan.Step) string {
	if step.Cube.IsAttached() {
		return "  (attached)"
	}
	return ""
}

func replacementNote(step *plan.Step) string {
	if step.Cube.ReplacesBuiltin {
		return "  (from " + step.Cube.Provenance() + ")"
	}
	return ""
}

func conditionOf(step *plan.Step) string {
	switch {
	case step.OnFailure != nil:
		return "  (only after a failure of " + step.OnFailure[0].Cube.ID + " or of its after hooks)"
	case step.IfChanged != nil:
		return "  (only if " + step.IfChanged[0].Cube.ID + ", or another step that asks for it, changes something)"
	default:
		return ""
	}
}

// DryRunJSON writes the same as a document.
func (p Printer) DryRunJSON(resolved *plan.Plan, settings pyinfra.Settings) {
	type entry struct {
		Step      string      `json:"step"`
		Cube      string      `json:"cube"`
		Host      string      `json:"host"`
		Command   string      `json:"command"`
		Variables vars.Values `json:"variables"`
		IfChanged bool        `json:"ifChanged,omitempty"`
		OnFailure bool        `json:"onFailure,omitempty"`
	}
	p.Linef("{")
	listJSON(p, "plan", resolved.Steps, func(step *plan.Step) any {
		return entry{step.ID, step.Cube.ID, step.Host.Spec, p.Command(step, settings), p.variables(step), step.IfChanged != nil, step.OnFailure != nil}
	})
	p.differencesJSON(resolved)
	p.Linef("\n}")
}
