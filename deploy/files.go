package deploy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"

	"nopy/internal/stamp"
	"nopy/store"
)

// contentBudget is how much is read for one digest. Past it a file counts by its
// stamp, so that a cube with a large release in it does not slow each deploy.
const contentBudget = 8 << 20

// digestOfFiles covers the names, contents and execute bits of files and of all below folders. It follows symbolic links.
func digestOfFiles(skip func(path string) bool, paths ...string) string {
	digest, budget, visited := sha256.New(), int64(contentBudget), map[stamp.Stamp]bool{}
	var add func(path, name string)
	add = func(path, name string) {
		info, err := os.Stat(path)
		switch {
		case err != nil || skip(path):
		case info.IsDir() && !visited[stamp.Of(path)]:
			visited[stamp.Of(path)] = true
			entries, _ := os.ReadDir(path) // what cannot be read cannot be deployed either
			for _, entry := range entries {
				if !isByProduct(entry.Name()) {
					add(path+"/"+entry.Name(), name+"/"+entry.Name())
				}
			}
		case !info.Mode().IsRegular():
		case info.Size() > budget:
			fmt.Fprintf(digest, "%q %v\n", name, stamp.Of(path))
		default:
			content, _ := os.ReadFile(path)
			budget -= max(info.Size(), 4<<10)
			fmt.Fprintf(digest, "%q %o %d %s", name, info.Mode()&0o111, len(content), content)
		}
	}
	for i, path := range paths {
		add(path, strconv.Itoa(i))
	}
	return short(digest, "")
}

// isByProduct reports whether tools write to a file or folder of that name all by themselves.
func isByProduct(name string) bool {
	return slices.Contains([]string{".git", ".venv", "__pycache__", "node_modules"}, name) || store.Owns(name)
}
