package cli

import (
	"cmp"
	"io"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"nopy/internal/display"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/resolve"
)

// completeWord starts the command line with which the shells ask for candidates.
const completeWord = "__complete"

// complete prints the candidates for the last word. No candidate means "complete a file name".
func (a *app) complete(model *kong.Application, words []string) {
	a.console.Out = io.Discard
	if len(words) == 0 {
		words = []string{""}
	}
	line := readLine(model, words[:len(words)-1])
	current := words[len(words)-1]
	if a.enter(expandPath(typedValue(line, "directory", "--directory=", "-C"))) != nil {
		return
	}
	a.place.Profile = cmp.Or(typedValue(line, "profile", "--profile="), os.Getenv("NOPY_PROFILE"))
	settled := ""
	if name, _, assigns := strings.Cut(current, "="); assigns && strings.HasPrefix(name, "--") {
		line.awaited = awaitedBy(line.command, name)
		settled = name + "="
	}
	if comma := strings.LastIndex(current, ","); comma >= 0 && line.awaited != nil {
		settled = current[:comma+1]
	}
	for _, candidate := range a.candidates(model, line, current) {
		// A control character cannot be typed, and would split or forge a candidate.
		candidate = settled + candidate
		if strings.HasPrefix(candidate, current) && display.Line(candidate) == candidate {
			_, _ = a.stdout.WriteString(candidate + "\n") // the writer keeps its error for the end
		}
	}
}

// typedValue returns the value of a flag, also where it follows one of these starts in the flag's own word.
func typedValue(line typedLine, name string, starts ...string) string {
	typed := line.values[name]
	for _, word := range line.flags {
		for _, start := range starts {
			if value, joined := strings.CutPrefix(word, start); joined && value != "" {
				typed = value
			}
		}
	}
	return typed
}

// expandPath does what the shell will do to ~ and $NAME. Completion gets the words as they are typed.
func expandPath(typed string) string {
	if _, err := os.Stat(typed); err == nil {
		return typed // it was quoted
	}
	first, _, _ := strings.Cut(typed, "/")
	rest := os.ExpandEnv(typed[len(first):])
	if first == "~" {
		return os.Getenv("HOME") + rest
	}
	if name, isHome := strings.CutPrefix(first, "~"); isHome {
		if account, err := user.Lookup(name); err == nil {
			return account.HomeDir + rest
		}
	}
	return os.ExpandEnv(first) + rest
}

func (a *app) candidates(model *kong.Application, line typedLine, current string) (names []string) {
	switch command, position := line.command.Name, len(line.positionals); {
	case line.awaited != nil:
		return a.flagValues(line.awaited)
	case strings.HasPrefix(current, "-"):
		for _, flag := range flagsOf(line.command) {
			names = append(names, "--"+flag.Name)
		}
		return names
	case command == "completion" && position == 0:
		return line.command.Positional[0].EnumSlice()
	case command == "log" && position == 0:
		for _, logged := range a.history().Log() {
			names = append(names, logged.ID)
		}
		return append(names, "last")
	case command == "explain" && position > 0:
		return a.keysOf(a.loadLeniently(), line.positionals[:1], "", "")
	case command == "install" || command == "uninstall" || command == "graph" || position == 0 && (command == "show" || command == "explain"):
		for _, node := range model.Children {
			if line.commandWord == nil && position == 0 {
				names = append(names, node.Name)
			}
		}
		project := a.loadLeniently()
		return slices.Concat(names, a.keysOf(project, line.positionals, "=", current), a.offeredNames(project, current))
	default:
		return nil
	}
}

// offeredNames returns a hidden name only once its _ is typed.
func (a *app) offeredNames(project resolve.Project, current string) []string {
	return slices.DeleteFunc(a.namesHere(project), func(name string) bool { return catalog.IsHidden(name) && !catalog.IsHidden(current) })
}

// loadLeniently returns as much of the project as loads: a completion has no place to show an error.
func (a *app) loadLeniently() resolve.Project {
	project, _ := a.configure()
	_ = a.findCubes(&project)
	return project
}

func (a *app) flagValues(flag *kong.Flag) (values []string) {
	switch {
	case flag.Enum != "":
		return flag.EnumSlice()
	case flag.Name == "host":
		return append(slices.DeleteFunc(a.hostNames(), func(name string) bool { return name == "@local" }), "@local", "@docker/", "@vagrant/")
	case flag.Name == "limit":
		return a.hostNames()
	case flag.Name == "only" || flag.Name == "skip":
		return a.loadLeniently().Catalog.IDs()
	case flag.Name == "profile":
		return a.place.Profiles()
	case flag.Name == "history":
		for _, entry := range a.history().Entries() {
			values = append(values, entry.ID)
		}
	}
	return values
}

// hostNames returns the config's hosts and groups. A key press must not start a hostsFrom command, or wait for a pipe.
func (a *app) hostNames() []string {
	project, _ := a.configure()
	read := project.Config.HostReader
	project.Config.HostReader = func(source config.Source) ([]byte, error) {
		if info, err := os.Stat(source.File); err == nil && info.Mode().IsRegular() {
			return read(source)
		}
		return nil, nil
	}
	_ = project.Config.ReadHosts()
	return project.Config.HostNames()
}

// keysOf returns the keys of the named cubes and of the targets' cubes, and CUBE.KEY once a cube and a dot are typed.
func (a *app) keysOf(project resolve.Project, named []string, suffix, current string) (keys []string) {
	add := func(id, prefix string) {
		if cube := project.Catalog[id]; cube != nil {
			for _, key := range cube.Keys {
				keys = append(keys, prefix+key+suffix)
			}
		}
	}
	for _, id := range a.idsOf(project, named) {
		add(id, "")
		for _, spec := range project.Config.Targets[id].Specs {
			add(spec.Cube, "")
		}
	}
	if dot := strings.LastIndex(current, "."); dot >= 0 {
		add(a.taskFileHere(project).Lookup(current[:dot]), current[:dot+1])
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
