// Package stamp tells, from one stat call, whether a file is still as it was.
package stamp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Stamp identifies one state of a file or folder. The change time is part of
// it because, unlike the modification time, no program can set it back. A path
// that does not exist has the zero Stamp.
type Stamp struct {
	Inode    uint64
	Size     int64
	Modified int64
	Changed  int64
}

// File is a path with the stamp it had just before it was read.
type File struct {
	Path  string
	Stamp Stamp
	// OfLink says that the stamp is that of a symbolic link itself. It is then zero for anything else.
	OfLink bool
}

// Of stamps path, following symbolic links.
func Of(path string) Stamp { return within(unix.AT_FDCWD, path, false) }

// OfNearest stamps path or, if that is gone, the nearest folder above it, which changed when it went.
func OfNearest(path string) Stamp {
	found := Of(path)
	if found != (Stamp{}) || path == filepath.Dir(path) {
		return found
	}
	return OfNearest(filepath.Dir(path))
}

func within(folder int, path string, ofLink bool) Stamp {
	flags := 0
	if ofLink {
		flags = unix.AT_SYMLINK_NOFOLLOW
	}
	var info unix.Stat_t
	if unix.Fstatat(folder, path, &info, flags) != nil || ofLink && info.Mode&unix.S_IFMT != unix.S_IFLNK {
		return Stamp{}
	}
	return Stamp{Inode: info.Ino, Size: info.Size, Modified: info.Mtim.Nano(), Changed: info.Ctim.Nano()}
}

// Take stamps path. Call it before reading the file, so that an edit in between shows.
func Take(path string) File { return File{Path: path, Stamp: Of(path)} }

// TakeLink stamps the symbolic link at path, or that there is none.
func TakeLink(path string) File {
	return File{Path: path, Stamp: within(unix.AT_FDCWD, path, true), OfLink: true}
}

// Current reports whether the file is unchanged since it was stamped.
func (f File) Current() bool { return within(unix.AT_FDCWD, f.Path, f.OfLink) == f.Stamp }

// Checker is a faster File.Current for many files below a few folders: it resolves each folder's path only once.
type Checker struct{ folders []*os.File }

// NewChecker opens the folders. Close it after use.
func NewChecker(dirs []string) Checker {
	var checker Checker
	for _, dir := range dirs {
		if folder, err := os.Open(dir + "/"); err == nil {
			checker.folders = append(checker.folders, folder)
		}
	}
	return checker
}

// Current reports whether the file is unchanged since it was stamped.
func (c Checker) Current(file File) bool {
	for _, folder := range c.folders {
		if rest, below := strings.CutPrefix(file.Path, folder.Name()); below {
			return within(int(folder.Fd()), rest, file.OfLink) == file.Stamp
		}
	}
	return file.Current()
}

// Close closes the folders.
func (c Checker) Close() {
	for _, folder := range c.folders {
		folder.Close()
	}
}

// Tick is the longest step of a file system's clock, unless it keeps whole seconds.
const Tick = 20 * time.Millisecond

// AllCurrent reports whether no file has changed since it was stamped.
func AllCurrent(files []File) bool {
	return !slices.ContainsFunc(files, func(file File) bool { return !file.Current() })
}

// AllSettled reports whether the stamp of each file is Settled.
func AllSettled(files []File, at time.Time) bool {
	return !slices.ContainsFunc(files, func(file File) bool { return !file.Stamp.Settled(at) })
}

// Settled reports whether any edit after the given moment must change the
// stamp. File clocks tick coarsely, so two edits within one tick look alike.
func (s Stamp) Settled(at time.Time) bool {
	tick := Tick
	if s.Changed%int64(time.Millisecond) == 0 {
		tick = 2 * time.Second // a file system that keeps whole seconds
	}
	return s.Changed < at.Add(-tick).UnixNano()
}
