// Package notify tells when something happens to a path, by the system's file events.
//
// The system watches a folder as it is now. So a Scope also watches each name and link on the way
// to a path, and whoever hears of an event makes a new Scope before they look again.
package notify

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// Notifier holds the system's watches. It is for one goroutine.
type Notifier struct {
	*fsnotify.Watcher
	// root is taken to stay where it is, so the way to it is not watched.
	root    string
	watched map[string]bool
}

// New takes a root whose path has no links. Close the result after use.
func New(root string) (*Notifier, error) {
	system, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w\nend other programs that watch files, or raise the system's limit, on Linux fs.inotify.max_user_instances", err)
	}
	return &Notifier{system, root, map[string]bool{}}, nil
}

// watch adds the folder each time, since the path may be another folder's by now.
func (n *Notifier) watch(folder string) error {
	err := n.Add(folder)
	switch {
	case err == nil:
		n.watched[folder] = true
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return fmt.Errorf("cannot watch %s: the system's limit on watches is reached\n"+
			"leave large folders out of sources, as with '!node_modules', or raise it: fs.inotify.max_user_watches on Linux, kern.maxfilesperproc on macOS", folder)
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP) && !errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot watch %s: %w", folder, err)
	}
	return nil // the folder above tells when this one comes, or can be read
}

// Drop must see each event first. It ends the watches in a folder that was removed or moved, and reports
// whether there were any. Those of a moved folder would otherwise go on under their old names.
func (n *Notifier) Drop(event fsnotify.Event) bool {
	if !event.Has(fsnotify.Rename|fsnotify.Remove) || !n.watched[event.Name] {
		return false
	}
	delete(n.watched, event.Name)
	if event.Has(fsnotify.Rename) {
		_ = n.Remove(event.Name) // the library may have done it
		n.dropBelow(event.Name + "/")
	}
	return true
}

// DropAll ends every watch, for when events were lost.
func (n *Notifier) DropAll() { n.dropBelow("/") }

func (n *Notifier) dropBelow(prefix string) {
	for folder := range n.watched {
		if strings.HasPrefix(folder, prefix) {
			delete(n.watched, folder)
			_ = n.Remove(folder) // it may be gone
		}
	}
}

// Scope is the paths that one look at the files has depended on.
type Scope struct {
	notifier *Notifier
	// physical holds each path without its links.
	physical map[string]string
	// names and folders hold, by the physical path, the paths as they were given.
	names, folders map[string][]string
	// Err is the first failure to watch.
	Err error
}

// NewScope returns a scope with no paths.
func (n *Notifier) NewScope() *Scope {
	return &Scope{notifier: n, physical: map[string]string{"": "/"}, names: map[string][]string{}, folders: map[string][]string{}}
}

// AddName watches what an absolute path leads to. It need not exist.
func (s *Scope) AddName(path string) { s.follow(path, 0) }

// AddFolder also watches the entries of a folder.
func (s *Scope) AddFolder(path string) {
	physical := s.follow(path, 0)
	s.folders[physical] = append(s.folders[physical], path)
	s.watch(physical)
}

func (s *Scope) watch(folder string) {
	if s.Err == nil {
		s.Err = s.notifier.watch(folder)
	}
}

// maxLinks is where the system gives up on a loop.
const maxLinks = 40

func (s *Scope) follow(path string, links int) (physical string) {
	if physical, isKnown := s.physical[path]; isKnown {
		return physical
	}
	slash := strings.LastIndexByte(path, '/')
	folder, name := s.follow(path[:slash], links), path[slash+1:]
	physical = filepath.Join(folder, name)
	if name != "" && name != "." && name != ".." && !strings.HasPrefix(s.notifier.root+"/", physical+"/") {
		if s.folders[folder] == nil {
			s.watch(folder)
		}
		s.names[physical] = append(s.names[physical], path)
		if target, err := os.Readlink(physical); err == nil && links < maxLinks {
			if !filepath.IsAbs(target) {
				target = folder + "/" + target
			}
			physical = s.follow(target, links+1)
			s.names[physical] = append(s.names[physical], path)
		}
	}
	s.physical[path] = physical
	return physical
}

// Paths returns what an event is about, as the scope's paths spell it: those that were followed, and entries of its folders.
func (s *Scope) Paths(event fsnotify.Event) (followed, entries []string) {
	for _, folder := range s.folders[filepath.Dir(event.Name)] {
		entries = append(entries, folder+"/"+filepath.Base(event.Name))
	}
	return s.names[event.Name], entries
}
