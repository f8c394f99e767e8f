package secret

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

func urlSpellings(text string) (all []string) {
	for _, kept := range keptInURLs {
		encoded := percentEncode(text, kept)
		all = append(all, encoded, strings.ReplaceAll(encoded, "%20", "+"))
	}
	return all
}

// keptInURLs lists the punctuation that each URL encoder of Python and JavaScript leaves alone.
var keptInURLs = []string{"-_.~", "-_.~/", "-_.*", "-_.~!*'()", "-_.~!*'()#$&+,/:;=?@", "-_.~!*'()$%&+,"}

func percentEncode(text, kept string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b <= '~' && isAlphanumeric(rune(b)) || strings.IndexByte(kept, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

// base64Spellings covers a text that is encoded alone, and as part of a longer one such as "user:TEXT".
func base64Spellings(text string) []string {
	const shortest = 4 // a shorter piece would be found in any output
	var all []string
	for before := range 3 {
		encoded := base64.StdEncoding.EncodeToString(append(make([]byte, before), text...))
		// A character holds six bits. One that shares them with a neighbouring byte cannot be known.
		first := (8*before + 5) / 6
		last := 8 * (before + len(text)) / 6
		all = append(all, encoded[first:last], encoded[first:], strings.TrimRight(encoded[first:], "="))
		if before == 0 {
			all = slices.Concat(all, wrapped(encoded, 64), wrapped(encoded, 76))
		}
	}
	for _, standard := range all {
		all = append(all, urlSafeBase64.Replace(standard))
	}
	return slices.DeleteFunc(all, func(spelling string) bool { return len(spelling) < shortest })
}

var urlSafeBase64 = strings.NewReplacer("+", "-", "/", "_")

// wrapped returns the lines that openssl and base64(1) make, unless there are too many to search for.
func wrapped(encoded string, width int) (lines []string) {
	const longest = 16 << 10
	for ; encoded != "" && len(encoded) <= longest; encoded = encoded[min(width, len(encoded)):] {
		lines = append(lines, encoded[:min(width, len(encoded))])
	}
	return lines
}
