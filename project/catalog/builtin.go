package catalog

import (
	"slices"

	"nopy/cubes"
	"nopy/js"
)

// IsBuiltin reports whether the built-in library has a cube with the id.
func IsBuiltin(id string) bool { return slices.Contains(cubes.IDs, id) }

// OnlyReachTasks reports whether the names are tasks of the file that can be seen to lead to nothing else, and replace no built-in cube.
func OnlyReachTasks(names []string, taskFile string, engine *js.Engine) bool {
	tasks, _ := engine.Tasks(taskFile) // AddTasks reports the error
	byID := make(map[string]*js.Manifest, len(tasks))
	for _, task := range tasks {
		byID[task.ID] = task
	}
	seen := map[string]bool{}
	for waiting := slices.Clone(names); len(waiting) > 0; waiting = waiting[1:] {
		id := waiting[0]
		if seen[id] {
			continue
		}
		if byID[id] == nil || byID[id].AsksForMore || IsBuiltin(id) {
			return false
		}
		seen[id] = true
		waiting = append(waiting, byID[id].PlainDependencies...)
	}
	return len(names) > 0
}
