package catalog

import (
	"slices"
	"sync"

	"nopy/internal/cache"
	"nopy/internal/codec"
	"nopy/internal/parallel"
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
	in := codec.Decoder{Data: f.file.Read()}
	if in.Data == nil {
		return nil
	}
	// Every folder and input is listed once, however many cubes share it, and checked while the rest is decoded.
	files := make([]watched, in.Count())
	for i := range files {
		files[i].File = stamp.File{Path: in.Text(), Stamp: in.Stamp(), OfLink: in.Flag()}
	}
	var checking sync.WaitGroup
	checking.Go(func() {
		checker := stamp.NewChecker(f.dirs)
		defer checker.Close()
		parallel.Each(len(files), 64, func(i int) { files[i].changed = !checker.Current(files[i].File) })
	})
	defer checking.Wait()

	folders := make([]folder, in.Count())
	known := make(index, len(folders))
	var pairs codec.Arena[pair]
	var inputs codec.Arena[*watched]
	for i := range folders {
		listing := &folders[i]
		*listing = folder{watched: &files[in.Count()], Subfolders: in.Texts(), Cubes: pairs.Take(in.Count())}
		for j := range listing.Cubes {
			cube := &listing.Cubes[j]
			cube.Manifest = in.Text()
			cube.Script = in.Text()
			cube.Facts.ID = in.Text()
			cube.Facts.Name = in.Text()
			cube.Facts.Secrets = in.Texts()
			cube.Facts.Keys = in.Texts()
			cube.Inputs = inputs.Take(in.Count())
			for k := range cube.Inputs {
				cube.Inputs[k] = &files[in.Count()]
			}
		}
		known[listing.Path] = listing
	}
	return known
}

func (f indexFile) write(visits []visit) {
	var table, listings codec.Encoder
	positions := map[stamp.File]int{}
	refer := func(file stamp.File) {
		if _, listed := positions[file]; !listed {
			positions[file] = len(positions)
			table.Text(file.Path)
			table.Stamp(file.Stamp)
			table.Flag(file.OfLink)
		}
		listings.Count(positions[file])
	}
	listings.Count(len(visits))
	for _, visited := range visits {
		refer(visited.File)
		listings.Texts(visited.Subfolders)
		listings.Count(len(visited.Cubes))
		for _, cube := range visited.Cubes {
			if len(cube.Inputs) == 0 {
				cube = pair{Manifest: cube.Manifest, Script: cube.Script} // its name may hold anything, even a secret
			}
			listings.Text(cube.Manifest, cube.Script, cube.Facts.ID, cube.Facts.Name)
			listings.Texts(cube.Facts.Secrets)
			listings.Texts(cube.Facts.Keys)
			listings.Count(len(cube.Inputs))
			for _, input := range cube.Inputs {
				refer(input.File)
			}
		}
	}
	var head codec.Encoder
	head.Count(len(positions))
	f.file.Write(slices.Concat(head, table, listings))
}
