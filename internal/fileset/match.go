// Package fileset finds the files that a list of patterns stands for, and tells whether they have changed.
package fileset

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// Tree is a folder in which patterns are matched. It reads each folder below it once, so make a new one to see changes.
type Tree struct {
	Dir string
	// Hidden tells the names that a wildcard or a matched folder does not stand for.
	Hidden   func(name string) bool
	listings map[string][]fs.DirEntry
}

// Match returns the names of the files, sorted, as the patterns spell them. A matched folder stands for its files.
// A pattern that starts with ! takes away from those before it, or at the start of the list from all.
func (t *Tree) Match(patterns []string) ([]string, error) {
	if t.listings == nil {
		t.listings = map[string][]fs.DirEntry{}
	}
	s, first := &search{Tree: t}, slices.IndexFunc(patterns, func(pattern string) bool { return pattern[0] != '!' })
	for i, pattern := range patterns {
		if pattern[0] == '!' {
			continue
		}
		s.leftOut = nil
		for _, other := range slices.Concat(patterns[:first], patterns[i:]) {
			if other[0] == '!' {
				s.leftOut = append(s.leftOut, other[1:])
			}
		}
		err := s.start(pattern)
		if err == nil && strings.Contains(pattern, "[") { // web frameworks name files such as [id].js
			err = s.start(strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, "[", `\[`, "]", `\]`).Replace(pattern))
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(s.found)
	return slices.Compact(s.found), nil
}

// Path returns where a file of that name is.
func (t *Tree) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return t.Dir + "/" + name
}

// search is the walk for one pattern at a time.
type search struct {
	*Tree
	// wildcards is the part of the pattern below its base, and prefix the length of that base in a name.
	wildcards string
	prefix    int
	leftOut   []string
	found     []string
}

func (s *search) start(pattern string) error {
	base, wildcards := doublestar.SplitPattern(pattern)
	depth := strings.Count(wildcards, "/") + 1
	if !strings.ContainsAny(wildcards, `*?[{\`) {
		base, depth = filepath.Join(base, wildcards), 0
	} else if strings.Contains(wildcards, "**") {
		depth = -1
	}
	for above := filepath.Dir(base); above != filepath.Dir(above); above = filepath.Dir(above) {
		if s.leavesOut(above) {
			return nil
		}
	}
	s.wildcards, s.prefix = wildcards, len(child(base, ""))
	if base != "." && s.leavesOut(base) {
		return nil
	}
	return s.visit(base, fs.ModeSymlink, depth == 0, depth)
}

func child(dir, name string) string {
	switch dir {
	case ".":
		return name
	case "/":
		return dir + name
	}
	return dir + "/" + name
}

// leavesOut lets no wildcard stand for "..", which would pass for a name that starts with a dot.
func (s *search) leavesOut(name string) bool {
	below := name
	for below == ".." || strings.HasPrefix(below, "../") {
		below = strings.TrimPrefix(below[len(".."):], "/")
	}
	return slices.ContainsFunc(s.leftOut, func(pattern string) bool {
		if below == name || strings.HasPrefix(pattern, "..") {
			return doublestar.MatchUnvalidated(pattern, name)
		}
		return below != "" && strings.HasPrefix(pattern, "**") && doublestar.MatchUnvalidated(pattern, below)
	})
}

// visit goes depth folders further down, or all the way if that is negative or the name has matched.
func (s *search) visit(name string, kind fs.FileMode, matched bool, depth int) error {
	if kind&fs.ModeSymlink != 0 {
		info, err := os.Stat(s.Path(name))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
			return nil
		} else if err != nil {
			return err
		}
		if kind = info.Mode(); kind.IsDir() && s.isAbove(name, info) {
			return nil
		}
	}
	if kind.IsRegular() && matched {
		s.found = append(s.found, name)
	}
	if !kind.IsDir() {
		return nil
	}
	entries, err := s.list(name)
	for i := 0; err == nil && i < len(entries); i++ {
		inner, innerKind := child(name, entries[i].Name()), entries[i].Type()
		matches := matched || doublestar.MatchUnvalidated(s.wildcards, inner[s.prefix:])
		if (matches || depth != 1 && !innerKind.IsRegular()) && !s.Hidden(entries[i].Name()) && !s.leavesOut(inner) {
			err = s.visit(inner, innerKind, matches, depth-1)
		}
	}
	return err
}

// isAbove reports whether a link leads back to a folder that the walk is in.
func (s *search) isAbove(name string, target fs.FileInfo) bool {
	for len(name) > s.prefix && name != "." {
		name = filepath.Dir(name)
		if above, err := os.Stat(s.Path(name)); err == nil && os.SameFile(above, target) {
			return true
		}
	}
	return false
}

func (t *Tree) list(name string) ([]fs.DirEntry, error) {
	if entries, known := t.listings[name]; known {
		return entries, nil
	}
	folder, err := os.OpenFile(t.Path(name), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) { // another task has just removed it
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	t.listings[name], err = folder.ReadDir(-1)
	return t.listings[name], err
}
