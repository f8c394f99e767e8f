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

// mostLinks ends the way through links that form a circle.
const mostLinks = 40

// waypoint is one name on the way to a file. It has a target if it is a link.
type waypoint struct {
	stamp.File
	target string
}

func (e *Engine) waypoint(path string) waypoint {
	return e.waypoints.get(path, func() waypoint {
		point := waypoint{File: stamp.TakeLink(path)}
		if point.Stamp != (stamp.Stamp{}) {
			point.target, _ = os.Readlink(path) // one that has just gone has another stamp by now
		}
		return point
	})
}

// route resolves the symbolic links in an absolute path, and returns the names that it has passed.
func (e *Engine) route(path string) (realPath string, passed []waypoint) {
	realPath, ahead := "/", strings.Split(path, "/")
	for links := 0; len(ahead) > 0; {
		point := e.waypoint(filepath.Join(realPath, ahead[0]))
		passed, ahead = append(passed, point), ahead[1:]
		if point.target == "" {
			realPath = point.Path
			continue
		}
		if links++; links > mostLinks {
			return path, passed
		}
		if filepath.IsAbs(point.target) {
			realPath = "/"
		}
		ahead = append(strings.Split(point.target, "/"), ahead...)
	}
	return realPath, passed
}

func (e *Engine) realPath(path string) string {
	realPath, _ := e.route(path)
	return realPath
}

// follow records a file that is about to be read, and returns its real path. The file's own stamp cannot
// tell that a link has changed, since pnpm hard-links the equal files of two versions.
func (e *Engine) follow(s *script, path string) string {
	s.depend(stamp.Take(path))
	realPath, passed := e.route(path)
	for _, point := range passed {
		// The caches file a script under its real path, which vouches for the names in it.
		if point.Path != "/" && !strings.HasPrefix(s.realPath+"/", point.Path+"/") {
			s.depend(point.File)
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

// dependOnFolder records which files a folder has. Its stamp does not show that a link in it has come to lead somewhere.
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
