package js

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/charmap"

	"nopy/internal/textfile"
)

// fileOperation is one function of node:fs, in neither its sync nor its promise form.
type fileOperation func(path string, options goja.Value) (any, error)

func (r *realm) fileOperations() map[string]fileOperation {
	return map[string]fileOperation{
		"readFile": r.readFile,
		"readdir":  r.readDir,
		"stat":     r.stat(os.Stat),
		"lstat":    r.stat(os.Lstat),
		"realpath": func(path string, _ goja.Value) (any, error) { return filepath.EvalSymlinks(path) },
		"readlink": func(path string, _ goja.Value) (any, error) { return os.Readlink(path) },
		"access": func(path string, mode goja.Value) (any, error) {
			return goja.Undefined(), unix.Access(path, uint32(mode.ToInteger()))
		},
	}
}

func (r *realm) accessModes() *goja.Object {
	return r.object(members{"F_OK": unix.F_OK, "R_OK": unix.R_OK, "W_OK": unix.W_OK, "X_OK": unix.X_OK})
}

func (r *realm) fsModule() *goja.Object {
	functions := members{
		"promises":  r.require("node:fs/promises"),
		"constants": r.accessModes(),
		"existsSync": func(path goja.Value) bool {
			if !present(path) {
				return false
			}
			_, err := os.Stat(r.filePath(path))
			return err == nil
		},
	}
	for name, operation := range r.fileOperations() {
		functions[name+"Sync"] = func(call goja.FunctionCall) goja.Value { return r.perform(name, operation, call) }
	}
	return r.module("fs", functions)
}

func (r *realm) fsPromisesModule() *goja.Object {
	functions := members{"constants": r.accessModes()}
	for name, operation := range r.fileOperations() {
		functions[name] = func(call goja.FunctionCall) goja.Value {
			return r.promise(func() goja.Value { return r.perform(name, operation, call) })
		}
	}
	return r.module("fs.promises", functions)
}

// perform throws a failed operation as Node does, with a code such as ENOENT.
func (r *realm) perform(name string, operation fileOperation, call goja.FunctionCall) goja.Value {
	path := r.filePath(call.Argument(0))
	result, err := operation(path, call.Argument(1))
	if err == nil {
		return r.vm.ToValue(result)
	}
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		r.throw("%s '%s': %v", name, path, err)
	}
	exception := r.newError(fmt.Sprintf("%s: %v, %s '%s'", unix.ErrnoName(errno), errno, name, path))
	check(exception.Set("code", unix.ErrnoName(errno)))
	check(exception.Set("path", path))
	panic(exception)
}

func (r *realm) filePath(value goja.Value) string {
	r.markVolatile()
	if defined(property(value, "href")) {
		return r.fileURLToPath(value)
	}
	path := r.pathText(value)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return r.cwd() + "/" + path // not cleaned: ".." after a link is the kernel's business
}

func (r *realm) readFile(path string, options goja.Value) (any, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, textfile.MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > textfile.MaxSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	if encoding := text(options) + text(property(options, "encoding")); encoding != "" {
		return r.bytesAs(encoding, content), nil
	}
	// Bytes with a toString are as much of a Buffer as manifests use.
	buffer := must(r.vm.New(r.vm.Get("Uint8Array"), r.vm.ToValue(r.vm.NewArrayBuffer(content))))
	return buffer, buffer.Set("toString", func(encoding goja.Value) string { return r.bytesAs(text(encoding), content) })
}

func (r *realm) bytesAs(encoding string, content []byte) string {
	switch strings.ToLower(encoding) {
	case "", "utf8", "utf-8":
		return string([]rune(string(content)))
	case "latin1", "binary", "ascii":
		return string(must(charmap.ISO8859_1.NewDecoder().Bytes(content)))
	case "base64":
		return base64.StdEncoding.EncodeToString(content)
	case "hex":
		return hex.EncodeToString(content)
	}
	r.throw("the encoding %q is not available in manifests\nuse utf8, latin1, base64 or hex", encoding)
	return ""
}

func enabled(options goja.Value, name string) bool {
	value := property(options, name)
	return value != nil && value.ToBoolean()
}

func (r *realm) readDir(path string, options goja.Value) (any, error) {
	if enabled(options, "recursive") {
		return nil, errors.New("the option recursive is not available in manifests")
	}
	entries, err := os.ReadDir(path)
	list := make([]any, len(entries))
	for index, entry := range entries {
		list[index] = entry.Name()
		if enabled(options, "withFileTypes") {
			list[index] = r.fileInfo(entry.Type(), members{"name": entry.Name(), "parentPath": path})
		}
	}
	return r.vm.NewArray(list...), err
}

func (r *realm) stat(read func(string) (fs.FileInfo, error)) fileOperation {
	return func(path string, options goja.Value) (any, error) {
		info, err := read(path)
		if errors.Is(err, fs.ErrNotExist) && defined(property(options, "throwIfNoEntry")) && !enabled(options, "throwIfNoEntry") {
			return goja.Undefined(), nil
		}
		if err != nil {
			return nil, err
		}
		modified := r.vm.ToValue(info.ModTime().UnixMilli())
		return r.fileInfo(info.Mode(), members{"size": info.Size(), "mtimeMs": modified, "mtime": must(r.vm.New(r.vm.Get("Date"), modified))}), nil
	}
}

func (r *realm) fileInfo(mode fs.FileMode, info members) *goja.Object {
	info["isFile"] = mode.IsRegular
	info["isDirectory"] = mode.IsDir
	info["isSymbolicLink"] = func() bool { return mode&fs.ModeSymlink != 0 }
	return r.module("stats", info)
}
