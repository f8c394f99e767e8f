package catalog

import (
	"errors"
	"path/filepath"

	"nopy/js"
	"nopy/model/plan"
)

// AddTasks adds the entries of a task file. They are in no index, as most commands need the file evaluated anyway.
func (c Catalog) AddTasks(path, workingDir string, engine *js.Engine) error {
	manifests, err := engine.Tasks(path)
	dir, name := filepath.Dir(path), filepath.Base(path)
	source, problems := &plan.Source{Dir: dir, Label: shortPath(workingDir, path), InProject: true}, []error{err}
	for _, manifest := range manifests {
		problems = append(problems, c.add(&plan.Cube{
			ID: manifest.ID, Name: manifest.Name, Dir: dir, ManifestFile: name, ScriptFile: manifest.Task.Deploy,
			Source: source, Keys: manifest.Keys, Secrets: manifest.Secrets, Task: manifest.Task,
		}))
	}
	return errors.Join(problems...)
}
