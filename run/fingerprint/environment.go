package fingerprint

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"nopy/internal/environ"
	"nopy/model/plan"
)

//go:embed session_variables.txt
var sessionList string

var sessionVariables = sync.OnceValue(func() (names []string) {
	for line := range strings.Lines(sessionList) {
		if !strings.HasPrefix(line, "#") {
			names = append(names, strings.Fields(line)...)
		}
	}
	return names
})

func isSessionVariable(name string) bool {
	return slices.ContainsFunc(sessionVariables(), func(listed string) bool {
		start, isOpen := strings.CutSuffix(listed, "*")
		return name == listed || isOpen && strings.HasPrefix(name, start)
	})
}

// Environment stands for the variables that count for a task, sorted by name. It is no part of a Fingerprint, so no resume looks at it.
type Environment []Setting

// Setting is one variable, with a keyed digest of its value. The one without a name stands for the key.
type Setting struct{ Name, Digest string }

// Variables are what a task's script gets besides its values.
type Variables struct {
	// Inherited has NAME=value entries, and is the same for all tasks of a Hasher. A task under sudo gets none of them.
	Inherited []string
	// OfRun are those by which a step knows its run.
	OfRun map[string]string
}

// OfEnvironment covers a task's variables, less those that its values hide and the session variables that its script does not mention.
func (h *Hasher) OfEnvironment(step *plan.Step, variables Variables) Environment {
	h.inheritOnce.Do(func() { h.inherited = h.settingsOf(variables.Inherited) })
	inherited := h.inherited
	if step.Cube.Task.Sudo {
		inherited = inherited[:1]
	}
	isOutsideName := func(char rune) bool { return char != '_' && !unicode.IsLetter(char) && !unicode.IsDigit(char) }
	mentioned := strings.FieldsFunc(fmt.Sprint(*step.Cube.Task), isOutsideName) // every field that holds a script
	own := map[string]string{"PWD": step.Cube.TaskDir()}                        // the shell sets it anew
	maps.Copy(own, variables.OfRun)
	values := step.Environment()
	environment := make(Environment, 0, len(inherited))
	for _, setting := range inherited {
		_, isOwn := own[setting.Name]
		_, isValue := values[setting.Name]
		if !isOwn && !isValue && (!setting.isOfSession || slices.Contains(mentioned, setting.Name)) {
			environment = append(environment, setting.Setting)
		}
	}
	for name, value := range own {
		if slices.Contains(mentioned, name) {
			at, _ := slices.BinarySearchFunc(environment, name, func(setting Setting, name string) int { return strings.Compare(setting.Name, name) })
			environment = slices.Insert(environment, at, h.settingOf(name, value))
		}
	}
	return environment
}

type inheritedSetting struct {
	Setting
	isOfSession bool
}

func (h *Hasher) settingOf(name, value string) Setting {
	return Setting{name, h.Keyed(name + "=" + value)}
}

// settingsOf returns the entries sorted by name, so the nameless one for the key comes first.
func (h *Hasher) settingsOf(entries []string) (settings []inheritedSetting) {
	values := environ.Map(append([]string{"="}, entries...))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, inheritedSetting{h.settingOf(name, values[name]), isSessionVariable(name)})
	}
	return settings
}

// Difference says how the environment differs from an earlier one, or is "" if it does not.
func (e Environment) Difference(earlier Environment) string {
	for i := range max(len(e), len(earlier)) {
		switch {
		case i == len(earlier) || i < len(e) && e[i].Name < earlier[i].Name:
			return "$" + e[i].Name + " is new"
		case i == len(e) || e[i].Name != earlier[i].Name:
			return "$" + earlier[i].Name + " is gone"
		case e[i] == earlier[i]:
		case e[i].Name == "":
			return "its last run was noted with another digest.key"
		default:
			return "$" + e[i].Name + " has changed"
		}
	}
	return ""
}
