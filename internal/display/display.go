// Package display makes other people's text safe to show: control characters
// are spelled out, so that no id, host or value can steer the terminal.
package display

import (
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s as one line of visible text.
func Line(s string) string { return escape(s, false) }

// Block is Line for text whose line breaks and tabs are meant.
func Block(s string) string { return escape(s, true) }

// Path returns a path as seen from a folder if it lies below that, and else as it is.
func Path(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func escape(s string, keepLayout bool) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c <= '~' || keepLayout && (c == '\n' || c == '\t') {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(s[copied:i])
			if !keepLayout || !strings.HasPrefix(s[i:], "\r\n") {
				out.WriteString(strings.Trim(strconv.QuoteToASCII(s[i:i+size]), `"`))
			}
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}
