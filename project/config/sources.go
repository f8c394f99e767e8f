package config

import (
	"path/filepath"
	"slices"
	"strings"

	"nopy/internal/jsonfile"
)

// AnySecret is the key of the source whose JSON object serves each secret that has no source of its own.
const AnySecret = "*"

// Source is a variable, a file or a command from which nopy reads.
type Source struct {
	Env, File  string
	Command    []string
	Dir, Place string
}

func sourceOf(node *jsonfile.Node) Source {
	return Source{
		Env: node.Get("env").Text(), File: node.Get("file").Text(), Command: node.Get("command").Texts(),
		Dir: filepath.Dir(node.File), Place: node.Place(),
	}
}

// count returns how many of Env, File and Command are set.
func (s Source) count() int {
	return len(slices.DeleteFunc([]string{s.Env, s.File, strings.Join(s.Command, "")}, func(text string) bool { return text == "" }))
}

// Name says what the source is, for a message.
func (s Source) Name() string {
	switch {
	case s.Env != "":
		return "the variable " + s.Env
	case s.File != "":
		return s.File
	default:
		return "the output of " + s.Command[0]
	}
}

func (c *Config) readSecretSource(node *jsonfile.Node) error {
	source := sourceOf(node)
	if len(node.Items()) != 1 || source.count() != 1 {
		return node.Errorf("must name one source\ngive exactly one of env, file and command")
	}
	c.SecretSources[node.Key] = source
	if node.Key != AnySecret {
		c.Secrets = append(c.Secrets, node.Key)
	}
	return nil
}

// SharedSource returns the source "*", if it is the one to ask for a secret.
func (c *Config) SharedSource(key string) (source Source, serves bool) {
	source, exists := c.SecretSources[AnySecret]
	_, hasOwn := c.SecretSources[key]
	return source, exists && !hasOwn && !c.setByProfile[key]
}
