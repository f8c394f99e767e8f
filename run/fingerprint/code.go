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
func (h *Hasher) ofCube(cube *plan.Cube) string {
	return h.once(cube.ID+"\x00"+cube.ManifestPath(), func() string {
		if cube.Task != nil {
			return plain(fieldsOf(cube.Task)) + h.ofTrees(nil, scriptOf(cube))
		}
		return h.ofTrees(h.BelongsToOther(cube), cube.Dir)
	})
}

// ofInventory covers the files that pyinfra loads for a host. What they import is among the files that a step reads.
func (h *Hasher) ofInventory(spec string) string {
	paths := []string{filepath.Join(h.Dir, "group_data"), h.Config}
	if host.IsInventory(spec) {
		file := host.InventoryFile(spec)
		paths = append(paths, file, filepath.Join(filepath.Dir(file), "group_data"))
	}
	return h.once(strings.Join(paths, "\x00"), func() string { return h.ofTrees(nil, paths...) })
}

func (h *Hasher) once(key string, take func() string) string {
	stored, known := h.codeDigests.Load(key)
	if !known {
		stored, _ = h.codeDigests.LoadOrStore(key, take())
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

func fieldsOf(task *plan.Task) string { return formatTask(task, "plan.Task{", "%s:%#v", ", ") }

// alwaysHashed lists the fields that stored digests hold. Any other counts only where it is set, so a new field outdates nothing.
var alwaysHashed = []string{"Run", "Deploy", "Unless", "Dir", "Remote", "Sudo"}

// formatTask gives each field's name and value to the format.
func formatTask(task *plan.Task, opening, format, separator string) string {
	var fields []string
	for field, value := range reflect.ValueOf(*task).Fields() {
		if !value.IsZero() || slices.Contains(alwaysHashed, field.Name) {
			fields = append(fields, fmt.Sprintf(format, field.Name, value.Interface()))
		}
	}
	return opening + strings.Join(fields, separator) + "}"
}
