package catalog

import (
	"errors"
	"path/filepath"
	"strings"

	"nopy/js"
	"nopy/model/plan"
)

// AddTasks adds the tasks of a project's file and of all that it includes. They are in no index, as most commands need the files evaluated anyway.
func (c Catalog) AddTasks(path, workingDir string, engine *js.Engine) error {
	files, err := engine.Tasks(path)
	problems := []error{err}
	for _, file := range files {
		dir := filepath.Dir(file.Path)
		name := filepath.Base(file.Path)
		source := &plan.Source{Dir: dir, Label: shortPath(workingDir, file.Path), InProject: true}
		for _, task := range file.Tasks {
			// An included file has not chosen its ids, so it replaces no built-in cube.
			if other := c[task.ID]; other != nil && file.Prefix() != "" {
				problems = append(problems, file.Clash(task.ID, describe(other)))
				continue
			}
			problems = append(problems, c.add(&plan.Cube{
				ID: task.ID, Name: task.Name, Dir: dir, ManifestFile: name, ScriptFile: task.Task.Deploy,
				Source: source, Keys: task.Keys, Secrets: task.Secrets, Task: task.Task,
			}))
		}
	}
	return errors.Join(problems...)
}

func describe(cube *plan.Cube) string {
	switch {
	case cube.Source.Builtin:
		return "a built-in cube"
	case cube.Task != nil:
		return "a task in " + cube.ManifestPath()
	default:
		return "the cube in " + cube.Dir
	}
}

// IsHidden tells the ids that are not offered to people: those that start with _, also behind a prefix.
func IsHidden(id string) bool { return strings.Contains(":"+id, ":_") }
