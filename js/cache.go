package js

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"nopy/internal/stamp"
)

// bundleFormat must change whenever bundleZod would make something else of the same files.
const bundleFormat = "3"

// cachedBundle returns what bundleZod makes of id, from the cache while its inputs
// are unchanged. A cache file is a checksum, a line of inputs and the code.
func (e *Engine) cachedBundle(id string) (string, error) {
	name := sha256.Sum256([]byte(bundleFormat + id))
	path := filepath.Join(e.options.CacheDir, fmt.Sprintf("zod-%x", name[:12]))
	if e.options.CacheDir != "" {
		if code, ok := readBundle(path); ok {
			return code, nil
		}
	}
	started := time.Now()
	code, inputs, err := bundleZod(id)
	fresh := slices.ContainsFunc(inputs, func(file stamp.File) bool { return !file.Stamp.Settled(started) })
	if err == nil && !fresh && e.options.CacheDir != "" {
		_ = writeBundle(path, code, inputs) // without the cache, the next run is only slower
	}
	return code, err
}

func readBundle(path string) (code string, ok bool) {
	content, err := os.ReadFile(path)
	if err != nil || len(content) < crc32.Size || binary.BigEndian.Uint32(content) != crc32.ChecksumIEEE(content[crc32.Size:]) {
		return "", false
	}
	header, body, _ := bytes.Cut(content[crc32.Size:], []byte("\n"))
	var inputs []stamp.File
	if json.Unmarshal(header, &inputs) != nil || slices.ContainsFunc(inputs, func(file stamp.File) bool { return !file.Current() }) {
		return "", false
	}
	return string(body), true
}

func writeBundle(path, code string, inputs []stamp.File) error {
	header, err := json.Marshal(inputs)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	body := slices.Concat(header, []byte("\n"), []byte(code))
	return renameio.WriteFile(path, append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)), body...), 0o600)
}
