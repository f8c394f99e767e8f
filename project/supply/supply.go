// Package supply reads secrets from where the user keeps them: the environment, files and commands.
package supply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"nopy/internal/textfile"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/config"
)

// Supply reads secrets from the environment and from the config's secretSources.
type Supply struct {
	masker  *secret.Masker
	say     func(message string)
	sources map[string]config.Source
	env     map[string]string
	// Environ is the environment less every secret: the one that children get.
	Environ []string
	read    map[string]reading
	piped   map[string][]byte
	// Documents may be shared with other supplies.
	Documents Documents
	// declared holds the keys that the source "*" may supply, and shared what it has for any key.
	declared map[string]bool
	shared   *sharedSecrets
}

type reading struct {
	value vars.Value
	err   error
}

// New takes the secrets out of environ and has them masked from now on.
func New(environ []string, sources map[string]config.Source, masker *secret.Masker) *Supply {
	supply := &Supply{masker: masker, say: func(string) {}, sources: sources, env: map[string]string{}, Environ: []string{}, read: map[string]reading{}, piped: map[string][]byte{}, Documents: Documents{}}
	private := slices.Clone(secret.LoginVariables)
	for _, source := range sources {
		private = append(private, source.Env)
	}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, secret.VariablePrefix) || slices.Contains(private, name) {
			supply.env[name] = value
			masker.Add(value)
		} else {
			supply.Environ = append(supply.Environ, entry)
		}
	}
	return supply
}

// Saying has say show what a source command writes to its standard error, and doubts about a file.
func (s *Supply) Saying(say func(message string)) *Supply {
	s.say = say
	return s
}

// FromEnvironment returns what NOPY_SECRET_<KEY> holds, and whether it is set.
func (s *Supply) FromEnvironment(key string) (string, bool) {
	value, set := s.env[secret.Variable(key)]
	return value, set
}

// HasVariables reports whether the environment holds any secret.
func (s *Supply) HasVariables() bool { return len(s.env) > 0 }

// Inherited returns a variable of the environment that children get.
func (s *Supply) Inherited(name string) (value string, isSet bool) {
	for _, entry := range s.Environ {
		if strings.HasPrefix(entry, name) && strings.HasPrefix(entry[len(name):], "=") {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// FromSource reads the key's source, once.
func (s *Supply) FromSource(ctx context.Context, key string) (vars.Value, error) {
	if _, done := s.read[key]; !done {
		source := s.sources[key]
		text, err := s.fetch(ctx, source)
		if err == nil {
			err = CheckText(text)
		}
		if err != nil {
			err = fmt.Errorf("%s: cannot read the secret %s: %w\nmend its source, or set %s", source.Place, key, err, secret.Variable(key))
		}
		s.masker.Add(text)
		if source.File != "" && endsInSpace(text) {
			s.say(fmt.Sprintf("%s: the line ends in a space, which nopy takes as part of the secret %s\nif it is not, remove it from the file", source.File, key))
		}
		s.read[key] = reading{vars.Text(text), err}
	}
	return s.read[key].value, s.read[key].err
}

// HideFiles has the secrets in files masked, as a host may print one that no step of this run needs.
// A pipe can be read only once, and a command may ask a person, so those wait until they are needed.
func (s *Supply) HideFiles(envFiles []string, secretKeys map[string]bool) {
	s.declared = secretKeys
	for key, source := range s.sources {
		if key == config.AnySecret && (source.Env != "" || isRegular(source.File)) {
			s.readShared(context.Background()) // a step that needs it reports the error
		} else if isRegular(source.File) {
			content, _ := textfile.Read(source.File) // a step that needs it reports the error
			s.masker.Add(fileSecret(content))
		}
	}
	_, _ = s.ReadEnvFiles(slices.DeleteFunc(slices.Clone(envFiles), func(path string) bool { return !isRegular(path) }), secretKeys) // likewise
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// CheckText refuses what cannot be a real secret. An empty one is how a CI
// system or a password store says that it has none.
func CheckText(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty")
	case !utf8.ValidString(text):
		return errors.New("it is not UTF-8 text")
	}
	return nil
}

func (s *Supply) fetch(ctx context.Context, source config.Source) (string, error) {
	switch {
	case source.Env != "":
		return s.privateVariable(source.Env)
	case source.File != "":
		content, err := textfile.Read(source.File)
		return fileSecret(content), err
	default:
		printed, err := s.run(ctx, source, func(printed string) { s.masker.Add(withoutLineBreak(printed)) })
		return withoutLineBreak(printed), err
	}
}

func (s *Supply) privateVariable(name string) (string, error) {
	if value, isSet := s.env[name]; isSet {
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set", name)
}

// fileSecret returns the line of a file that has only blank ones after it, and any other file less its last line break.
func fileSecret(content []byte) string {
	first, rest, _ := strings.Cut(string(content), "\n")
	if strings.TrimSpace(rest) == "" {
		return strings.TrimSuffix(first, "\r")
	}
	return withoutLineBreak(string(content))
}

// endsInSpace is true of one line whose last character an editor does not show.
func endsInSpace(text string) bool {
	return !strings.Contains(text, "\n") && strings.TrimRightFunc(text, unicode.IsSpace) != text
}

// withoutLineBreak drops the one that editors and commands put at the end, which is not part of the secret.
func withoutLineBreak(text string) string {
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
}
