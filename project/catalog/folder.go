package catalog

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nopy/internal/stamp"
	"nopy/js"
)

const (
	manifestName = "manifest.mjs"
	scriptName   = "deploy.py"
	removalName  = "remove.py"
)

// folder is what the index remembers of one directory.
type folder struct {
	// Its stamp is zero when the listing must be read again on the next run.
	*watched
	Subfolders []string
	Cubes      []pair
	// links and scriptless, the manifests with no script, are not kept in the index.
	links, scriptless []string
}

// pair is a manifest with its deploy script. A built-in task has none.
type pair struct {
	Manifest, Script string
	Facts            js.Summary
	// Inputs lists the files that Facts came from, besides the folder. It is empty when they cannot be kept.
	Inputs []*watched
}

func matches(name, plain string) bool {
	return name == plain || doublestar.MatchUnvalidated("*."+plain, name)
}

func readFolder(path string, current stamp.Stamp, isBuiltin bool) (*folder, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("cannot search for cubes: %w\nmake the folder readable, or move it out of the cube sources", err)
	}
	listing := &folder{watched: &watched{File: stamp.File{Path: path, Stamp: current}}}
	var manifests, scripts []string
	for _, entry := range entries {
		name := entry.Name()
		kind := entry.Type()
		if name[0] == '.' || name == "node_modules" {
			continue
		}
		if kind&fs.ModeSymlink != 0 {
			listing.Stamp = stamp.Stamp{} // a link's target can change without its folder changing
			target, err := os.Stat(filepath.Join(path, name))
			if err != nil {
				continue
			}
			kind = target.Mode()
		}
		switch {
		case entry.IsDir():
			listing.Subfolders = append(listing.Subfolders, name)
		case kind.IsDir():
			listing.links = append(listing.links, name)
		case kind.IsRegular() && matches(name, manifestName):
			manifests = append(manifests, name)
		case kind.IsRegular() && matches(name, scriptName):
			scripts = append(scripts, name)
		}
	}
	return listing, listing.pairUp(manifests, scripts, isBuiltin)
}

func scriptFor(manifest string) string {
	return strings.TrimSuffix(manifest, manifestName) + scriptName
}

// pairUp gives each manifest the script with the same prefix, or else the only script.
func (f *folder) pairUp(manifests, scripts []string, isBuiltin bool) error {
	for _, manifest := range manifests {
		script := scriptFor(manifest)
		switch {
		case slices.Contains(scripts, script):
		case len(scripts) == 0 && isBuiltin:
			script = ""
		case len(scripts) == 0:
			f.scriptless = append(f.scriptless, manifest)
			continue
		case len(scripts) == 1 && len(manifests) == 1:
			script = scripts[0]
		default:
			return fmt.Errorf("%s: it is unclear which deploy script belongs to this manifest\nname its script %s", filepath.Join(f.Path, manifest), script)
		}
		f.Cubes = append(f.Cubes, pair{Manifest: manifest, Script: script})
	}
	return nil
}
