// Package textfile reads the files that people edit, however their editor saved them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize bounds a config file, a manifest, a session and the history.
const MaxSize = 64 << 20

// Read returns a file's text as UTF-8. A byte-order mark selects UTF-8 or
// UTF-16; any other encoding is refused, since a guess could deploy a wrong value.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxSize {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB\nkeep bulk data in a file that the deploy script uploads", path, MaxSize>>20)
	}
	return Decode(path, raw)
}

// Decode is Read for what has been read already.
func Decode(path string, raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), bytes.TrimPrefix(raw, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return text, nil
	}
	bad := bytes.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 })
	return nil, fmt.Errorf("%s:%d: the file is not UTF-8 text\nsave it with the UTF-8 encoding", path, Line(text, bad))
}

// Line returns the number of the line that holds the byte at offset.
func Line(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
