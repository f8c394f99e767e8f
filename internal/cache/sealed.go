package cache

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/google/renameio/v2"

	"nopy/internal/stamp"
)

// File is a cache file that is read back only whole, and only by the build of nopy that wrote it.
type File struct{ path string }

// File returns the file for one kind of thing that depends on the given facts.
func (d Dir) File(kind string, facts ...string) File {
	if d == "" {
		return File{}
	}
	return File{d.Path(kind, facts...)}
}

func checksum(body []byte) uint32 {
	binaryPath, _ := os.Executable()
	return crc32.Update(crc32.ChecksumIEEE(fmt.Append(nil, stamp.Of(binaryPath))), crc32.IEEETable, body)
}

// Read returns what was written, or nil.
func (f File) Read() []byte {
	data, err := os.ReadFile(f.path)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || binary.BigEndian.Uint32(data[end:]) != checksum(data[:end]) {
		return nil
	}
	return data[:end]
}

// Write returns no error: without the file, the next run is only slower.
func (f File) Write(body []byte) {
	if f.path != "" {
		_ = renameio.WriteFile(f.path, binary.BigEndian.AppendUint32(body, checksum(body)), 0o600)
	}
}
