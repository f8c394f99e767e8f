package report

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nopy/internal/display"
)

// quote returns text as one word of a POSIX shell. A character that a terminal
// would act on is left for printf to make; only a line break stands as itself.
func quote(text string) string {
	if display.Line(text) == text {
		return shellescape.Quote(text)
	}
	var word strings.Builder
	for _, r := range text {
		if r == '\n' || display.Line(string(r)) == string(r) {
			word.WriteString(strings.ReplaceAll(string(r), "'", `'"'"'`))
			continue
		}
		word.WriteString(`'"$(printf '`)
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&word, `\%03o`, b)
		}
		word.WriteString(`')"'`)
	}
	return "'" + word.String() + "'"
}

// CommandLine returns words as a line for a shell.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}
