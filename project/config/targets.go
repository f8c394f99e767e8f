package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"nopy/internal/jsonfile"
	"nopy/model/vars"
)

// Target is a named list of cubes.
type Target struct {
	Specs []vars.Spec
	Place string
	// dirs has the folder of the file that wrote each entry.
	dirs []string
}

// String lists the target's cubes.
func (t Target) String() string {
	ids := make([]string, len(t.Specs))
	for i, spec := range t.Specs {
		ids[i] = spec.Cube
	}
	return strings.Join(ids, ", ")
}

// TargetNames returns the names of the targets, in alphabetical order.
func (c *Config) TargetNames() []string { return slices.Sorted(maps.Keys(c.Targets)) }

// QualifyTargets replaces the name in each entry by the id that it stands for in the folder of its config file.
func (c *Config) QualifyTargets(lookup func(dir, name string) (id string)) {
	for _, target := range c.Targets {
		for i, dir := range target.dirs {
			target.Specs[i].Cube = lookup(dir, target.Specs[i].Cube)
		}
	}
}

func (c *Config) readTarget(node *jsonfile.Node) error {
	target := Target{Place: node.Place()}
	for _, item := range node.Items() {
		id := item
		params := item.Get("1")
		options := item.Get("2")
		if item.IsArray() {
			id = item.Get("0")
		}
		if !id.Value().IsText() || len(item.Items()) > 3 || params != nil && !params.IsObject() || options != nil && !options.IsObject() {
			return item.Errorf(`is not a cube` + "\n" + `write "id", ["id", {"KEY": "value"}] or ["id", {}, {"on": "group"}]`)
		}
		spec := vars.Spec{Cube: id.Text(), Params: params.Values()}
		var err error
		spec.Options, err = vars.ReadOptions(options.Values())
		if err == nil && spec.IfChanged {
			err = vars.ErrIfChanged
		}
		if err != nil {
			return options.Errorf("is wrong: %w", err)
		}
		target.Specs = append(target.Specs, spec)
		target.dirs = append(target.dirs, filepath.Dir(item.File))
	}
	c.Targets[node.Key] = target
	return nil
}
