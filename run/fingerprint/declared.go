package fingerprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nopy/internal/codec"
	"nopy/internal/fileset"
	"nopy/model/plan"
)

// Declared is what a task's sources and generates match, at one moment.
type Declared struct{ Sources, Generated fileset.Snapshot }

// Digest stands for the files' names and contents.
func (d Declared) Digest() string {
	var out codec.Encoder
	for _, files := range []fileset.Snapshot{d.Sources, d.Generated} {
		for _, file := range files {
			out.Text(file.Name, file.Sum)
		}
	}
	return Short(string(out), 16)
}

// Difference says how the files differ from earlier ones, or is "" if they do not.
func (d Declared) Difference(earlier Declared) string {
	return cmp.Or(d.Sources.Difference(earlier.Sources), d.Generated.Difference(earlier.Generated))
}

// Tree returns the folder in which a task's patterns are matched.
func (t *Taker) Tree(step *plan.Step) *fileset.Tree {
	return &fileset.Tree{Dir: step.Cube.TaskDir(), Hidden: func(name string) bool { return name == ".git" || t.IsState(name) }}
}

// Declared returns a task's files as they are now, and reads only those whose stamps known lacks. What it generates is none of its sources.
func (t *Taker) Declared(step *plan.Step, known Declared) (now Declared, err error) {
	tree := t.Tree(step)
	sources, err := tree.Match(step.Files.Sources)
	if err == nil && sources == nil && step.Files.Sources != nil {
		return now, fmt.Errorf("its sources match no file in %s: %s\nmend the patterns, or depend on the task that makes the files", tree.Dir, strings.Join(step.Files.Sources, " "))
	}
	generated, generatedErr := tree.Match(step.Files.Generates)
	sources = slices.DeleteFunc(sources, func(name string) bool {
		_, found := slices.BinarySearch(generated, name)
		return found
	})
	if err = cmp.Or(err, generatedErr); err == nil {
		now.Sources, err = tree.Snapshot(sources, known.Sources)
	}
	if err == nil {
		now.Generated, err = tree.Snapshot(generated, known.Generated)
	}
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return now, fmt.Errorf("cannot read its files: %s\nmake them readable, or add a pattern that leaves them out", first)
	}
	return now, nil
}
