package report

import (
	"strings"
	"testing"

	"nopy/internal/display"
)

// A step's output shows as the whole text would, wherever its writes are cut.
func FuzzEscapingWriter(f *testing.F) {
	for _, seed := range []string{"", "é日😀\n", "a\r\nb\r\r\n", "\x1b[2J\u202e\u009b", "\xf0\x9f\xe6", "\xe6\r"} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var got strings.Builder
		writer := &escapingWriter{out: &got, unindented: true}
		for rest := []byte(text); len(rest) > 0; {
			n, _ := writer.Write(rest[:min(1+int(size), len(rest))])
			rest = rest[n:]
		}
		writer.Close()
		if text != "" {
			text = strings.TrimSuffix(text, "\n") + "\n"
		}
		if want := display.Block(text); got.String() != want {
			t.Fatalf("got %q, want %q", &got, want)
		}
	})
}
