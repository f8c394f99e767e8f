package catalog

import (
	"slices"
	"sync"

	"nopy/internal/cache"
	"nopy/internal/stamp"
	"nopy/model/plan"
)

// index holds the folders of the last search, by path. It only saves time:
// nothing in it is believed until its stamp has been checked.
type index map[string]*folder

// watched is a file or folder with the stamp that it had, and whether it has another now.
type watched struct {
	stamp.File
	changed bool
}

// indexFile keeps the index of one list of sources.
type indexFile struct {
	file cache.File
	dirs []string
}

func indexOf(sources []plan.Source, store cache.Dir) indexFile {
	dirs := make([]string, len(sources))
	for i, source := range sources {
		dirs[i] = source.Dir
	}
	return indexFile{store.File("index", dirs...), dirs}
}

// read returns the index with every stamp checked.
func (f indexFile) read() index {
	in := decoder{data: f.file.Read()}
	if in.data == nil {
		return nil
	}
	// Every folder and input is listed once, however many cubes share it, and checked while the rest is decoded.
	files := make([]watched, in.count())
	for i := range files {
		files[i].File = stamp.File{Path: in.text(), Stamp: in.stamp()}
	}
	var checking sync.WaitGroup
	checking.Go(func() {
		checker := stamp.NewChecker(f.dirs)
		defer checker.Close()
		inParallel(len(files), func(i int) { files[i].changed = !checker.Current(files[i].File) })
	})
	defer checking.Wait()

	folders := make([]folder, in.count())
	known := make(index, len(folders))
	var pairs arena[pair]
	var inputs arena[*watched]
	for i := range folders {
		listing := &folders[i]
		*listing = folder{watched: &files[in.count()], Subfolders: in.texts(), Cubes: pairs.take(in.count())}
		for j := range listing.Cubes {
			cube := &listing.Cubes[j]
			cube.Manifest, cube.Script = in.text(), in.text()
			cube.Facts.ID, cube.Facts.Name, cube.Facts.Secrets, cube.Facts.Keys = in.text(), in.text(), in.texts(), in.texts()
			cube.Inputs = inputs.take(in.count())
			for k := range cube.Inputs {
				cube.Inputs[k] = &files[in.count()]
			}
		}
		known[listing.Path] = listing
	}
	return known
}

func (f indexFile) write(visits []visit) {
	var table, listings encoder
	positions := map[stamp.File]int{}
	refer := func(file stamp.File) {
		if _, listed := positions[file]; !listed {
			positions[file] = len(positions)
			table.text(file.Path)
			table.stamp(file.Stamp)
		}
		listings.count(positions[file])
	}
	listings.count(len(visits))
	for _, visited := range visits {
		refer(visited.File)
		listings.texts(visited.Subfolders)
		listings.count(len(visited.Cubes))
		for _, cube := range visited.Cubes {
			if len(cube.Inputs) == 0 {
				cube = pair{Manifest: cube.Manifest, Script: cube.Script} // its name may hold anything, even a secret
			}
			listings.text(cube.Manifest, cube.Script, cube.Facts.ID, cube.Facts.Name)
			listings.texts(cube.Facts.Secrets)
			listings.texts(cube.Facts.Keys)
			listings.count(len(cube.Inputs))
			for _, input := range cube.Inputs {
				refer(input.File)
			}
		}
	}
	var head encoder
	head.count(len(positions))
	f.file.Write(slices.Concat(head, table, listings))
}
