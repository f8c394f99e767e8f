package supply

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"nopy/internal/textfile"
)

// largestEnvFile bounds the search for the end of a value whose quote is never closed.
const largestEnvFile = 256 << 10

// dollar stands in for a dollar sign while godotenv reads, which would take an unknown $NAME for empty text.
const dollar = "\uFDD0"

// Setting is one assignment of a dotenv file.
type Setting struct {
	Text, Place string
	// Err tells why the value cannot be known, which matters only to a task that names the key.
	Err error
}

// ReadEnvFiles returns each key's settings, the one in force first. A missing file is skipped.
func (s *Supply) ReadEnvFiles(paths []string) (map[string][]Setting, error) {
	settings := map[string][]Setting{}
	for _, path := range paths {
		text, err := textfile.Read(path)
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

// readSettings gives godotenv one assignment at a time, so that each has its line. Its errors would quote secrets.
func (s *Supply) readSettings(path, text string, settings map[string][]Setting) error {
	unescaped := regexp.MustCompile(`(^|[^\\])\$`)
	statement, first := "", 1
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		statement += line + "\n"
		if statement != line+"\n" && !strings.ContainsAny(line, `"'`) {
			continue
		}
		expanded, err := godotenv.Unmarshal(statement)
		if _, nameless := expanded[""]; err != nil || nameless {
			continue
		}
		spelled, _ := godotenv.Unmarshal(unescaped.ReplaceAllString(statement, "$1"+dollar)) // it parses as the other did
		for key, value := range expanded {
			setting := Setting{Text: value, Place: fmt.Sprintf("%s:%d", path, first)}
			if strings.ReplaceAll(spelled[key], dollar, "$") != value {
				s.expand(&setting, spelled[key], settings)
			}
			settings[key] = append([]Setting{setting}, settings[key]...)
		}
		statement, first = "", i+2
	}
	if statement != "" {
		return fmt.Errorf("%s:%d: the line is no assignment, or a quote is never closed\nwrite KEY=value or KEY='value'", path, first)
	}
	return nil
}

// expand puts earlier settings, and else the environment's variables, in the place of $NAME and ${NAME}.
func (s *Supply) expand(setting *Setting, spelled string, earlier map[string][]Setting) {
	setting.Text = regexp.MustCompile(dollar+`(\{[^}]*\}|\w*)`).ReplaceAllStringFunc(spelled, func(reference string) string {
		name := strings.Trim(reference, dollar+"{}")
		if known := earlier[name]; known != nil && known[0].Err == nil {
			return known[0].Text
		}
		for _, entry := range s.Environ {
			if value, found := strings.CutPrefix(entry, name+"="); found {
				return value
			}
		}
		setting.Err = fmt.Errorf("%s: a dollar sign starts a name that neither an earlier line nor the environment sets\nput the value in single quotes to keep it as it is", setting.Place)
		return ""
	})
}
