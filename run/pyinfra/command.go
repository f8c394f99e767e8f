package pyinfra

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
)

// ImageKey is the data key that tells pyinfra which container image to start from.
const ImageKey = "docker_identifier"

// Settings are what a pyinfra command needs besides its step.
type Settings struct {
	Auth      host.Auth
	Verbosity int
	Debug     bool
	// Dir is where inventories are loaded. Config and PythonPath are the project's, for every cube.
	Dir, Config string
	PythonPath  []string
}

// Spelling says how a command's words are written: raw for the worker, quoted
// for a shell, masked for a dry run.
type Spelling struct {
	Word func(string) string
	// Data spells KEY=value, with the value as JSON: pyinfra reads that back exactly.
	Data     func(plan.Variable) string
	Password string
	// Options are further words, already spelled.
	Options []string
}

// Arguments returns the words that follow `pyinfra` in the step's command.
func Arguments(s *plan.Step, settings Settings, spell Spelling) []string {
	words := []string{spell.Word(inventory(s)), "-y"}
	option := func(name, value string) {
		if value != "" {
			words = append(words, name, spell.Word(value))
		}
	}
	if !s.Host.OwnsAuth() {
		auth := settings.Auth
		option("--ssh-user", cmp.Or(s.Host.User, auth.User))
		if port := cmp.Or(s.Host.Port, auth.Port); port != 0 {
			option("--ssh-port", strconv.Itoa(port))
		}
		option("--ssh-key", auth.KeyFile)
		if auth.UsePassword {
			words = append(words, "--password", spell.Password)
		}
	}
	if settings.Verbosity > 0 {
		words = append(words, "-"+strings.Repeat("v", settings.Verbosity))
	}
	if settings.Debug {
		words = append(words, "--debug")
	}
	for _, pattern := range s.Limit {
		if name, excludes := strings.CutPrefix(pattern, "!"); excludes {
			option("--exclude", name)
		} else {
			option("--limit", name)
		}
	}
	option("--config", settings.Config)
	for _, variable := range s.Variables {
		if !variable.Expected() {
			words = append(words, "--data", spell.Data(variable))
		}
	}
	words = append(words, spell.Options...)
	return append(words, "--chdir", spell.Word(s.Cube.Dir), spell.Word(s.Cube.ScriptPath()))
}

func inventory(s *plan.Step) string {
	if s.Host.IsPlainSSH() && inCube(s, s.Host.Name) {
		return asList(s.Host)
	}
	return s.Host.Name
}

// asList names a host twice, so that pyinfra cannot take it for a file or a module of that name.
func asList(target host.Host) string { return target.Name + "," + target.Name }

func inCube(s *plan.Step, name string) bool {
	_, err := os.Stat(filepath.Join(s.Cube.Dir, name))
	return err == nil
}
