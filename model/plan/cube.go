package plan

import (
	"path/filepath"
	"strings"
)

// Cube is a manifest with its deploy script.
type Cube struct {
	ID, Name string
	// Dir is absolute; the two file names are within it.
	Dir, ManifestFile, ScriptFile string
	Source                        *Source
	Keys, Secrets                 []string
	// Task is set for an entry of the task file, and for a built-in task. Its ScriptFile is then the task's Deploy.
	Task *Task
	// ReplacesBuiltin tells that the built-in library has a cube with the same id, which is out of use.
	ReplacesBuiltin bool
}

// Provenance says where the cube comes from.
func (c *Cube) Provenance() string {
	if c.ReplacesBuiltin {
		return c.Source.Label + ", in place of the built-in cube"
	}
	return c.Source.Label
}

// ManifestPath returns the manifest's absolute path.
func (c *Cube) ManifestPath() string { return c.Dir + "/" + c.ManifestFile }

// ScriptPath returns the deploy script's absolute path, or the name of the function that a task deploys.
func (c *Cube) ScriptPath() string {
	if !strings.HasSuffix(c.ScriptFile, ".py") || filepath.IsAbs(c.ScriptFile) {
		return c.ScriptFile
	}
	return filepath.Join(c.Dir, c.ScriptFile)
}

// Source is a folder that is searched for cubes.
type Source struct {
	// Dir has its symbolic links resolved.
	Dir string
	// Label tells people which source this is.
	Label string
	// Builtin marks the library, and InProject a source that is neither that nor a package.
	Builtin, InProject bool
}
