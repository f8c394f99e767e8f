package js

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"nopy/internal/textfile"
)

// Every module becomes a function of one link object, which has `require` and
// `exports`. The prologue shares the source's first line, so line numbers stay
// as they are. A program's name is scriptName and, unless it is a bundle, its path.
const (
	scriptName = "<script>"
	prologue   = `(async function(__nopy){"use strict";`
	epilogue   = "\n})"
)

// script is a module compiled together with the files it imports.
type script struct {
	path     string // as the caller spelled it
	realPath string // imports resolve from here, as in Node
	main     *module
	// packages are the ids of the project's zod, for each way it is imported.
	packages []string
	inputList
	// files lists its source files, missing ones too, by both the written and the real path.
	files []string
	// volatile is set when inputs cannot list all that the script depends on.
	volatile bool
	// needsOwnRealm is set when the script may change what other scripts in a realm see.
	needsOwnRealm bool
	// lexical says of each name in a bundle's sources whether it is never declared with var.
	lexical map[string]bool
}

// compile returns a script even with an error, for the sake of its inputs.
func (e *Engine) compile(path string) (*script, error) {
	s := &script{path: path}
	absolute := e.absolute(path)
	s.realPath = e.realPath(absolute)
	e.open(s, absolute)
	source, err := readSource(absolute)
	if err != nil {
		return s, err
	}
	plain := linker{engine: e, script: s, modules: map[string]*module{}}
	s.main = plain.link(s.realPath, e.compileUnit(s.realPath, source, true))
	if s.main != nil {
		return s, nil
	}
	return s, e.compileBundle(s)
}

// open notes a file that the script is made from, and returns its real path.
func (e *Engine) open(s *script, path string) string {
	realPath := e.follow(s, path)
	s.files = append(s.files, path, realPath)
	return realPath
}

func (e *Engine) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.options.Dir, path)
}

func parseProgram(name, code string) (*ast.Program, error) {
	return parser.ParseFile(nil, name, code, 0, parser.WithDisableSourceMaps)
}

func compileProgram(name, code string, noted *origins) (*goja.Program, error) {
	tree, err := parseProgram(name, code)
	if err != nil {
		return nil, err
	}
	noted.instrument(tree)
	return goja.CompileAST(tree, false)
}

func readSource(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return "", fmt.Errorf("%s: cannot read the file: it is a pipe or a device", path)
	}
	text, err := textfile.Read(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%s: cannot read the file: %w", path, failure.Err)
	}
	if offset := tooDeep(text); offset >= 0 {
		return "", fmt.Errorf("%s:%d: brackets are nested deeper than the limit of %d levels\nflatten the code", path, textfile.Line(text, offset), bracketDepth)
	}
	return string(text), err
}

// bracketDepth keeps the parsers, which recurse, from overflowing Go's stack.
const bracketDepth = 10_000

func tooDeep(source []byte) (offset int) {
	depth := 0
	for i, c := range source {
		switch c {
		case '(', '[', '{':
			depth++
			if depth > bracketDepth {
				return i
			}
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
	}
	return -1
}

// isInCache reports whether a path is in nopy's cache, and so belongs to the built-in library.
// Such a file must not pick up a zod from a folder above it, and is known to change no shared object.
func (e *Engine) isInCache(path string) bool {
	cache := e.options.CacheDir
	return cache != "" && strings.HasPrefix(path, e.realPath(cache)+"/")
}

// provided returns the id under which a realm supplies an import, if one does.
func (e *Engine) provided(s *script, specifier, dir string) (id string, ok bool) {
	switch specifier {
	case "zod", "zod/v4", "zod/v3":
		folder := ""
		if e.isInCache(dir) { // the kit's schemas must be of the same zod as those of the manifest that imports it
			dir = filepath.Dir(s.realPath)
		}
		if !e.isInCache(dir) {
			folder = e.findPackage(s, "zod", dir)
		}
		if folder == "" {
			return builtinZod, specifier != "zod/v3"
		}
		id = packageID(specifier, folder)
		if !slices.Contains(s.packages, id) {
			s.packages = append(s.packages, id)
		}
		return id, true
	case "@bitsquare/nopy", "@bitsquare/nopy-cubes":
		return "nopy", true
	case "fs", "fs/promises", "path", "path/posix", "os", "url", "process", "console":
		return "node:" + specifier, true
	default:
		return specifier, strings.HasPrefix(specifier, "node:")
	}
}
