package catalog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"

	"github.com/google/renameio/v2"

	"nopy/internal/cache"
	"nopy/internal/stamp"
)

// index holds the folders of the last search, by path. It only saves time:
// nothing in it is believed until its stamp has been checked.
type index map[string]*folder

// indexFile is where the index of one list of sources is kept; an empty path keeps none.
type indexFile struct{ path string }

func indexOf(sources []Source, store cache.Dir) indexFile {
	if store == "" {
		return indexFile{}
	}
	dirs := make([]string, len(sources))
	for i, source := range sources {
		dirs[i] = source.Dir
	}
	return indexFile{store.Path("index", dirs...)}
}

// checksum also covers nopy's own binary, as another build may read a manifest differently.
func checksum(body []byte) uint32 {
	binaryPath, _ := os.Executable()
	return crc32.Update(crc32.ChecksumIEEE(fmt.Append(nil, stamp.Of(binaryPath))), crc32.IEEETable, body)
}

// read returns the index, less the facts of each cube whose inputs have changed.
func (f indexFile) read() index {
	data, err := os.ReadFile(f.path)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(data[end:]) != checksum(data[:end]) {
		return nil
	}
	in := decoder{data[:end]}
	// Many cubes share an input, such as a helper module, so each is listed and checked once.
	inputs := make([]stamp.File, in.count())
	for i := range inputs {
		inputs[i] = stamp.File{Path: in.text(), Stamp: in.stamp()}
	}
	changed := make([]bool, len(inputs))
	inParallel(len(inputs), func(i int) { changed[i] = !inputs[i].Current() })

	folders := make([]folder, in.count())
	known := make(index, len(folders))
	for i := range folders {
		listing := &folders[i]
		*listing = folder{Path: in.text(), Stamp: in.stamp(), Subfolders: in.texts(), Cubes: make([]pair, in.count())}
		for j := range listing.Cubes {
			cube := &listing.Cubes[j]
			cube.Manifest, cube.Script = in.text(), in.text()
			cube.Facts.ID, cube.Facts.Name, cube.Facts.Secrets, cube.Facts.Keys = in.text(), in.text(), in.texts(), in.texts()
			cube.Inputs = make([]*stamp.File, in.count())
			stale := false
			for k := range cube.Inputs {
				position := in.count()
				cube.Inputs[k], stale = &inputs[position], stale || changed[position]
			}
			if stale {
				cube.Inputs = nil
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
	listings.count(len(visits))
	for _, visited := range visits {
		listings.text(visited.Path)
		listings.stamp(visited.Stamp)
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
				if _, listed := positions[*input]; !listed {
					positions[*input] = len(positions)
					table.text(input.Path)
					table.stamp(input.Stamp)
				}
				listings.count(positions[*input])
			}
		}
	}
	var head encoder
	head.count(len(positions))
	body := slices.Concat(head, table, listings)
	_ = renameio.WriteFile(f.path, binary.BigEndian.AppendUint32(body, checksum(body)), 0o600) // without it the next run is only slower
}
