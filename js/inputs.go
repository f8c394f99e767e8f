package js

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nopy/internal/stamp"
)

// A cached answer holds only while every import leads to the same file. So a script's inputs list, besides the files
// that it reads, all that decides where an import leads: each link on the way, and each place where a resolver looks.

// maxLinks ends a loop of symbolic links.
const maxLinks = 40

// pathElement is one name on the way to a file. It has a target if it is a link.
type pathElement struct {
	stamp.File
	target string
}

func (e *Engine) pathElement(path string) pathElement {
	return e.pathElements.get(path, func() pathElement {
		element := pathElement{File: stamp.TakeLink(path)}
		if element.Stamp != (stamp.Stamp{}) {
			element.target, _ = os.Readlink(path) // one that has just gone has another stamp by now
		}
		return element
	})
}

// resolveLinks resolves the symbolic links in an absolute path, and returns the names that it has passed.
func (e *Engine) resolveLinks(path string) (realPath string, passed []pathElement) {
	realPath, ahead := "/", strings.Split(path, "/")
	for links := 0; len(ahead) > 0; {
		element := e.pathElement(filepath.Join(realPath, ahead[0]))
		passed = append(passed, element)
		ahead = ahead[1:]
		if element.target == "" {
			realPath = element.Path
			continue
		}
		links++
		if links > maxLinks {
			return path, passed
		}
		if filepath.IsAbs(element.target) {
			realPath = "/"
		}
		ahead = append(strings.Split(element.target, "/"), ahead...)
	}
	return realPath, passed
}

func (e *Engine) realPath(path string) string {
	realPath, _ := e.resolveLinks(path)
	return realPath
}

// follow records a file that is about to be read, and returns its real path. The file's own stamp cannot
// tell that a link has changed, since pnpm hard-links the equal files of two versions.
func (e *Engine) follow(s *script, path string) string {
	s.depend(stamp.Take(path))
	realPath, passed := e.resolveLinks(path)
	for _, element := range passed {
		// A script's real path is its cache key, so the folders in that path need no stamps.
		if element.Path != "/" && !strings.HasPrefix(s.realPath+"/", element.Path+"/") {
			s.depend(element.File)
		}
	}
	return realPath
}

// inputList holds the files, present or absent, that something depends on, each once.
type inputList struct {
	inputs []stamp.File
	listed map[stamp.File]bool
}

func (l *inputList) depend(file stamp.File) {
	if l.listed == nil {
		l.listed = map[stamp.File]bool{}
	}
	if !l.listed[file] {
		l.listed[file] = true
		l.inputs = append(l.inputs, file)
	}
}

// findPackage returns the real folder of the package that an import from dir
// reaches, or "". The places where it is absent are inputs too.
func (e *Engine) findPackage(s *script, name, dir string) string {
	for _, above := range ancestors(dir) {
		description := e.stampOf(filepath.Join(above, "node_modules", name, "package.json"))
		if description.Stamp != (stamp.Stamp{}) {
			e.follow(s, description.Path)
			return e.realPath(filepath.Dir(description.Path))
		}
		s.depend(description)
	}
	return ""
}

func ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// dependOnPackage records the places where esbuild looks for a package: the importer's own, and each node_modules above it.
func (e *Engine) dependOnPackage(s *script, specifier, dir string) {
	if strings.HasPrefix(specifier, "#") {
		s.volatile = true // the importer's package may map it to any file or package
		return
	}
	parts := strings.Split(specifier, "/")
	name := parts[0]
	if strings.HasPrefix(name, "@") && len(parts) > 1 {
		name += "/" + parts[1]
	}
	for _, above := range ancestors(dir) {
		s.depend(e.stampOf(filepath.Join(above, "package.json")))
		packages := e.stampOf(filepath.Join(above, "node_modules"))
		s.depend(packages)
		if packages.Stamp != (stamp.Stamp{}) {
			s.depend(e.stampOf(filepath.Join(packages.Path, name, "package.json")))
			e.dependOnCandidates(s, filepath.Join(packages.Path, specifier))
		}
	}
}

// dependOnCandidates records the places where esbuild looks for a path that names no file: beside it for one
// with an extension, and within it for an index or for what its package.json names.
func (e *Engine) dependOnCandidates(s *script, path string) {
	description := e.stampOf(filepath.Join(path, "package.json"))
	s.depend(description)
	targets := []string{path}
	if description.Stamp != (stamp.Stamp{}) {
		text, _ := readSource(description.Path) // esbuild reports the error
		for _, field := range gjson.GetMany(text, "main", "module") {
			targets = append(targets, filepath.Join(path, field.Str))
		}
	}
	for _, target := range slices.Compact(targets) {
		e.dependOnFolder(s, filepath.Dir(target))
		e.dependOnFolder(s, target)
	}
}

// dependOnFolder records which files a folder has. Dangling links are stamped too: the folder does not change when their targets appear.
func (e *Engine) dependOnFolder(s *script, dir string) {
	listing := e.listings.get(dir, func() []stamp.File {
		files := []stamp.File{stamp.Take(dir)}
		entries, _ := os.ReadDir(dir) // what is no folder has none
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				continue
			}
			if link := stamp.Take(filepath.Join(dir, entry.Name())); link.Stamp == (stamp.Stamp{}) {
				files = append(files, link)
			}
		}
		return files
	})
	for _, file := range listing {
		s.depend(file)
	}
}
