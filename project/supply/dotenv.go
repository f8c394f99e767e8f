package supply

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/joho/godotenv"

	"nopy/internal/textfile"
)

// largestEnvFile bounds the search for the end of a value whose quote is never closed.
const largestEnvFile = 256 << 10

// These stand in for characters while godotenv reads. It would take an unknown $NAME for empty text, and lose a backslash or a last quote.
const reference, dollar, quote, backslash = "\uFDD0", "\uFDD1", "\uFDD2", "\uFDD3"

var (
	// disguises go by the quote that a value starts with.
	disguises = map[string]*strings.Replacer{
		"":  strings.NewReplacer(`\$`, dollar, "$", reference),
		"'": strings.NewReplacer(),
		`"`: strings.NewReplacer(`\$`, dollar, "$", reference, `\"`, quote, `\\`, backslash, `\n`, `\n`, `\r`, `\r`, `\t`, "\t", `\`, backslash),
	}
	undisguise = strings.NewReplacer(reference, "$", dollar, "$", quote, `"`, backslash, `\`)
)

// Setting is one assignment of a dotenv file.
type Setting struct {
	Text, Place string
	// Err tells why the value cannot be known, which matters only to a task that names the key.
	Err error
}

// ReadEnvFiles returns each key's settings as they are now, the one in force first. A missing file is skipped.
// The secrets among them are masked from now on.
func (s *Supply) ReadEnvFiles(paths []string, secretKeys map[string]bool) (map[string][]Setting, error) {
	settings := map[string][]Setting{}
	defer func() {
		for key := range secretKeys {
			for _, setting := range settings[key] {
				s.masker.Add(setting.Text)
			}
		}
	}()
	for _, path := range paths {
		text, err := s.readEnvFile(path)
		if err == nil && len(text) > largestEnvFile {
			err = fmt.Errorf("%s: the file is larger than the limit of %d KiB\nkeep bulk data in a file of its own", path, largestEnvFile>>10)
		}
		if err == nil {
			err = s.readSettings(path, string(text), settings)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return settings, nil
}

// readEnvFile remembers what came through a pipe, which can be read only once.
func (s *Supply) readEnvFile(path string) ([]byte, error) {
	if text, wasRead := s.piped[path]; wasRead {
		return text, nil
	}
	text, err := textfile.Read(path)
	if err == nil && !isRegular(path) {
		s.piped[path] = text
	}
	return text, err
}

// readSettings gives godotenv one assignment at a time, so that each has its line. Its errors would quote secrets.
func (s *Supply) readSettings(path, text string, settings map[string][]Setting) error {
	statement, first := "", 1
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		statement += line + "\n"
		if statement != line+"\n" && !strings.ContainsAny(line, `"'`) {
			continue
		}
		opening := openingQuote(statement)
		text := disguises[opening].Replace(statement)
		if opening == "" { // godotenv would cut at the last #, and at none that is all of the value
			text = comment().ReplaceAllString(text, "")
		}
		values, err := godotenv.Unmarshal(text)
		if _, nameless := values[""]; err != nil || nameless {
			continue
		}
		for key, value := range values {
			setting := Setting{Place: fmt.Sprintf("%s:%d", path, first)}
			s.expand(&setting, value, settings)
			settings[key] = append([]Setting{setting}, settings[key]...)
		}
		statement, first = "", i+2
	}
	if statement != "" {
		return fmt.Errorf("%s:%d: the line is no assignment, or a quote is never closed\nwrite KEY=value or KEY='value', with letters, digits and _ in the key", path, first)
	}
	return nil
}

var comment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[ \t]+#.*`) })

func openingQuote(statement string) string {
	value := strings.TrimLeft(statement[strings.IndexAny(statement, "=:")+1:], " \t")
	if value[0] == '"' || value[0] == '\'' {
		return value[:1]
	}
	return ""
}

var references = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(reference + `(\{[^}]*\}|[A-Za-z_]\w*)`) })

// expand puts earlier settings, and else the environment's variables, in the place of $NAME, ${NAME} and ${NAME:-fallback}.
func (s *Supply) expand(setting *Setting, disguised string, earlier map[string][]Setting) {
	setting.Text = undisguise.Replace(references().ReplaceAllStringFunc(disguised, func(spelled string) string {
		name, fallback, hasFallback := strings.Cut(strings.Trim(spelled, reference+"{}"), ":-")
		value, isSet := s.lookUp(name, earlier)
		if hasFallback && !strings.Contains(fallback, reference) {
			return cmp.Or(value, fallback)
		}
		if !isSet || hasFallback {
			setting.Err = fmt.Errorf("%s: a dollar sign starts a name that neither an earlier line nor the environment sets\nput the value in single quotes to keep it as it is", setting.Place)
		}
		return value
	}))
}

func (s *Supply) lookUp(name string, earlier map[string][]Setting) (value string, isSet bool) {
	if known := earlier[name]; known != nil && known[0].Err == nil {
		return known[0].Text, true
	}
	return s.Inherited(name)
}
