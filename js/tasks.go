package js

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dop251/goja"

	"nopy/internal/suggest"
	"nopy/model/plan"
	"nopy/model/vars"
)

var taskProperties = append([]string{"run", "deploy", "remote", "sudo", "env", "dir", "sources", "generates", "unless", "service", "attach"}, properties...)

// taskFile is an evaluated task file. Its manifests share one instance.
type taskFile struct {
	manifests []*Manifest
	byID      map[string]*Manifest
}

// Tasks evaluates a task file, once, and returns a manifest for each of its entries.
func (e *Engine) Tasks(path string) ([]*Manifest, error) {
	file, err := e.taskFile(path)
	return file.manifests, err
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

// ManifestOf returns the manifest of a cube or a task.
func (e *Engine) ManifestOf(cube *plan.Cube) (*Manifest, error) {
	if cube.Task == nil {
		return e.Load(cube.ManifestPath())
	}
	file, err := e.taskFile(cube.ManifestPath())
	return file.task(cube.ID, err)
}

func (e *Engine) taskFile(path string) (taskFile, error) {
	return e.taskFiles.get(path, func() outcome[taskFile] { return outcomeOf(e.loadTasks(path)) }).unpack()
}

func (f taskFile) task(id string, err error) (*Manifest, error) {
	if err == nil && f.byID[id] == nil {
		err = fmt.Errorf("the task file has no task %q when it is evaluated again\nan id must not come from the clock or from chance", id)
	}
	return f.byID[id], err
}

func (e *Engine) loadTasks(path string) (taskFile, error) {
	source, err := e.script(path)
	for _, file := range source.files {
		e.filesRead.Store(file, true)
	}
	if err != nil {
		return taskFile{}, err
	}
	file := taskFile{byID: map[string]*Manifest{}}
	in, draws := newInstance(e.realmFor(source, &e.shared, e.options.Log), source), e.draws.Load()
	err = in.evaluate(e.limit, func(exported goja.Value) {
		entries, isArray := elements(exported)
		if !isArray {
			fail("the default export is %s, not an array of tasks\nwrite: export default [{ id: 'build', run: 'make' }]", typeName(exported))
		}
		for index, entry := range entries {
			if entry != nil && entry.ToBoolean() {
				file.add(&Manifest{Path: path, engine: e, script: source, transcript: transcript{ended: true}, drewWhileLoading: e.draws.Load() > draws}, &definition{instance: in}, index, entry)
			}
		}
	})
	if err != nil {
		return taskFile{}, err
	}
	return file, nil
}

func (f *taskFile) add(m *Manifest, d *definition, index int, entry goja.Value) {
	id := text(property(entry, "id"))
	defer func() {
		cause := recover()
		if mistake, isMistake := cause.(*failure); isMistake {
			mistake.stack = m.engine.placesOf(m.Path, append(fieldPath{strconv.Itoa(index)}, mistake.field...))
			mistake.message = "task " + cmp.Or(id, fmt.Sprint("number ", index+1)) + ": " + mistake.message
		}
		if cause != nil {
			panic(cause)
		}
	}()
	object, isObject := record(entry)
	if !isObject {
		fail("it is %s, not a task\nwrite: { id: 'build', run: 'make' }", typeName(entry))
	}
	if f.byID[id] != nil {
		fieldPath{"id"}.fail("an earlier task has the same id\ngive one of them another")
	}
	m.Task = d.readTask(object, filepath.Dir(m.Path))
	m.adopt(d)
	m.notePlainDependencies(d)
	f.manifests, f.byID[id] = append(f.manifests, m), m
}

func (m *Manifest) notePlainDependencies(d *definition) {
	entries, isArray := elements(d.dependencies)
	m.AsksForMore = slices.ContainsFunc(m.phases, func(phase Phase) bool { return phase != Dependencies || !isArray })
	for _, entry := range entries {
		if isText(entry) {
			m.PlainDependencies = append(m.PlainDependencies, entry.String())
		} else {
			m.AsksForMore = true
		}
	}
}

func (d *definition) readTask(object *goja.Object, dir string) *plan.Task {
	d.exported = object
	for _, key := range object.Keys() {
		if !slices.Contains(taskProperties, key) {
			fieldPath{key}.fail("unknown field %q\n%s", key, suggest.Hint(key, taskProperties, "a task has: "+strings.Join(taskProperties, ", ")))
		}
	}
	if id := d.label("id"); id == "" || id[0] == '-' || strings.ContainsAny(id, "= \t\r\n") {
		fieldPath{"id"}.fail("id must be a word with no equals sign, and no dash at its start\nwrite: id: 'build'")
	}
	d.readParts()
	d.facts.Name = cmp.Or(d.facts.Name, d.facts.ID)
	task := &plan.Task{Deploy: d.command("deploy"), Unless: d.command("unless"), Dir: d.label("dir"), Remote: d.flag("remote"), Env: d.readEnv()}
	task.Run, task.Then = d.readRun()
	task.Sudo, task.SudoUser = d.readSudo()
	task.Service, task.Ready = d.readService()
	task.Attach = d.flag("attach")
	d.checkFieldsFit(task)
	if task.Deploy != "" {
		checkDeploy(&plan.Cube{Dir: dir, ScriptFile: task.Deploy})
	}
	for _, key := range d.facts.Keys {
		if task.Run+task.Unless != "" && !plan.IsShellName(key) {
			fieldPath{"schema", "shape", key}.fail("the key %q cannot be an environment variable\nuse letters, digits and underscores", key)
		}
	}
	for name, known := range map[string]*[]string{"sources": &d.files.Sources, "generates": &d.files.Generates} {
		if patterns := object.Get(name); isFunction(patterns) {
			d.computesFiles = true
		} else {
			*known = readPatterns(name, patterns)
		}
	}
	return task
}

// checkFieldsFit refuses a field that would have no effect on this kind of task.
func (d *definition) checkFieldsFit(task *plan.Task) {
	refuse := func(applies bool, why string, names ...string) {
		for _, name := range names {
			if applies && present(d.exported.Get(name)) {
				fieldPath{name}.fail("%s %s", name, why)
			}
		}
	}
	refuse(task.Run != "", "and run cannot both be set\nmake two tasks, of which one depends on the other", "deploy")
	refuse(task.Deploy != "" && !task.Remote, "cannot be false with deploy, which runs on the hosts\ntake it away, and pass --host @local", "remote")
	refuse(task.Run == "", "needs run\nadd a script, or take the field away", "sudo", "env", "dir", "sources", "generates", "service", "attach")
	refuse(task.Run+task.Deploy == "", "needs run or deploy\nadd one, or take the field away", "unless")
	refuse(task.Remote, "works only in a local task\nuse unless for a remote one", "sources", "generates")
	refuse(task.Service, "does not fit a service, which is never done\nmove it to a task that the service depends on", "generates", "unless", "outputs")
	refuse(task.Service && task.Attach, "does not fit a service, which runs beside other tasks\ntake one of the two fields away", "attach")
	refuse(task.Sudo && !present(d.exported.Get("remote")), "needs remote to be spelled out\nadd remote: true, or remote: false to be root on this machine", "sudo")
}

func checkDeploy(cube *plan.Cube) {
	switch isScript := strings.HasSuffix(cube.ScriptFile, ".py"); {
	case isScript && !isFile(cube.ScriptPath()):
		fieldPath{"deploy"}.fail("deploy names %s, and there is no such file\ngive its path from %s", cube.ScriptFile, cube.Dir)
	case !isScript && !regexp.MustCompile(`^\w+(\.\w+)+$`).MatchString(cube.ScriptFile):
		fieldPath{"deploy"}.fail("deploy is neither a script nor a function\nwrite 'deploys/site.py' or 'package.module.function'")
	}
}

// unlistedInBraces matches an alternative that no listing of a folder would hold.
var unlistedInBraces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|/)\{([^}]*,)?(\.\.?|\.git)[/,}]|^\{([^}]*,)?/`) })

func readPatterns(name string, value goja.Value) (patterns []string) {
	entries, isArray := elements(value)
	if present(value) && (!isArray || slices.ContainsFunc(entries, func(entry goja.Value) bool { return !isText(entry) })) {
		fieldPath{name}.fail("%s must be an array of patterns, or a function that returns one\nwrite: %[1]s: ['src/**', '!**/*.md']", name)
	}
	for index, entry := range entries {
		pattern, leavesOut := strings.CutPrefix(entry.String(), "!")
		if pattern == "" || !doublestar.ValidatePattern(pattern) || strings.ContainsRune(pattern, 0) {
			entryOf(name, index).fail("%s has the bad pattern %q\nclose each [ and {, or put a backslash before it", name, entry.String())
		}
		if !leavesOut && strings.Contains(pattern, "{") && unlistedInBraces().MatchString(pattern) {
			entryOf(name, index).fail("%s has the pattern %q, in whose braces ., .., .git and an absolute path match nothing\nwrite such a path as a pattern of its own", name, entry.String())
		}
		if pattern = path.Clean(pattern); leavesOut {
			pattern = "!" + pattern
		}
		patterns = append(patterns, pattern)
	}
	if isArray && (name == "sources" || patterns != nil) && !slices.ContainsFunc(patterns, func(pattern string) bool { return pattern[0] != '!' }) {
		fieldPath{name}.fail("%s has no pattern that could match a file\nadd one, or take the field away", name)
	}
	return patterns
}

// Files returns a task's patterns for these values. It has none while they may be made from one that is unknown.
func (m *Manifest) Files(values vars.Values) (plan.Files, error) {
	if !m.loaded.computesFiles {
		return m.loaded.files, nil
	}
	if slices.Contains(slices.Collect(maps.Values(values)), vars.Unknown) {
		return plan.Files{}, nil
	}
	return run(m, "patterns of task "+m.ID, func(d *definition) plan.Files {
		patterns := func(name string) []string {
			value := d.exported.Get(name)
			if !isFunction(value) {
				return readPatterns(name, value)
			}
			return readPatterns(name, d.await(invoke(value, d.exported, d.define(d.vm.NewObject(), values, true))))
		}
		return plan.Files{Sources: patterns("sources"), Generates: patterns("generates")}
	})
}
