package js

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nopy/model/plan"
	"nopy/model/vars"
)

// TaskFiles are a project's task file and, after it, all that it includes.
//
// Includes form a graph. A file that is included twice has one set of tasks, whose
// ids start with the prefixes on the shortest path to it. The other paths give aliases.
type TaskFiles []*TaskFile

// Tasks evaluates a project's task files, once. With an error, which lists every problem, it still returns the sound tasks.
// An engine serves one project.
func (e *Engine) Tasks(path string) (TaskFiles, error) {
	return e.projects.get(path, func() (TaskFiles, error) {
		top := e.taskFile(path)
		problems := top.follow(nil, map[*TaskFile]bool{})
		files := top.assignPrefixes()
		for _, file := range files {
			problems = append(problems, file.qualify())
		}
		return files, errors.Join(problems...)
	})
}

// MayInclude reports whether one task file includes another, also through others, or has a mistake that hides whether it does.
func (e *Engine) MayInclude(outer, inner string) bool {
	source, _ := e.taskScript(outer) // its evaluation reports the error
	if !slices.ContainsFunc(source.files, mentionsInclude) {
		return false
	}
	reached := map[*TaskFile]bool{}
	problems := e.taskFile(outer).follow(nil, reached)
	for file := range reached {
		if file.Path == inner {
			return true
		}
	}
	return problems != nil
}

// mentionsInclude reports whether a module imports or calls include. A task file with no such module cannot
// include a project below it, so it is not evaluated for that project, and its mistakes do not matter there.
func mentionsInclude(path string) bool {
	source, _ := readSource(path) // what cannot be read includes nothing
	return regexp.MustCompile(`[{,.]\s*include\b|\binclude\s*\(`).MatchString(source)
}

// FilesRead returns the task files that have been asked for and the modules that they import, sorted, also after a
// failure. A file that was missing is among them, and one behind a link is there by both its paths.
func (e *Engine) FilesRead() (paths []string) {
	for path := range e.filesRead.Range {
		paths = append(paths, path.(string))
	}
	slices.Sort(paths)
	return paths
}

func (e *Engine) addFilesRead(paths ...string) {
	for _, path := range paths {
		e.filesRead.Store(path, true)
	}
}

// ManifestOf returns the manifest of a cube or a task.
func (e *Engine) ManifestOf(cube *plan.Cube) (*Manifest, error) {
	if !cube.InTaskFile() {
		return e.Load(cube.ManifestPath())
	}
	return e.taskFile(filepath.Clean(cube.ManifestPath())).task(cube.ID)
}

// follow evaluates all that the file includes. within holds the files on the way to it.
func (f *TaskFile) follow(within []*TaskFile, reached map[*TaskFile]bool) (problems []error) {
	reached[f] = true
	within = append(within, f)
	if f.err != nil {
		return []error{f.err}
	}
	for _, included := range f.inclusions {
		file := f.engine.taskFile(included.path)
		if start := slices.Index(within, file); start >= 0 {
			problems = append(problems, f.errorAt(included, "task files form a cycle: %s\ntake one of these includes away; a file can name the project's tasks without one", pathsOf(slices.Concat(within[start:], []*TaskFile{file}))))
			continue
		}
		included.file = file
		if !reached[file] {
			problems = append(problems, file.follow(within, reached)...)
		}
	}
	return problems
}

func pathsOf(files []*TaskFile) string {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " → ")
}

// assignPrefixes makes the file the project's, and returns it with all that it includes, the nearest first.
func (f *TaskFile) assignPrefixes() TaskFiles {
	f.top = f
	files := TaskFiles{f}
	for i := 0; i < len(files); i++ {
		for _, included := range files[i].inclusions {
			if file := included.file; file != nil && file.top == nil {
				file.top, file.prefix = f, files[i].prefix+included.prefix
				file.includer, file.includedAs = files[i], included
				files = append(files, file)
			}
		}
	}
	return files
}

// qualify gives the file's tasks their ids in the project.
func (f *TaskFile) qualify() error {
	if f.err != nil {
		return nil // follow has reported it
	}
	// output() ran before the prefixes were known. Only a second evaluation can correct the ids that it returned.
	if slices.ContainsFunc(f.instance.outputs, f.isMisnamed) {
		again := f.engine.evaluateTasks(f.Path, f)
		f.Tasks, f.byID, f.err = again.Tasks, again.byID, again.err
		return f.err
	}
	f.adoptNames(f)
	return nil
}

func (f *TaskFile) isMisnamed(reference vars.Value) bool {
	references, _ := reference.References() // output() has checked it
	return f.Lookup(references[0].Cube) != references[0].Cube
}

// adoptNames gives one evaluation of a file the names that the file has in the project.
func (f *TaskFile) adoptNames(known *TaskFile) {
	f.prefix, f.instance.file = known.prefix, known
	includedFile := ""
	if known != known.top {
		includedFile, _ = filepath.Rel(filepath.Dir(known.top.Path), known.Path) // both are absolute
	}
	for _, m := range f.Tasks {
		if m.Name == m.ID {
			m.Name = f.prefix + m.ID
		}
		m.ID = f.prefix + m.ID
		m.Task.IncludedFile, m.Task.Prefix = includedFile, f.prefix
		for i, name := range m.PlainDependencies {
			m.PlainDependencies[i] = known.Lookup(name)
		}
	}
}

// Lookup returns the id that a name stands for in the file: the file's own task if there is one, else the project's.
// A leading colon always means the project's. On nil it returns the name.
func (f *TaskFile) Lookup(name string) string {
	if f == nil {
		return name
	}
	if id := f.find(name); id != "" {
		return id
	}
	if f == f.top || name == ":" {
		return name
	}
	return f.top.Lookup(strings.TrimPrefix(name, ":"))
}

// LookupKey is Lookup for the first part of CUBE.KEY. It returns a bare KEY as it is.
func (f *TaskFile) LookupKey(name string) string {
	dot := strings.LastIndex(name, ".")
	if dot < 0 {
		return name
	}
	return f.Lookup(name[:dot]) + name[dot:]
}

// Prefix starts the ids of the file's tasks. The project's own file has none, and neither has nil.
func (f *TaskFile) Prefix() string {
	if f == nil {
		return ""
	}
	return f.prefix
}

// NameFor returns what to write in the file for an id of the project.
func (f *TaskFile) NameFor(id string) string {
	if f.Lookup(id) != id {
		return ":" + id
	}
	return id
}

func (f *TaskFile) find(name string) (id string) {
	if f.byID[name] != nil {
		return f.prefix + name
	}
	for _, included := range f.inclusions {
		if rest, isWithin := strings.CutPrefix(name, included.prefix); isWithin && included.file != nil && id == "" {
			id = included.file.find(rest)
		}
	}
	return id
}

// At returns the nearest task file in dir or above it, or nil outside the project.
// In a folder with several, only nopyfile.mjs counts.
func (files TaskFiles) At(dir string) *TaskFile {
	for _, above := range ancestors(dir) {
		here := slices.DeleteFunc(slices.Clone(files), func(file *TaskFile) bool { return filepath.Dir(file.Path) != above })
		for _, file := range here {
			if len(here) == 1 || filepath.Base(file.Path) == plan.TaskFileName {
				return file
			}
		}
	}
	return nil
}

// Clash returns the error for a task of an included file whose id is taken. owner describes what has taken it.
func (f *TaskFile) Clash(id, owner string) error {
	return f.includer.errorAt(f.includedAs, "it gives a task the id %s, which %s has\nchoose another prefix, as in include('%s', { as: 'name' })", id, owner, f.includedAs.written)
}

func (f *TaskFile) errorAt(included *inclusion, format string, args ...any) error {
	source := f.instance.script
	return source.errorAt(f.engine.locate(source, included.stack), included.String()+": "+fmt.Sprintf(format, args...))
}
