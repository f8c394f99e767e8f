package pyinfra

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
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
	described := map[string]any{"name": step.Cube.ID, "run": task.Spell(step, own.Run), "sudo": own.Sudo, "keys": append([]string{}, keys...)}
	if own.Unless != "" && !step.Forced {
		described["unless"] = task.Spell(step, own.Unless)
	}
	text, _ := json.Marshal(described) // it holds only plain data
	deploy, cube := *step, *step.Cube
	deploy.Cube, cube.ScriptFile = &cube, script
	deploy.Variables = append(slices.Clone(step.Variables), plan.Variable{Key: "nopy_task", Value: vars.Value(text), Secret: step.Variable(plan.ArgumentsKey).Secret})
	return &deploy
}
