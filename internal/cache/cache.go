// Package cache owns nopy's private cache folder. Nothing in it is precious:
// whatever is missing or damaged is made again.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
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

// Unpack writes embedded files to a folder named after their content, mends
// any that differ, and returns the folder.
func (d Dir) Unpack(kind string, files fs.FS) (string, error) {
	if d == "" {
		return "", ErrUnavailable
	}
	var namesAndTexts []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, name)
		namesAndTexts = append(namesAndTexts, name, string(text))
		return err
	})
	root := d.Path(kind, namesAndTexts...)
	for i := 0; err == nil && i < len(namesAndTexts); i += 2 {
		err = mend(filepath.Join(root, namesAndTexts[i]), []byte(namesAndTexts[i+1]))
	}
	if err != nil {
		return "", fmt.Errorf("cannot unpack the %s into the cache: %w\nfree some space, or set XDG_CACHE_HOME to another folder", kind, err)
	}
	return root, nil
}

func mend(path string, text []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, text) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
