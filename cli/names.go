package cli

import (
	"fmt"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/js"
	"nopy/resolve"
	"nopy/store"
)

// A name is what a person types, and an id what the project knows. They differ in the folder of an included task file.

// defaultTask is the name of the task that runs when nothing is named.
const defaultTask = "default"

func taskFilesOf(project resolve.Project) (files js.TaskFiles) {
	if project.Config.TaskFile != "" {
		files, _ = project.Engine.Tasks(project.Config.TaskFile) // findCubes reports the error
	}
	return files
}

// taskFileHere returns the file whose names hold in the working directory. With none, it is nil, for which each name is an id.
func (a *app) taskFileHere(project resolve.Project) *js.TaskFile {
	return taskFilesOf(project).At(a.place.Dir)
}

func (a *app) idsOf(project resolve.Project, names []string) (ids []string) {
	here := a.taskFileHere(project)
	for _, name := range names {
		ids = append(ids, here.Lookup(name))
	}
	return ids
}

func (a *app) namesOf(project resolve.Project, ids []string) (names []string) {
	here := a.taskFileHere(project)
	for _, id := range ids {
		names = append(names, here.NameFor(id))
	}
	return names
}

// namesHere returns the names of the cubes and targets, and in an included folder also those of its tasks without their prefix.
func (a *app) namesHere(project resolve.Project) []string {
	ids := slices.Concat(project.Catalog.IDs(), project.Config.TargetNames())
	names := a.namesOf(project, ids)
	here := a.taskFileHere(project)
	for _, id := range ids {
		if short := strings.TrimPrefix(id, here.Prefix()); short != id && here.Lookup(short) == id {
			names = append(names, short)
		}
	}
	return names
}

// checkSpelling refuses a slip for a name of an included folder. The resolver knows only ids, and would find none that is near.
func (a *app) checkSpelling(project resolve.Project, names []string) error {
	here := a.taskFileHere(project)
	for _, name := range names {
		if here.Prefix() == "" || project.CheckNames([]string{here.Lookup(name)}) == nil {
			continue
		}
		if hint := suggest.Hint(name, a.namesHere(project), ""); hint != "" {
			return fmt.Errorf("Cube not found: %s\n%s", name, hint) //nolint:staticcheck // it is the resolver's wording
		}
	}
	return nil
}

func (a *app) hasDefaultTask(project resolve.Project) bool {
	files := taskFilesOf(project)
	id := files.At(a.place.Dir).Lookup(defaultTask)
	return slices.ContainsFunc(files, func(file *js.TaskFile) bool {
		return slices.ContainsFunc(file.Tasks, func(task *js.Manifest) bool { return task.ID == id })
	})
}

// checkNamesOfReplay refuses a session with an id that is another task's name here. It may be
// from before the folder's task file was included, and the project's task of that id is then the wrong one.
func (a *app) checkNamesOfReplay(project resolve.Project, session *store.Session) error {
	here := a.taskFileHere(project)
	for _, recorded := range session.Cubes {
		if id := here.Lookup(recorded.Key); id != recorded.Key && !recorded.Reached {
			return fmt.Errorf("%s: the session names %s, which in this folder may mean %s\n"+
				"if it does, start a new run; if it means the project's own %[2]s, add --force", recorded.Place, recorded.Key, id)
		}
	}
	return nil
}
