package display_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"nopy/internal/display"
)

// What is shown holds nothing that a terminal acts on, and reads back as the text.
func FuzzLineAndBlock(f *testing.F) {
	for _, seed := range []string{"", "plain é 日本", "a\nb\tc", "a\r\nb\r", "\x1b[2J\a\x7f", "\u009b\u2028\u202e", "\xff\xc2", "\ufffd", `\n"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line, block := display.Line(text), display.Block(text)
		for _, shown := range []string{line, strings.NewReplacer("\n", " ", "\t", " ").Replace(block)} {
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool {
				return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
			}) {
				t.Fatalf("%q is shown as %q", text, shown)
			}
		}
		if strings.Count(block, "\n") != strings.Count(text, "\n") || display.Line(line) != line {
			t.Fatalf("%q is shown as %q and %q", text, line, block)
		}
		literal := display.Line(strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text))
		if back, err := strconv.Unquote(`"` + literal + `"`); err != nil || back != text {
			t.Fatalf("%q reads back as %q, %v", text, back, err)
		}
	})
}
