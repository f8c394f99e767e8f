package task

import (
	"nopy/model/plan"
	"nopy/run/shell"
)

// LostOutput is the warning about a script that has ended before a program which it started.
const LostOutput = "a program that it left in the background still holds its output, which is lost from here on; " +
	"redirect that output, or make the program a task with service: true"

// Scripts returns the entries of a task's run.
func Scripts(step *plan.Step) (scripts []shell.Script) {
	for _, text := range step.Cube.Task.Scripts() {
		scripts = append(scripts, scriptOf(step, text, shell.Options{Strict: true, Pipefail: true}))
	}
	return scripts
}

// Unless returns a task's unless. It has no pipefail, under which `dpkg -l | grep -q x` could fail although x is there.
func Unless(step *plan.Step) shell.Script {
	return scriptOf(step, step.Cube.Task.Unless, shell.Options{Strict: true})
}

func scriptOf(step *plan.Step, text string, options shell.Options) shell.Script {
	script := shell.NewScript(step, text, options)
	script.Arguments = step.Arguments()
	if step.Cube.Task.LikeSSH {
		return script.InPlainSh()
	}
	return script
}
