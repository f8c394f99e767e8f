// Package stamp tells, from one stat call, whether a file is still as it was.
package stamp

import (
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
}

// Of stamps path, following symbolic links.
func Of(path string) Stamp {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return Stamp{}
	}
	return Stamp{Inode: info.Ino, Size: info.Size, Modified: info.Mtim.Nano(), Changed: info.Ctim.Nano()}
}

// Take stamps path. Call it before reading the file, so that an edit in between shows.
func Take(path string) File { return File{Path: path, Stamp: Of(path)} }

// Current reports whether the file is unchanged since it was stamped.
func (f File) Current() bool { return Of(f.Path) == f.Stamp }

// Settled reports whether any edit after the given moment must change the
// stamp. File clocks tick coarsely, so two edits within one tick look alike.
func (s Stamp) Settled(at time.Time) bool {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Millisecond) == 0 {
		tick = 2 * time.Second // a file system that keeps whole seconds
	}
	return s.Changed < at.Add(-tick).UnixNano()
}
