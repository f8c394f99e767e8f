package secret

import (
	"fmt"
	"html"
	"strings"
	"unicode"
	"unicode/utf16"
)

func quotedSpellings(text string) []string {
	all := make([]string, len(quotings))
	for i, quote := range quotings {
		all[i] = quote(text)
	}
	return all
}

var (
	asciiJSON = backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ' || r > '~') })
	// Jinja's tojson also escapes what is special in HTML.
	htmlInJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)
)

var quotings = []func(string) string{
	func(s string) string { return strings.ReplaceAll(s, "'", `'"'"'`) },
	func(s string) string { return strings.ReplaceAll(s, "'", `'\''`) },
	backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ') }),
	backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ' || r > '\x7f') }),
	asciiJSON,
	func(s string) string { return htmlInJSON.Replace(asciiJSON(s)) },
	html.EscapeString, // the same as Jinja's e
	backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ' || r == '\u2028' || r == '\u2029') }),
	backslashed('"', pythonEscape),
	backslashed('\'', pythonEscape),
	backslashed(0, pythonEscape), // repr picks the quote that the text does not hold
	backslashed('\'', codePointEscape),
	backslashed(0, codePointEscape),
	backslashed('\'', bytesEscape),
	backslashed(0, bytesEscape),
	backslashed('\'', bashEscape), // set -x in the C locale
	backslashed('\'', func(r rune) string {
		if unicode.IsGraphic(r) {
			return string(r)
		}
		return bashEscape(r)
	}),
}

// backslashed spells text as the inside of a string literal.
func backslashed(quote rune, other func(rune) string) func(string) string {
	return func(text string) string {
		var out strings.Builder
		for _, r := range text {
			switch i := strings.IndexRune("\\\n\r\t", r); {
			case i >= 0:
				out.WriteString(`\` + `\nrt`[i:i+1])
			case r == quote && r != 0:
				out.WriteString(`\` + string(r))
			case ' ' <= r && r <= '~':
				out.WriteRune(r)
			default:
				out.WriteString(other(r))
			}
		}
		return out.String()
	}
}

func jsonEscape(r rune, escaped bool) string {
	switch {
	case !escaped:
		return string(r)
	case r == '\b':
		return `\b`
	case r == '\f':
		return `\f`
	}
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune{r}) {
		fmt.Fprintf(&out, `\u%04x`, unit)
	}
	return out.String()
}

func pythonEscape(r rune) string {
	if unicode.IsPrint(r) {
		return string(r)
	}
	return codePointEscape(r)
}

func codePointEscape(r rune) string {
	switch {
	case r <= 0xff:
		return fmt.Sprintf(`\x%02x`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04x`, r)
	default:
		return fmt.Sprintf(`\U%08x`, r)
	}
}

func bytesEscape(r rune) string {
	var out strings.Builder
	for _, b := range []byte(string(r)) {
		fmt.Fprintf(&out, `\x%02x`, b)
	}
	return out.String()
}

// bashEscape spells a character as bash does within $'...'.
func bashEscape(r rune) string {
	if i := strings.IndexRune("\a\b\x1b\f\v", r); i >= 0 {
		return `\` + "abEfv"[i:i+1]
	}
	var out strings.Builder
	for _, b := range []byte(string(r)) {
		fmt.Fprintf(&out, `\%03o`, b)
	}
	return out.String()
}

// specialInPatterns lists what gets a backslash from pyinfra's escape_regex_characters, and from Python's re.escape.
var specialInPatterns = []string{`.\+*?[^]$(){}-`, `.\+*?[^]$(){}-|&~# ` + "\t\n\r\v\f"}

// patternSpellings covers a text within a regular expression, and on either side of the sed script that pyinfra makes.
func patternSpellings(text string) (all []string) {
	patterns := []string{text}
	for _, special := range specialInPatterns {
		patterns = append(patterns, withBackslashBefore(special, text))
	}
	for _, pattern := range patterns {
		all = append(all, pattern, withBackslashBefore("/", pattern), withBackslashBefore("/&", pattern))
	}
	return all
}

func withBackslashBefore(special, text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(special, b) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(b)
	}
	return out.String()
}
