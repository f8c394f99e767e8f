package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"nopy/model/vars"
)

// LongestArgument is what Linux lets one argument of a program hold, or one environment variable.
const LongestArgument = 128<<10 - 1

var shellName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })

// IsShellName reports whether a shell can have a variable of that name.
func IsShellName(name string) bool { return shellName().MatchString(name) }

// Exported returns the variables that a shell command of the step gets. A task gets a secret or a login's setting only if its schema names it.
func (s *Step) Exported() []Variable {
	return slices.DeleteFunc(slices.Clone(s.Variables), func(variable Variable) bool {
		private := s.Cube.Task != nil && (variable.Secret || strings.HasPrefix(variable.Key, "ssh_"))
		return !IsShellName(variable.Key) || variable.Value == vars.Unknown || private && variable.Input != "" && !slices.Contains(s.Cube.Keys, variable.Key)
	})
}

// Text returns the value as an environment variable holds it: text as it is, no value as empty, and anything else as JSON.
func (v Variable) Text() string {
	if v.Value == vars.Null {
		return v.Inherited
	}
	return v.Value.Plain()
}

// Environment returns the exported variables by name, with a task's fixed ones.
func (s *Step) Environment() map[string]string {
	env := map[string]string{}
	for _, variable := range s.Exported() {
		env[variable.Key] = variable.Text()
	}
	if s.Cube.Task != nil {
		maps.Copy(env, s.Cube.Task.Env)
	}
	return env
}
