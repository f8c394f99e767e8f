package catalog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync"

	"github.com/google/renameio/v2"

	"nopy/internal/cache"
	"nopy/internal/stamp"
)

// index holds the folders of the last search, by path. It only saves time:
// nothing in it is believed until its stamp has been checked.
type index map[string]*folder

// watched is a file or folder with the stamp that it had, and whether it has another now.
type watched struct {
	stamp.File
	changed bool
}

// indexFile is where the index of one list of sources is kept; an empty path keeps none.
type indexFile struct {
	path string
	dirs []string
}

func indexOf(sources []Source, store cache.Dir) indexFile {
	if store == "" {
		return indexFile{}
	}
	dirs := make([]string, len(sources))
	for i, source := range sources {
		dirs[i] = source.Dir
	}
	return indexFile{store.Path("index", dirs...), dirs}
}

// checksum also covers nopy's own binary, as another build may read a manifest differently.
func checksum(body []byte) uint32 {
	binaryPath, _ := os.Executable()
	return crc32.Update(crc32.ChecksumIEEE(fmt.Append(nil, stamp.Of(binaryPath))), crc32.IEEETable, body)
}

// read returns the index with every stamp checked.
func (f indexFile) read() index {
	data, err := os.ReadFile(f.path)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(data[end:]) != checksum(data[:end]) {
		return nil
	}
	in := decoder{data: data[:end]}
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
	if f.path == "" {
		return
	}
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
	body := slices.Concat(head, table, listings)
	_ = renameio.WriteFile(f.path, binary.BigEndian.AppendUint32(body, checksum(body)), 0o600) // without it the next run is only slower
}
