package catalog

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"os"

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
	return indexFile{store.Path("index", fmt.Sprint(sources))}
}

// checksum also covers nopy's own binary, as another build may read a manifest differently.
func checksum(body []byte) []byte {
	binaryPath, _ := os.Executable()
	build := crc32.ChecksumIEEE(fmt.Append(nil, stamp.Of(binaryPath)))
	return binary.BigEndian.AppendUint32(nil, crc32.Update(build, crc32.IEEETable, body))
}

func (f indexFile) read() index {
	data, err := os.ReadFile(f.path)
	if err != nil || len(data) < crc32.Size || !bytes.Equal(data[:crc32.Size], checksum(data[crc32.Size:])) {
		return nil
	}
	var folders []folder
	if gob.NewDecoder(bytes.NewReader(data[crc32.Size:])).Decode(&folders) != nil {
		return nil
	}
	known := make(index, len(folders))
	for i := range folders {
		known[folders[i].Path] = &folders[i]
	}
	return known
}

func (f indexFile) write(visits []visit) {
	folders := make([]folder, len(visits))
	for i, visited := range visits {
		folders[i] = *visited.folder
	}
	var body bytes.Buffer
	if f.path != "" && gob.NewEncoder(&body).Encode(folders) == nil {
		_ = renameio.WriteFile(f.path, append(checksum(body.Bytes()), body.Bytes()...), 0o600) // without it the next run is only slower
	}
}
