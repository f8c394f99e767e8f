package supply

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"nopy/internal/textfile"
)

// largestEnvFile keeps a file quick to read, which happens before each task that could take a value from it.
const largestEnvFile = 256 << 10

// Setting is what a dotenv file gives to a key.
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

// readSettings puts the settings of a file before those of the earlier ones.
func (s *Supply) readSettings(path, text string, settings map[string][]Setting) error {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	earlierFiles := func(name string) (string, bool) {
		earlier := settings[name]
		if earlier == nil {
			return "", false
		}
		if earlier[0].Err != nil {
			return unsetMark, true
		}
		return earlier[0].Text, true
	}
	values, err := parseDotenv(text, s.Inherited, earlierFiles)
	if mended := withoutCommentsAsValues(text, values); mended != text {
		values, err = parseDotenv(mended, s.Inherited, earlierFiles)
	}
	if err != nil {
		return explainDotenv(path, err)
	}
	lines := linesByKey(text)
	for key, value := range values {
		setting := Setting{Text: strings.ReplaceAll(value, unsetMark, ""), Place: path}
		if len(lines[key]) == 1 {
			setting.Place = fmt.Sprintf("%s:%d", path, lines[key][0])
		}
		if setting.Text != value {
			setting.Err = fmt.Errorf("%s: a dollar sign in %s starts a name that neither an earlier line nor the environment sets\n"+
				"put the value in single quotes to keep it as it is", setting.Place, key)
		}
		settings[key] = append([]Setting{setting}, settings[key]...)
	}
	return nil
}

// withoutCommentsAsValues takes the comment off each `KEY= # note`, which Compose's reader has given as the key's value.
func withoutCommentsAsValues(text string, values map[string]string) string {
	for key, value := range values {
		if strings.HasPrefix(value, "#") {
			text = regexp.MustCompile(`(?m)^([ \t]*(export[ \t]+)?`+regexp.QuoteMeta(key)+`[ \t]*[=:])[ \t]+#.*`).ReplaceAllString(text, "$1")
		}
	}
	return text
}

// linesByKey lists the lines that start with each key. It serves messages only.
func linesByKey(text string) map[string][]int {
	lines := map[string][]int{}
	for i, line := range strings.Split(text, "\n") {
		if end := strings.IndexAny(line, "=:"); end >= 0 {
			line = line[:end]
		}
		key := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line), "export "))
		lines[key] = append(lines[key], i+1)
	}
	return lines
}
