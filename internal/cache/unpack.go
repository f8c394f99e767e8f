package cache

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"nopy/internal/codec"
	"nopy/internal/stamp"
)

// receipt says where files were unpacked. While their stamps stay, they need not be read again.
type receipt struct {
	root  string
	files []stamp.File
}

func (r *receipt) walk(w codec.Walker) {
	codec.Text(w, &r.root)
	codec.List(w, &r.files, codec.File)
}

func (r *receipt) isCurrent() bool {
	checker := stamp.NewChecker([]string{r.root})
	defer checker.Close()
	return !slices.ContainsFunc(r.files, func(file stamp.File) bool { return !checker.Current(file) })
}

// Unpack writes embedded files to a folder named after their content, rewrites
// any that differ, and returns the folder.
func (d Dir) Unpack(kind string, files fs.FS) (string, error) {
	if d == "" {
		return "", ErrUnavailable
	}
	kept, started := d.File("unpacked", kind, string(d)), time.Now()
	var last receipt
	if data := kept.Read(); data != nil {
		codec.Read(data, last.walk)
		if last.isCurrent() {
			return last.root, nil
		}
	}
	now, err := d.unpack(kind, files)
	if err != nil {
		return "", fmt.Errorf("cannot unpack the %s into the cache: %w\nfree some space, or set XDG_CACHE_HOME to another folder", kind, err)
	}
	if !slices.ContainsFunc(now.files, func(file stamp.File) bool { return file.Stamp == stamp.Stamp{} || !file.Stamp.Settled(started) }) {
		kept.Write(codec.Write(now.walk))
	}
	return now.root, nil
}

func (d Dir) unpack(kind string, files fs.FS) (unpacked receipt, err error) {
	var namesAndTexts []string
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, name)
		namesAndTexts = append(namesAndTexts, name, string(text))
		return err
	})
	unpacked.root = d.Path(kind, namesAndTexts...)
	for i := 0; err == nil && i < len(namesAndTexts); i += 2 {
		path := filepath.Join(unpacked.root, namesAndTexts[i])
		unpacked.files = append(unpacked.files, stamp.Take(path))
		err = writeIfDifferent(path, []byte(namesAndTexts[i+1]))
	}
	return unpacked, err
}

func writeIfDifferent(path string, text []byte) error {
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, text) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
