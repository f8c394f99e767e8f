package fingerprint

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"nopy/internal/stamp"
)

// budget is how many bytes may still be read for one digest. Past it a file counts by its
// stamp, so that a large release does not slow each deploy.
type budget int64

const fullBudget budget = 8 << 20

// spend reports whether a file of that size is read, and counts it if so.
func (b *budget) spend(size int64) bool {
	if size > int64(*b) {
		return false
	}
	*b -= budget(max(size, 4<<10))
	return true
}

// ofTrees covers the names, contents and execute bits of files and of all below folders. skip may be nil.
func (h *Hasher) ofTrees(skip func(path string) bool, roots ...string) string {
	digest, left, visited := sha256.New(), fullBudget, map[stamp.Stamp]bool{}
	for i, root := range roots {
		h.walk(root, skip, visited, func(path string, info fs.FileInfo) {
			name := strconv.Itoa(i) + path[len(root):]
			switch {
			case !info.Mode().IsRegular():
			case left.spend(info.Size()):
				content, _ := os.ReadFile(path) // what cannot be read cannot be deployed either
				fmt.Fprintf(digest, "%q %o %d %s", name, info.Mode()&0o111, len(content), content)
			default:
				fmt.Fprintf(digest, "%q %v\n", name, stamp.Of(path))
			}
		})
	}
	return finish(digest, "")
}

// walk visits a path and all below it, in order. It follows symbolic links, and enters each folder once.
func (h *Hasher) walk(path string, skip func(path string) bool, visited map[stamp.Stamp]bool, visit func(string, fs.FileInfo)) {
	info, err := os.Stat(path)
	if err != nil || skip != nil && skip(path) {
		return
	}
	visit(path, info)
	if !info.IsDir() || visited[stamp.Of(path)] {
		return
	}
	visited[stamp.Of(path)] = true
	for _, entry := range h.list(path) {
		h.walk(path+"/"+entry.Name(), skip, visited, visit)
	}
}

// list returns a folder's entries, less those that tools write all by themselves.
func (h *Hasher) list(dir string) []fs.DirEntry {
	entries, _ := os.ReadDir(dir) // what cannot be read cannot be deployed either
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return slices.Contains([]string{".git", ".venv", "__pycache__", "node_modules"}, entry.Name()) || h.IsState(entry.Name())
	})
}
