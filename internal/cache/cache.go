// Package cache owns nopy's private cache folder. Nothing in it is precious:
// whatever is missing or damaged is made again.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Dir is the path of the cache folder, or "" when there is none to be had.
type Dir string

// ErrUnavailable is returned when files must be unpacked and there is no folder for them.
var ErrUnavailable = errors.New("no writable cache folder\nset XDG_CACHE_HOME or TMPDIR to a folder that you can write to")

// Open returns nopy's folder in the user's cache, or one in the temporary
// folder when that cannot be written. It holds code, so it must be the user's alone.
func Open(userCache, temp string) Dir {
	for _, dir := range []string{filepath.Join(userCache, "nopy"), filepath.Join(temp, "nopy-"+strconv.Itoa(os.Geteuid()))} {
		if !filepath.IsAbs(dir) || os.MkdirAll(dir, 0o700) != nil || unix.Access(dir, unix.W_OK) != nil {
			continue
		}
		info, err := os.Lstat(dir)
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && (info.Mode().Perm() == 0o700 || os.Chmod(dir, 0o700) == nil) {
			return Dir(dir)
		}
	}
	return ""
}

// Path returns the place for one kind of thing that depends on the given facts.
func (d Dir) Path(kind string, facts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(facts, "\x00")))
	return filepath.Join(string(d), kind+"-"+hex.EncodeToString(sum[:8]))
}

// Remove deletes every file of one kind.
func (d Dir) Remove(kind string) error {
	if d == "" {
		return nil
	}
	entries, err := os.ReadDir(string(d))
	problems := []error{err}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), kind+"-") {
			problems = append(problems, os.RemoveAll(filepath.Join(string(d), entry.Name())))
		}
	}
	return errors.Join(problems...)
}
