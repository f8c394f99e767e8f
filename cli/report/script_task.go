package report

import (
	"errors"
	"fmt"
	"strings"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run/shell"
	"nopy/run/task"
)

// NeedsPyinfra reports whether a printed script runs the step through pyinfra. That is its only way to a host, and to sudo.
func NeedsPyinfra(step *plan.Step) bool {
	return !step.Cube.OnlyGathers() && (!step.Cube.IsLocalTask() || step.Cube.Task.Sudo)
}

// statusFunction explains a closed pipe, and keeps the status of the command before it.
func statusFunction() string {
	return `explain_status() { set -- $?; [ "$1" != 141 ] || echo ` + quote(shell.ExitStatus(141).Error()) + ` >&2; return "$1"; }` + "\n"
}

// localTask spells a task that this machine runs. A script cannot know whether it is up to date, so it always runs.
func (s *script) localTask(step *plan.Step) (string, error) {
	if step.Cube.OnlyGathers() {
		return ":", nil
	}
	if step.Variable(plan.ArgumentsKey).Secret {
		return "", errors.New("one of its arguments holds a secret")
	}
	parts := []string{"cd " + quote(step.Cube.TaskDir())}
	for _, variable := range step.Exported() {
		value := quote(variable.Text())
		if variable.Secret && !variable.Value.IsBlank() {
			if !variable.Value.Equal(variable.Input) {
				return "", fmt.Errorf("%s is a secret that the schema transforms", variable.Key)
			}
			value = s.secrets.plain(step, variable)
		}
		if variable.Blank && variable.Is(vars.Defaulted) {
			value = `"${` + variable.Key + `-}"`
		}
		parts = append(parts, "export "+variable.Key+"="+value)
	}
	for _, entry := range fixedVariables(step.Cube.Task) {
		parts = append(parts, "export "+quote(entry))
	}
	var entries []string
	for _, entry := range task.Scripts(step) {
		entries = append(entries, CommandLine(entry.Words()...))
	}
	command := "{ " + strings.Join(entries, " && ") + " || explain_status; }"
	if step.Cube.Task.Unless != "" && !step.Forced {
		command = "{ " + CommandLine(task.Unless(step).Words()...) + " >/dev/null 2>&1 || " + command + "; }"
	}
	return "(" + strings.Join(append(parts, CommandLine(append([]string{"forget_secrets"}, step.Cube.Keys...)...), command), " && ") + ")", nil
}
