package js

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/model/plan"
)

const includeHint = "write include('./api') or include('./api', { as: 'name' })"

// inclusion is one call of include().
type inclusion struct {
	// written and as are its arguments, and stack says where it stands.
	written, as string
	stack       []place
	// addInclusion sets path and prefix, and follow sets file.
	path, prefix string
	file         *TaskFile
}

// include is the manifest module's include('./api', { as }). What it returns only has a meaning in a list of tasks.
func (r *realm) include(call goja.FunctionCall) goja.Value {
	included := &inclusion{written: text(call.Argument(0)), stack: scriptFrames(r.vm.CaptureCallStack(0, nil))}
	if defined(property(call.Argument(0), "href")) {
		included.written = r.fileURLToPath(call.Argument(0))
	}
	if included.written == "" {
		r.throw("include needs the path of a folder or a file\n%s", includeHint)
	}
	if given := call.Argument(1); defined(given) {
		options, isObject := record(given)
		if !isObject || slices.ContainsFunc(options.Keys(), func(key string) bool { return key != "as" }) {
			r.throw("include has one option, which is as\n%s", includeHint)
		}
		included.as = text(options.Get("as"))
		if defined(options.Get("as")) && !isPrefix(included.as) {
			r.throw("as must be a word with no equals sign, no dash at its start and no colon at either end\n%s", includeHint)
		}
	}
	marker := r.vm.NewObject()
	if r.current.inclusions == nil {
		r.current.inclusions = map[*goja.Object]*inclusion{}
	}
	r.current.inclusions[marker] = included
	return marker
}

func isPrefix(name string) bool { return isID(name) && strings.Trim(name, ":") == name }

func (i *inclusion) fail(format string, args ...any) {
	panic(&failure{message: i.String() + ": " + fmt.Sprintf(format, args...), stack: i.stack})
}

func (i *inclusion) String() string { return "include('" + i.written + "')" }

// addInclusion runs within a call into the realm.
func (f *TaskFile) addInclusion(included inclusion) {
	dir, path := filepath.Dir(f.Path), filepath.Clean(included.written)
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	info, err := os.Stat(path)
	if err != nil {
		f.engine.addFilesRead(path, filepath.Join(path, plan.TaskFileName))
		included.fail("%s does not exist\n%s", path, missingFileHint(path, "give its path from "+dir))
	}
	if info.IsDir() {
		path = filepath.Join(path, plan.TaskFileName)
	}
	f.engine.addFilesRead(path)
	if !isFile(path) {
		included.fail("there is no file %s\nwrite one, or name the task file itself", path)
	}
	// Tasks belong to their folder, so a file that is linked into two folders gives two sets of them.
	included.path = filepath.Join(f.engine.realPath(filepath.Dir(path)), filepath.Base(path))
	if err := f.engine.options.CheckInclude(included.path); err != nil {
		included.fail("%v", err)
	}
	name := cmp.Or(included.as, nameOfInclusion(dir, path))
	included.prefix = name + ":"
	if !isPrefix(name) {
		included.fail("its path gives no name that could start an id\nadd one, as in include('%s', { as: 'name' })", included.written)
	}
	if i := slices.IndexFunc(f.inclusions, func(other *inclusion) bool { return other.prefix == included.prefix }); i >= 0 {
		included.fail("%s has the prefix %s too\ngive one of them another, as in include('%s', { as: 'name' })", f.inclusions[i], name, included.written)
	}
	f.inclusions = append(f.inclusions, &included)
}

// compileIncluded runs in the background. It starts with the last file, since evaluation starts with the first.
func (f *TaskFile) compileIncluded() {
	for _, included := range slices.Backward(f.inclusions) {
		_, _ = f.engine.script(included.path) // the evaluation reports the error
	}
}

// nameOfInclusion returns the default prefix, which is the name of the file's folder. The includer's own folder
// and those above it may have other names in other checkouts, so a file in one of them gives its own name.
func nameOfInclusion(from, path string) string {
	dir, name := filepath.Split(path)
	switch {
	case !strings.HasPrefix(from+"/", dir):
		return filepath.Base(dir)
	case name == plan.TaskFileName:
		return ""
	default:
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
}
