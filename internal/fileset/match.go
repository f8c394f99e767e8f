// Package fileset finds the files that a list of patterns stands for, and tells whether they have changed.
package fileset

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Tree is a folder in which patterns are matched. It reads each folder below it once, so make a new one to see changes.
type Tree struct {
	Dir string
	// Hidden tells the names that a wildcard or a matched folder does not stand for.
	Hidden func(name string) bool
	// BeforeStat and BeforeList, if set, are told of each path that a search is about to follow, and of each folder that it lists.
	BeforeStat, BeforeList func(path string)

	listings map[string]listing
}

// Sources returns the files that the patterns match, without reading them. A matched folder stands for its files.
// A pattern that starts with ! takes away from those before it, or at the start of the list from all.
func (t *Tree) Sources(ctx context.Context, patterns []string) (Snapshot, error) {
	return t.match(ctx, patterns, false)
}

// Products is like Sources, and also returns empty folders and dangling links.
func (t *Tree) Products(ctx context.Context, patterns []string) (Snapshot, error) {
	return t.match(ctx, patterns, true)
}

func (t *Tree) match(ctx context.Context, patterns []string, keepsEmpty bool) (Snapshot, error) {
	var names []string
	special := map[string]string{}
	for pattern, exclusions := range inclusions(patterns) {
		s := &search{Tree: t, keepsEmpty: keepsEmpty, exclusions: exclusions, special: special}
		if err := s.run(ctx, pattern); err != nil {
			return nil, err
		}
		names = append(s.found, names...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	files := make(Snapshot, len(names))
	for i, name := range names {
		description, isSpecial := special[name]
		files[i] = File{Name: name, Sum: description, IsSpecial: isSpecial}
	}
	return files, nil
}

// Missing returns the pattern's leading folder, or its plain name, if there is no such thing. An exclusion misses nothing.
func (t *Tree) Missing(pattern string) string {
	if pattern[0] == '!' {
		return ""
	}
	base, wildcards := split(pattern)
	if wildcards != "" {
		base = strings.TrimSuffix(base, "/") + "/"
	}
	if _, err := os.Stat(t.Path(base)); isMissing(err) {
		return base
	}
	return ""
}

// Path returns where a file of that name is.
func (t *Tree) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return t.Dir + "/" + name
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// listing is what a folder holds. One that is gone has the zero listing.
type listing struct {
	id      folderID
	entries []fs.DirEntry
}

// folderID is the same under all of a folder's names.
type folderID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) folderID {
	raw := info.Sys().(*syscall.Stat_t)
	return folderID{uint64(raw.Dev), raw.Ino} //nolint:unconvert // its type differs between systems
}

func (t *Tree) list(name string) (listing, error) {
	if known, isKnown := t.listings[name]; isKnown {
		return known, nil
	}
	if t.BeforeList != nil {
		t.BeforeList(t.Path(name))
	}
	folder, err := os.OpenFile(t.Path(name), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) { // another task has just removed it
		return listing{}, nil
	} else if err != nil {
		return listing{}, err
	}
	defer folder.Close()
	info, err := folder.Stat()
	if err != nil {
		return listing{}, err
	}
	entries, err := folder.ReadDir(-1)
	if err != nil {
		return listing{}, err
	}
	if t.listings == nil {
		t.listings = map[string]listing{}
	}
	t.listings[name] = listing{idOf(info), entries}
	return t.listings[name], nil
}
