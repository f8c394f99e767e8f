package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsnotify/fsnotify"

	"nopy/internal/display"
	"nopy/internal/fileset"
	"nopy/internal/notify"
)

// input is the files that some patterns match: the sources of tasks, or what the plan is made from.
type input struct {
	// tree has no listings, and is copied for each scan.
	tree     fileset.Tree
	patterns []string
	scope    *notify.Scope
	// before is how the files were when the run began, and latest how they were at the last scan.
	before, latest state
	// isDirty tells that an event has come since that scan.
	isDirty bool
}

type state struct {
	files fileset.Snapshot
	// problem says why they could not be read.
	problem string
}

func (i *input) isSame(other *input) bool {
	return i.tree.Dir == other.tree.Dir && slices.Equal(i.patterns, other.patterns)
}

// scan reads the files. Each path is watched before it is read, so any later change sends an event.
func (i *input) scan(ctx context.Context, notifier *notify.Notifier) error {
	i.scope = notifier.NewScope()
	i.isDirty = false
	tree := i.tree
	tree.BeforeStat, tree.BeforeList = i.scope.AddName, i.scope.AddFolder
	files, err := tree.Sources(ctx, i.patterns)
	if err == nil {
		err = tree.Read(ctx, files, i.latest.files)
	}
	i.latest = state{files: files}
	if err != nil {
		i.latest.problem = err.Error()
	}
	return i.scope.Err
}

// change says how the files differ from those that the run began with, or is "".
func (i *input) change(isProduct func(path string) bool) (path, how string) {
	if i.latest.problem != i.before.problem {
		return i.tree.Dir, "has a file that could not be read, now or before"
	}
	for name, how := range i.latest.files.Differences(i.before.files) {
		if path := i.tree.Path(name); !isProduct(path) {
			return path, how
		}
	}
	return "", ""
}

// handle takes an event. It returns the path of a source that the event has written, made or taken away, if it has.
func (i *input) handle(event fsnotify.Event, isProduct func(path string) bool) (written string, concerns bool) {
	followed, entries := i.scope.Paths(event)
	concerns = len(followed) > 0
	for _, path := range followed {
		if i.hadSourceAt(path, isProduct) {
			written = path
		}
	}
	for _, path := range entries {
		if i.tree.Hidden(filepath.Base(path)) || isProduct(path) {
			continue
		}
		isCovered := i.tree.Covers(i.patterns, path)
		switch {
		case event.Has(fsnotify.Create) && isFolderOrLink(path):
			concerns = true
		case isCovered && (event.Has(fsnotify.Create) || i.hadSourceAt(path, isProduct)):
			written = path
		}
		concerns = concerns || isCovered
	}
	if event.Op == fsnotify.Chmod { // a new hard link sends that too
		written = ""
	}
	i.isDirty = i.isDirty || concerns
	return written, concerns
}

func isFolderOrLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && !info.Mode().IsRegular()
}

// hadSourceAt reports whether the run began with a source at the path, or below it.
func (i *input) hadSourceAt(path string, isProduct func(path string) bool) bool {
	if strings.HasPrefix(i.tree.Dir+"/", path+"/") {
		return true
	}
	relative := strings.TrimPrefix(strings.TrimPrefix(path, i.tree.Dir+"/"), "./")
	for _, name := range []string{path, relative} {
		if i.before.files.Find(name).Name != "" {
			return !isProduct(path)
		}
		if slices.ContainsFunc(i.before.files.Below(name), func(file fileset.File) bool { return !isProduct(i.tree.Path(file.Name)) }) {
			return true
		}
	}
	return false
}

var literally = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// inputOf returns the input that is just these files. Their paths are absolute.
func inputOf(paths []string) *input {
	files := &input{tree: fileset.Tree{Dir: "/", Hidden: func(string) bool { return false }}}
	for _, path := range paths {
		files.patterns = append(files.patterns, literally.Replace(path))
	}
	return files
}

func describe(path, how, from string) string {
	return filepath.Clean(display.Path(from, path)) + " " + how
}
