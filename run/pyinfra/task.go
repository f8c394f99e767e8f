package pyinfra

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run/shell"
	"nopy/run/task"
)

// TaskScript returns the deploy script that runs a shell task on a host that only pyinfra can reach.
func (m Machine) TaskScript() (string, error) {
	dir, err := m.unpackWorker()
	return filepath.Join(dir, taskScriptName), err
}

const taskScriptName = "nopy_task.py"

// Runs reports whether a step needs pyinfra.
func Runs(step *plan.Step) bool {
	return step.Cube.UsesPyinfra() || !step.Cube.OnlyGathers() && !step.Host.HasShell()
}

// AsDeploy returns a shell task as a step for that script. Any other step is returned as it is.
func AsDeploy(step *plan.Step, script string) *plan.Step {
	if step.Cube.UsesPyinfra() {
		return step
	}
	own, keys := step.Cube.Task, slices.Clone(step.Cube.Keys)
	for _, variable := range step.Exported() {
		if !slices.Contains(keys, variable.Key) {
			keys = append(keys, variable.Key)
		}
	}
	described := map[string]any{"name": step.Cube.ID, "run": shellText(step, task.Scripts(step)...), "sudo": own.Sudo, "keys": append([]string{}, keys...)}
	if own.SudoUser != "" {
		described["account"] = own.SudoUser
	}
	if own.Unless != "" && !step.Forced {
		described["unless"] = shellText(step, task.Unless(step))
	}
	text, _ := json.Marshal(described) // it holds only plain data
	deploy, cube := *step, *step.Cube
	cube.ScriptFile = script
	deploy.Cube = &cube
	deploy.Variables = append(slices.Clone(step.Variables), plan.Variable{Key: "nopy_task", Value: vars.Value(text), Secret: step.Variable(plan.ArgumentsKey).Secret})
	return &deploy
}

//go:embed follow.sh
var followFunctions string

// shellText returns the text for sh that runs scripts of a task, until one fails.
func shellText(step *plan.Step, scripts ...shell.Script) string {
	own := step.Cube.Task
	var lines, commands []string
	for _, name := range slices.Sorted(maps.Keys(own.Env)) {
		lines = append(lines, "export "+name+"="+shellescape.Quote(own.Env[name]))
	}
	follow := ""
	if !own.LikeSSH {
		follow = "nopy_follow "
		lost := fmt.Sprintf("task %s: %s", step.Cube.ID, task.LostOutput)
		lines = append(lines, followFunctions, "nopy_closed_pipe="+shellescape.Quote(shell.ClosedPipe), "nopy_lost_output="+shellescape.Quote(lost))
	}
	for _, script := range scripts {
		commands = append(commands, follow+shellescape.QuoteCommand(shell.InTaskDir(step, script.Words())))
	}
	return strings.Join(append(lines, strings.Join(commands, " && ")), "\n")
}
