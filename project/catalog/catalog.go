// Package catalog finds the cubes of a project. Every run needs every cube's
// id and secrets, but only the planned cubes' code, so those few facts are kept
// in an index and a manifest is evaluated again only when its files change.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"nopy/internal/cache"
	"nopy/internal/codec"
	"nopy/internal/stamp"
	"nopy/js"
	"nopy/model/plan"
)

// Catalog holds the cubes by id.
type Catalog map[string]*plan.Cube

// IDs returns every id, in alphabetical order.
func (c Catalog) IDs() []string { return slices.Sorted(maps.Keys(c)) }

// Sorted returns every cube, in the order of the ids.
func (c Catalog) Sorted() []*plan.Cube {
	return slices.SortedFunc(maps.Values(c), func(a, b *plan.Cube) int { return strings.Compare(a.ID, b.ID) })
}

// Load searches the sources. With an error, which lists every problem, it
// still returns the cubes that are sound.
func Load(sources []plan.Source, engine *js.Engine, store cache.Dir) (Catalog, error) {
	started := time.Now()
	file := indexOf(sources, store)
	visits, walkErr := walk(sources, file.read(), started)
	learned, scanErr := scanStale(visits, engine, started)
	if learned || slices.ContainsFunc(visits, func(v visit) bool { return v.reread }) {
		file.write(visits)
	}

	problems := []error{walkErr, scanErr}
	catalog := make(Catalog, len(visits))
	var cubes codec.Arena[plan.Cube]
	for _, visited := range visits {
		for _, found := range visited.Cubes {
			if found.Facts.Name == "" {
				continue // its manifest failed to load
			}
			cube := &cubes.Take(1)[0]
			*cube = plan.Cube{
				ID: identify(found.Facts, visited.name), Name: found.Facts.Name,
				Dir: visited.path, ManifestFile: found.Manifest, ScriptFile: found.Script,
				Source: visited.source, Keys: found.Facts.Keys, Secrets: found.Facts.Secrets,
			}
			if found.Script == "" {
				cube.Task = &plan.Task{Builtin: true}
			}
			if err := catalog.add(cube); err != nil {
				problems = append(problems, err)
			}
		}
	}
	return catalog, errors.Join(problems...)
}

// add lets a project's cube take the place of a built-in one, and refuses any other id that is taken.
func (c Catalog) add(cube *plan.Cube) error {
	switch other := c[cube.ID]; {
	case other == nil:
		c[cube.ID] = cube
	case other.Source.Builtin && cube.Source.InProject:
		c[cube.ID], cube.ReplacesBuiltin = cube, true
	case cube.Source.Builtin && other.Source.InProject:
		other.ReplacesBuiltin = true
	default:
		return fmt.Errorf("duplicate cube id %q:\n  %s (from %s)\n  %s (from %s)\ngive one of them another id",
			cube.ID, other.ManifestPath(), other.Source.Label, cube.ManifestPath(), cube.Source.Label)
	}
	return nil
}

// ForRemoval returns the catalogue with each cube's removal script, which may be missing, in the place of its deploy script.
func (c Catalog) ForRemoval() Catalog {
	removers := make(Catalog, len(c))
	for id, cube := range c {
		remover := *cube
		if cube.Task == nil {
			remover.ScriptFile = strings.TrimSuffix(cube.ScriptFile, scriptName) + removalName
		}
		removers[id] = &remover
	}
	return removers
}

// BelongsToOther returns a test for the paths within a cube's folder that are another cube's folder, manifest or script.
func (c Catalog) BelongsToOther(cube *plan.Cube) func(path string) bool {
	others := map[string]bool{}
	for _, other := range c {
		if other.ID != cube.ID && strings.HasPrefix(other.Dir, cube.Dir) {
			others[other.Dir] = true
			others[other.ManifestPath()] = true
			others[other.ScriptPath()] = true
		}
	}
	return func(path string) bool { return others[path] && path != cube.Dir }
}

// Scriptless reports the manifests that Load passes over for want of a deploy script.
func Scriptless(sources []plan.Source) error {
	visits, _ := walk(sources, nil, time.Now()) // Load reports what cannot be searched
	var problems []error
	for _, visited := range visits {
		for _, manifest := range visited.scriptless {
			problems = append(problems, fmt.Errorf("%s: there is no deploy script beside this manifest, so it is no cube\nadd %s, which may be empty",
				child(visited.path, manifest), scriptFor(manifest)))
		}
	}
	return errors.Join(problems...)
}

// scanStale evaluates the manifests whose facts are unknown, and reports whether any is worth keeping.
func scanStale(visits []visit, engine *js.Engine, started time.Time) (learned bool, err error) {
	var stale []*pair
	var folders []*folder
	var paths []string
	for _, visited := range visits {
		for i := range visited.Cubes {
			if cube := &visited.Cubes[i]; len(cube.Inputs) == 0 || slices.ContainsFunc(cube.Inputs, func(input *watched) bool { return input.changed }) {
				stale = append(stale, cube)
				folders = append(folders, visited.folder)
				paths = append(paths, child(visited.path, cube.Manifest))
			}
		}
	}
	if stale == nil {
		return false, nil
	}
	var problems []error
	for i, scanned := range engine.Scan(paths) {
		if scanned.Err != nil {
			stale[i].Facts, stale[i].Inputs = js.Summary{}, nil
			problems = append(problems, scanned.Err)
			continue
		}
		stale[i].Facts = scanned.Summary
		stale[i].Inputs = folders[i].inputsToWatch(scanned, started)
		learned = learned || stale[i].Inputs != nil
	}
	return learned, errors.Join(problems...)
}

// inputsToWatch returns nil when no stamps could show that a manifest's facts still hold.
func (f *folder) inputsToWatch(scanned js.Scanned, started time.Time) (inputs []*watched) {
	var none stamp.Stamp
	if scanned.Volatile || f.Stamp == none {
		return nil
	}
	// A node_modules that appears in the cube's own folder changes that folder's stamp.
	packages := child(f.Path, "node_modules")
	_, noPackages := os.Lstat(packages)
	for _, input := range scanned.Inputs {
		if !input.Stamp.Settled(started) {
			return nil
		}
		if noPackages == nil || input.Stamp != none || !strings.HasPrefix(input.Path, packages+"/") {
			inputs = append(inputs, &watched{File: input})
		}
	}
	return inputs
}

// identify takes the id from the manifest, else from an "[id]" before its name, else from its folder.
func identify(facts js.Summary, folderName string) string {
	prefix, _, closed := strings.Cut(facts.Name, "]")
	prefix, opened := strings.CutPrefix(prefix, "[")
	if !opened || !closed {
		prefix = ""
	}
	return cmp.Or(facts.ID, strings.TrimSpace(prefix), folderName)
}
