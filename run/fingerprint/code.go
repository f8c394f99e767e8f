package fingerprint

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
)

// ofCube covers a task's fields and script, or a cube's folder less what belongs to other cubes in it.
func (t *Taker) ofCube(cube *plan.Cube) string {
	return t.once(cube.ID+"\x00"+cube.ManifestPath(), func() string {
		if cube.Task != nil {
			return plain(fieldsOf(cube.Task)) + t.ofTrees(nil, scriptOf(cube))
		}
		return t.ofTrees(t.BelongsToOther(cube), cube.Dir)
	})
}

// ofInventory covers the files that pyinfra loads for a host. What they import is among the files that a step reads.
func (t *Taker) ofInventory(spec string) string {
	paths := []string{filepath.Join(t.Dir, "group_data"), t.Config}
	if host.IsInventory(spec) {
		file := host.InventoryFile(spec)
		paths = append(paths, file, filepath.Join(filepath.Dir(file), "group_data"))
	}
	return t.once(strings.Join(paths, "\x00"), func() string { return t.ofTrees(nil, paths...) })
}

func (t *Taker) once(key string, take func() string) string {
	stored, known := t.code.Load(key)
	if !known {
		stored, _ = t.code.LoadOrStore(key, take())
	}
	return stored.(string)
}

// Script stands for a shell task's fields, and for the patterns of what it generates.
func Script(step *plan.Step) string {
	return Short(fmt.Sprintf("%s %q", fieldsOf(step.Cube.Task), step.Files.Generates), 16)
}

// scriptOf returns the file that a task deploys, or that defines its function.
func scriptOf(cube *plan.Cube) string {
	dot := strings.LastIndex(cube.ScriptPath(), ".")
	if dot < 0 || filepath.IsAbs(cube.ScriptPath()) {
		return cube.ScriptPath()
	}
	return host.InventoryFile(filepath.Join(cube.Dir, cube.ScriptFile[:dot]+":"+cube.ScriptFile[dot+1:]))
}

func fieldsOf(task *plan.Task) string { return spellTask(task, "plan.Task{", "%s:%#v", ", ") }

// alwaysSpelled lists the fields that stored digests hold. Any other counts only where it is set, so a new field outdates nothing.
var alwaysSpelled = []string{"Run", "Deploy", "Unless", "Dir", "Remote", "Sudo"}

// spellTask gives each field's name and value to the format.
func spellTask(task *plan.Task, opening, format, separator string) string {
	var spelled []string
	for field, value := range reflect.ValueOf(*task).Fields() {
		if !value.IsZero() || slices.Contains(alwaysSpelled, field.Name) {
			spelled = append(spelled, fmt.Sprintf(format, field.Name, value.Interface()))
		}
	}
	return opening + strings.Join(spelled, separator) + "}"
}
