package catalog

import (
	"slices"

	"nopy/cubes"
	"nopy/js"
)

// IsBuiltin reports whether the built-in library has a cube with the id.
func IsBuiltin(id string) bool { return slices.Contains(cubes.IDs, id) }

// OnlyReachTasks reports whether the ids are those of tasks that can be seen to lead to nothing else,
// and whether the built-in library can be left out: they replace none of it, and no included task clashes with it.
func OnlyReachTasks(ids []string, files js.TaskFiles) bool {
	byID := map[string]*js.Manifest{}
	for _, file := range files {
		for _, task := range file.Tasks {
			if file.Prefix() != "" && IsBuiltin(task.ID) {
				return false
			}
			byID[task.ID] = task
		}
	}
	seen := map[string]bool{}
	for waiting := slices.Clone(ids); len(waiting) > 0; waiting = waiting[1:] {
		id := waiting[0]
		if seen[id] {
			continue
		}
		if byID[id] == nil || byID[id].HasOtherRequests || IsBuiltin(id) {
			return false
		}
		seen[id] = true
		waiting = append(waiting, byID[id].PlainDependencies...)
	}
	return len(ids) > 0
}
