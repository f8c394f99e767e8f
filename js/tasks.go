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

// TaskFile is an evaluated task file.
type TaskFile struct {
	Path  string
	Tasks []*Manifest

	engine *Engine
	// instance is shared by the tasks, and byID has them by the ids that are written in the file.
	instance   *instance
	byID       map[string]*Manifest
	inclusions []*inclusion
	// A file with an error has nothing else.
	err error

	// top is the project's own file. includer is the file whose inclusion, includedAs, gave the prefix.
	prefix        string
	top, includer *TaskFile
	includedAs    *inclusion
}

func (e *Engine) taskFile(path string) *TaskFile {
	return e.taskFiles.get(path, func() *TaskFile { return e.evaluateTasks(path, nil) })
}

func (e *Engine) taskScript(path string) (*script, error) {
	source, err := e.script(path)
	e.addFilesRead(source.files...)
	return source, err
}

func (f *TaskFile) task(id string) (*Manifest, error) {
	task := f.byID[strings.TrimPrefix(id, f.prefix)]
	if task == nil && f.err == nil {
		return nil, fmt.Errorf("the task file has no task %q when it is evaluated again\nan id must not come from the clock or from chance", id)
	}
	return task, f.err
}

// evaluateTasks takes the file's names from an earlier evaluation, if one is known.
func (e *Engine) evaluateTasks(path string, known *TaskFile) *TaskFile {
	source, err := e.taskScript(path)
	if err != nil {
		return &TaskFile{Path: path, err: err}
	}
	in := newInstance(e.realmFor(source, &e.shared, e.options.Log), source)
	draws := e.draws.Load()
	in.file = known
	file := &TaskFile{Path: path, engine: e, instance: in, byID: map[string]*Manifest{}}
	err = in.evaluate(e.limit, func(exported goja.Value) {
		entries, isArray := elements(exported)
		if !isArray {
			fail("the default export is %s, not an array of tasks\nwrite: export default [{ id: 'build', run: 'make' }]", typeName(exported))
		}
		for index, entry := range entries {
			object, _ := entry.(*goja.Object)
			if included := in.inclusions[object]; included != nil {
				file.addInclusion(*included)
			} else if entry != nil && entry.ToBoolean() {
				task := &Manifest{Path: path, engine: e, script: source, transcript: transcript{ended: true}, randomOnLoad: e.draws.Load() > draws}
				file.add(task, &definition{instance: in}, index, entry)
			}
		}
	})
	if err != nil {
		return &TaskFile{Path: path, err: err}
	}
	if known != nil {
		file.adoptNames(known)
	} else if file.inclusions != nil {
		go file.compileIncluded()
	}
	return file
}

func (f *TaskFile) add(m *Manifest, d *definition, index int, entry goja.Value) {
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
	m.Task, m.entry = d.readTask(object, filepath.Dir(m.Path)), index
	m.adopt(d)
	m.notePlainDependencies(d)
	f.Tasks = append(f.Tasks, m)
	f.byID[id] = m
}

func (m *Manifest) notePlainDependencies(d *definition) {
	entries, isArray := elements(d.dependencies)
	m.HasOtherRequests = slices.ContainsFunc(m.phases, func(phase Phase) bool { return phase != Dependencies || !isArray })
	for _, entry := range entries {
		if isText(entry) {
			m.PlainDependencies = append(m.PlainDependencies, entry.String())
		} else {
			m.HasOtherRequests = true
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
	if !isID(d.label("id")) {
		fieldPath{"id"}.fail("id must be a word with no equals sign, and no dash at its start\nwrite: id: 'build'")
	}
	d.readParts()
	d.summary.Name = cmp.Or(d.summary.Name, d.summary.ID)
	task := &plan.Task{Deploy: d.command("deploy"), Unless: d.command("unless"), Dir: d.label("dir"), Remote: d.flag("remote"), Env: d.readEnv()}
	task.Run, task.Then = d.readRun()
	task.Sudo, task.SudoUser = d.readSudo()
	task.Service, task.Ready = d.readService()
	task.Attach = d.flag("attach")
	d.checkFieldsFit(task)
	if task.Deploy != "" {
		checkDeploy(&plan.Cube{Dir: dir, ScriptFile: task.Deploy})
	}
	for _, key := range d.summary.Keys {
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

func isID(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsAny(name, "= \t\r\n")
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
		pattern, excludes := strings.CutPrefix(entry.String(), "!")
		if pattern == "" || !doublestar.ValidatePattern(pattern) || strings.ContainsRune(pattern, 0) {
			entryOf(name, index).fail("%s has the bad pattern %q\nclose each [ and {, or put a backslash before it", name, entry.String())
		}
		if !excludes && strings.Contains(pattern, "{") && unlistedInBraces().MatchString(pattern) {
			entryOf(name, index).fail("%s has the pattern %q, in whose braces ., .., .git and an absolute path match nothing\nwrite such a path as a pattern of its own", name, entry.String())
		}
		pattern = path.Clean(pattern)
		if excludes {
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
			return readPatterns(name, d.await(invoke(value, d.exported, d.define(d.vm.NewObject(), values))))
		}
		return plan.Files{Sources: patterns("sources"), Generates: patterns("generates")}
	})
}
