package plan

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

// TaskFileName is the name of the file with a folder's tasks.
const TaskFileName = "nopyfile.mjs"

// Task is what an entry of the task file has in the place of a folder with a deploy script.
type Task struct {
	// Run is a shell script, and Deploy a pyinfra script or function. A task with neither only gathers its dependencies.
	Run, Deploy string
	// Unless is a command whose success makes the task needless.
	Unless string
	// Dir is where the commands start, as it was written.
	Dir          string
	Remote, Sudo bool
	// SudoUser is the account that Sudo leads to, if that is not root.
	SudoUser string
	// Then holds the entries after the first, where run is a list.
	Then []string
	// Env holds fixed variables.
	Env map[string]string
	// Service marks a task that does not end by itself, and Ready is the command whose success says that it has started.
	Service bool
	Ready   string
	// Attach joins the script to nopy's own input and output.
	Attach bool
	// A task of an included file has that file's path from the project's folder, and the Prefix that its id was given.
	IncludedFile, Prefix string
	// Builtin marks a task of the library, which is a manifest with no script beside it.
	Builtin bool
	// LikeSSH marks the command of `nopy exec`. It runs in sh with no options, and lasts until its output is closed.
	LikeSSH bool
}

// Scripts returns the entries of run.
func (t *Task) Scripts() []string { return append([]string{t.Run}, t.Then...) }

// Files are the patterns of what a task reads and of what it makes.
type Files struct{ Sources, Generates []string }

// ArgumentsKey is the parameter that carries the words after --. As one, they count for a step's id and are recorded.
const ArgumentsKey = "$@"

// UsesPyinfra reports whether the cube's script is one for pyinfra.
func (c *Cube) UsesPyinfra() bool { return c.Task == nil || c.Task.Deploy != "" }

// IsLocalTask reports whether the cube runs on this machine, whichever host asks for it.
func (c *Cube) IsLocalTask() bool { return !c.UsesPyinfra() && !c.Task.Remote }

// InheritsEnvironment reports whether the cube is a script that gets the environment of nopy's caller.
func (c *Cube) InheritsEnvironment() bool { return c.IsLocalTask() && !c.OnlyGathers() && !c.Task.Sudo }

// OnlyGathers reports whether the cube is a task with nothing to run.
func (c *Cube) OnlyGathers() bool { return !c.UsesPyinfra() && c.Task.Run == "" }

// IsBuiltinTask reports whether the cube is a task of the library, which only arranges other cubes.
func (c *Cube) IsBuiltinTask() bool { return c.Task != nil && c.Task.Builtin }

// InTaskFile reports whether the cube is an entry of a task file, with no manifest of its own.
func (c *Cube) InTaskFile() bool { return c.Task != nil && !c.Task.Builtin }

// IsService reports whether the cube is a task that goes on running once it is done.
func (c *Cube) IsService() bool { return c.Task != nil && c.Task.Service }

// IsAttached reports whether the cube is a task that has nopy's own input and output.
func (c *Cube) IsAttached() bool { return c.Task != nil && c.Task.Attach }

// NameInFolder tells a task from the others of its folder. It is the same whichever project includes its file, or none.
func (c *Cube) NameInFolder() string {
	if c.Task == nil || c.Task.Prefix == "" {
		return c.ID
	}
	own := strings.TrimPrefix(c.ID, c.Task.Prefix)
	if c.ManifestFile != TaskFileName {
		return c.ManifestFile + " " + own
	}
	return own
}

// TaskDir returns the folder in which a task's commands start. On a host, "" is the account's home.
func (c *Cube) TaskDir() string {
	if !c.IsLocalTask() || filepath.IsAbs(c.Task.Dir) {
		return c.Task.Dir
	}
	return filepath.Join(c.Dir, c.Task.Dir)
}

// Arguments returns a task's "$@".
func (s *Step) Arguments() (words []string) {
	_ = json.Unmarshal([]byte(s.Variable(ArgumentsKey).Value), &words) // most steps have none
	return words
}

// OnlyLocalTasks reports whether the plan leaves every host alone.
func (p *Plan) OnlyLocalTasks() bool {
	for _, step := range p.Steps {
		if !step.Cube.IsLocalTask() {
			return false
		}
	}
	return true
}

// Deploys reports whether a step may change a host. A console or a service there is taken to only look.
func (p *Plan) Deploys() bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool {
		return !step.Cube.IsLocalTask() && !step.Cube.IsService() && !step.Cube.IsAttached()
	})
}
