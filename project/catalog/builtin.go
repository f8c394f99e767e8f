package catalog

import (
	"bytes"
	"io/fs"

	"github.com/bmatcuk/doublestar/v4"

	"nopy/cubes"
)

// IsBuiltin reports whether the built-in library has a cube with the id. It
// serves a hint while the library is off, so it reads the manifests as text.
func IsBuiltin(id string) bool {
	manifests, _ := doublestar.Glob(cubes.Files, "**/"+manifestName)
	for _, path := range manifests {
		text, _ := fs.ReadFile(cubes.Files, path)
		if bytes.Contains(bytes.ReplaceAll(text, []byte(`"`), []byte("'")), []byte("id: '"+id+"'")) {
			return true
		}
	}
	return false
}
