package cache

import (
	"fmt"
	"os"
	"sync"

	"nopy/internal/codec"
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

var thisBuild = sync.OnceValue(func() string {
	binaryPath, _ := os.Executable()
	return fmt.Sprint(stamp.Of(binaryPath))
})

// Read returns what was written, or nil.
func (f File) Read() []byte {
	data, _ := os.ReadFile(f.path) // what cannot be read has no seal
	return codec.Unseal(thisBuild(), data)
}

// Write returns no error: without the file, the next run is only slower. The seal makes one that is half written count as none.
func (f File) Write(body []byte) {
	if f.path != "" {
		_ = os.WriteFile(f.path, codec.Seal(thisBuild(), body), 0o600)
	}
}
