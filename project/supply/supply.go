// Package supply reads secrets from where the user keeps them: the environment, files and commands.
package supply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"nopy/internal/textfile"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/config"
)

// Supply reads secrets from the environment and from the config's secretSources.
type Supply struct {
	masker  *secret.Masker
	sources map[string]config.SecretSource
	env     map[string]string
	// Environ is the environment less every secret: the one that children get.
	Environ []string
	read    map[string]reading
}

type reading struct {
	value vars.Value
	err   error
}

// New takes the secrets out of environ and has them masked from now on.
func New(environ []string, sources map[string]config.SecretSource, masker *secret.Masker) *Supply {
	supply := &Supply{masker: masker, sources: sources, env: map[string]string{}, Environ: []string{}, read: map[string]reading{}}
	private := []string{secret.SSHPasswordVariable, secret.SudoPasswordVariable, secret.PassphraseVariable}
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

// FromEnvironment returns what NOPY_SECRET_<KEY> holds, and whether it is set.
func (s *Supply) FromEnvironment(key string) (string, bool) {
	value, set := s.env[secret.Variable(key)]
	return value, set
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
		s.read[key] = reading{vars.Text(text), err}
	}
	return s.read[key].value, s.read[key].err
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

func (s *Supply) fetch(ctx context.Context, source config.SecretSource) (string, error) {
	var content []byte
	var err error
	switch {
	case source.Env != "":
		if value, set := s.env[source.Env]; set {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", source.Env)
	case source.File != "":
		content, err = textfile.Read(source.File)
	default:
		content, err = s.run(ctx, source)
	}
	// The line break that editors and commands put at the end is not part of the secret.
	return strings.TrimSuffix(strings.TrimSuffix(string(content), "\n"), "\r"), err
}

func (s *Supply) run(ctx context.Context, source config.SecretSource) ([]byte, error) {
	command := exec.CommandContext(ctx, source.Command[0], source.Command[1:]...)
	var output, complaints cappedBuffer
	command.Dir, command.Env, command.Stdout, command.Stderr = source.Dir, s.Environ, &output, &complaints
	command.WaitDelay = time.Second // an agent that it starts may keep the pipes open
	err := command.Run()
	if output.full {
		return nil, fmt.Errorf("%s prints more than the limit of %d MiB", source.Command[0], vars.MaxSize>>20)
	}
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return output.data, nil
	}
	return output.data, fmt.Errorf("%s failed: %w", source.Command[0], errors.Join(err, textError(complaints.data)))
}

func textError(text []byte) error {
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return nil
	}
	return errors.New(string(text[:min(len(text), 2000)]))
}

type cappedBuffer struct {
	data []byte
	full bool
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if b.full = len(b.data)+len(data) > vars.MaxSize; b.full {
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
