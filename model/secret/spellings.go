package secret

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// spellings returns the ways in which a secret may show in output: as it is,
// through up to three layers of quoting, and line by line, since pyinfra puts
// the host's name before each line.
func spellings(secret string) []string {
	all := []string{secret}
	if trimmed := strings.TrimSpace(secret); trimmed != secret && trimmed != "" {
		all = append(all, trimmed)
	}
	if lines := strings.FieldsFunc(secret, func(r rune) bool { return r == '\n' || r == '\r' }); len(lines) > 1 {
		for _, line := range lines {
			if line = strings.TrimSpace(line); len(line) > 1 && strings.ContainsFunc(line, isWordly) {
				all = append(all, line)
			}
		}
	}
	if !strings.ContainsFunc(secret, func(r rune) bool { return r > '~' || !isWordly(r) }) {
		return all
	}
	seen := map[string]bool{secret: true}
	const budget = 4 << 20 // bounds the memory that a huge secret's deeper layers take
	size := 0
	for layer, start := 0, 0; layer < 3 && size < budget; layer++ {
		inner := all[start:]
		start = len(all)
		for _, text := range inner {
			for _, quote := range quotings {
				if quoted := quote(text); !seen[quoted] {
					seen[quoted] = true
					all = append(all, quoted)
					size += len(quoted)
				}
			}
		}
	}
	for _, kept := range keptInURLs {
		encoded := percentEncode(secret, kept)
		for _, spelling := range []string{encoded, strings.ReplaceAll(encoded, "%20", "+")} {
			if !seen[spelling] {
				seen[spelling], all = true, append(all, spelling)
			}
		}
	}
	return all
}

// keptInURLs lists the punctuation that each URL encoder of Python and JavaScript leaves alone.
var keptInURLs = []string{"-_.~", "-_.~/", "-_.*", "-_.~!*'()", "-_.~!*'()#$&+,/:;=?@", "-_.~!*'()$%&+,"}

func percentEncode(text, kept string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b <= '~' && isWordly(rune(b)) || strings.IndexByte(kept, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

func isWordly(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

var quotings = []func(string) string{
	func(s string) string { return strings.ReplaceAll(s, "'", `'"'"'`) },
	func(s string) string { return strings.ReplaceAll(s, "'", `'\''`) },
	backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ') }),
	backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ' || r > '\x7f') }),
	backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ' || r > '~') }),
	backslashed('"', func(r rune) string { return jsonEscape(r, r < ' ' || r == '\u2028' || r == '\u2029') }),
	backslashed('"', pythonEscape),
	backslashed('\'', pythonEscape),
	backslashed(0, pythonEscape), // repr picks the quote that the text does not hold
	backslashed('\'', codePointEscape),
	backslashed(0, codePointEscape),
	backslashed('\'', bytesEscape),
	backslashed(0, bytesEscape),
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
