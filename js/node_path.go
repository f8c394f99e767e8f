package js

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

func (r *realm) pathModule() *goja.Object {
	// onPaths refuses what is not a string, so that an unset variable never becomes a folder named "undefined".
	onPaths := func(least int, work func(paths []string) any) func(goja.FunctionCall) goja.Value {
		return func(call goja.FunctionCall) goja.Value {
			paths := make([]string, max(least, len(call.Arguments)))
			for index := range paths {
				paths[index] = r.pathText(call.Argument(index))
			}
			return r.vm.ToValue(work(paths))
		}
	}
	// onPath ignores further arguments, such as the index that Array.map passes.
	onPath := func(work func(string) any) func(goja.Value) any {
		return func(value goja.Value) any { return work(r.pathText(value)) }
	}
	module := r.module("path", members{
		"sep":        "/",
		"delimiter":  ":",
		"join":       onPaths(0, func(paths []string) any { return joinPaths(paths) }),
		"resolve":    onPaths(0, func(paths []string) any { return r.resolvePath(paths...) }),
		"relative":   onPaths(2, func(paths []string) any { return r.relativePath(paths[0], paths[1]) }),
		"normalize":  onPath(func(p string) any { return joinPaths([]string{p}) }),
		"isAbsolute": onPath(func(p string) any { return path.IsAbs(p) }),
		"extname":    onPath(func(p string) any { return splitPath(p).ext }),
		"dirname": onPath(func(p string) any {
			if dir := splitPath(p).dir; dir != "" {
				return dir
			}
			return "."
		}),
		"basename": func(value, suffix goja.Value) string {
			base := splitPath(r.pathText(value)).base
			if base == text(suffix) && base != value.String() {
				return base
			}
			return strings.TrimSuffix(base, text(suffix))
		},
		"parse": onPath(func(p string) any {
			parts := splitPath(p)
			return r.object(members{"root": parts.root, "dir": parts.dir, "base": parts.base, "ext": parts.ext, "name": strings.TrimSuffix(parts.base, parts.ext)})
		}),
	})
	check(module.Set("posix", module))
	return module
}

func (r *realm) pathText(value goja.Value) string {
	if !isText(value) {
		r.throw("a path must be a string, not %s", typeName(value))
	}
	return value.String()
}

// joinPaths differs from Go's Join as Node does: it keeps a final slash and never returns "".
func joinPaths(paths []string) string {
	joined := strings.Join(slices.DeleteFunc(paths, func(p string) bool { return p == "" }), "/")
	clean := path.Clean(joined)
	if strings.HasSuffix(joined, "/") && clean != "/" {
		return clean + "/"
	}
	return clean
}

func (r *realm) resolvePath(paths ...string) string {
	for index, p := range slices.Backward(paths) {
		if path.IsAbs(p) {
			return path.Join(paths[index:]...)
		}
	}
	return path.Join(r.cwd(), path.Join(paths...))
}

func (r *realm) relativePath(from, to string) string {
	if relative := must(filepath.Rel(r.resolvePath(from), r.resolvePath(to))); relative != "." {
		return relative
	}
	return ""
}

type pathParts struct{ root, dir, base, ext string }

func splitPath(p string) pathParts {
	var parts pathParts
	if path.IsAbs(p) {
		parts.root = "/"
	}
	parts.dir, parts.base = path.Split(strings.TrimRight(p, "/"))
	parts.dir = strings.TrimSuffix(parts.dir, "/")
	if parts.dir == "" {
		parts.dir = parts.root
	}
	if dot := strings.LastIndex(parts.base, "."); dot > 0 && parts.base != ".." {
		parts.ext = parts.base[dot:]
	}
	return parts
}
