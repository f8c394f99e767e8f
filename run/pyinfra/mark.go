package pyinfra

import (
	"encoding/json"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/run/hoststate"
	"nopy/run/task"
)

// withMark has the deploy script of a shell task with unless keep the task's mark. An image needs none: nothing of a failed step is committed.
func (e *Executor) withMark(step *plan.Step) *plan.Step {
	if own := step.Cube.Task; own == nil || own.Run == "" || own.Unless == "" || step.Host.BuildsImage() {
		return step
	}
	text, _ := json.Marshal(struct { // it holds only plain data
		hoststate.BegunScripts
		Unfinished string `json:"unfinished"`
	}{e.MarkScripts(step), task.UnfinishedMessage})
	marked := *step
	marked.Variables = append(slices.Clone(step.Variables), plan.Variable{Key: "nopy_mark", Value: vars.Value(text)})
	return &marked
}
