package report

import (
	"errors"
	"fmt"
	"strings"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run/task"
)

// NeedsPyinfra reports whether a printed script runs the step through pyinfra. That is its only way to a host, and to sudo.
func NeedsPyinfra(step *plan.Step) bool {
	return !step.Cube.OnlyGathers() && (!step.Cube.IsLocalTask() || step.Cube.Task.Sudo)
}

// shellCommand spells one of a task's scripts with its arguments.
func shellCommand(step *plan.Step, script string) string {
	return CommandLine(task.Words(step, script)...)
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
	command := shellCommand(step, step.Cube.Task.Run)
	if unless := step.Cube.Task.Unless; unless != "" && !step.Forced {
		command = "{ " + shellCommand(step, unless) + " >/dev/null 2>&1 || " + command + "; }"
	}
	return "(" + strings.Join(append(parts, CommandLine(append([]string{"forget_secrets"}, step.Cube.Keys...)...), command), " && ") + ")", nil
}
