package js

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"nopy/internal/stamp"
)

// module is a compiled file of a script, or a provided module that one imports.
type module struct {
	id      string // of a provided module
	program *goja.Program
	exports []string
	imports []*module
}

// linker joins plain modules. It gives up, with nil, on all that esbuild
// handles or explains better: packages, cycles, missing files and names.
type linker struct {
	engine  *Engine
	script  *script
	modules map[string]*module // by real path; nil while its imports are linked
}

func (l *linker) link(path string, u *unit) *module {
	if u == nil {
		return nil
	}
	l.modules[path] = nil
	l.script.needsOwnRealm = l.script.needsOwnRealm || u.needsOwnRealm && !l.engine.isInCache(path)
	linked := &module{program: u.program, exports: u.exports}
	for _, wanted := range u.imports {
		var target *module
		if id, ok := l.engine.provided(l.script, wanted.specifier, filepath.Dir(path)); ok {
			target = &module{id: id, exports: l.engine.exportsOf(id)}
		} else {
			target = l.file(wanted.specifier, filepath.Dir(path))
		}
		if target == nil || slices.ContainsFunc(wanted.names, func(name string) bool { return !slices.Contains(target.exports, name) }) {
			return nil
		}
		linked.imports = append(linked.imports, target)
	}
	l.modules[path] = linked
	return linked
}

// exportsOf lists names that a provided module is sure to have. Any other is
// left to a bundle, where a missing one is an error only once it is used.
func (e *Engine) exportsOf(id string) []string {
	if id != "nopy" && !strings.HasPrefix(id, "node:") {
		return []string{"default", "z"}
	}
	return e.exports.get(id, func() (names []string) {
		r := &realm{engine: e, vm: goja.New(), modules: map[string]*goja.Object{}}
		_ = r.vm.Try(func() { names = append(r.require(id).Keys(), "default") }) // a module that is not there has none
		return names
	})
}

func (l *linker) file(specifier, dir string) *module {
	path, isPath := l.engine.fileOf(specifier, dir)
	if !isPath || !strings.HasSuffix(path, ".mjs") && !strings.HasSuffix(path, ".js") {
		return nil
	}
	path = l.engine.open(l.script, path)
	if linked, seen := l.modules[path]; seen {
		return linked
	}
	return l.link(path, l.engine.units.get(fmt.Sprint(path, stamp.Of(path)), func() *unit {
		source, err := readSource(path)
		if err != nil {
			return nil
		}
		// A file that exports nothing may be CommonJS.
		if u := l.engine.compileUnit(path, source, false); u != nil && len(u.exports) > 0 {
			return u
		}
		return nil
	}))
}

// execute runs a module after its imports, once for each script, and returns its exports.
func (r *realm) execute(m *module, executed map[*module]*goja.Object) *goja.Object {
	if m.program == nil {
		return r.require(m.id)
	}
	if executed[m] == nil {
		executed[m] = r.vm.CreateObject(nil)
		link := r.vm.NewObject()
		check(link.Set("exports", executed[m]))
		check(link.Set("require", func(call goja.FunctionCall) goja.Value {
			if isText(call.Argument(0)) { // a bundle names a provided module
				return r.require(call.Argument(0).String())
			}
			return r.execute(m.imports[call.Argument(0).ToInteger()], executed)
		}))
		if result := invoke(must(r.vm.RunProgram(m.program)), nil, link); defined(result) {
			r.await(result)
		}
	}
	return executed[m]
}
