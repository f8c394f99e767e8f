package fingerprint

import (
	"cmp"
	"context"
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
func (h *Hasher) Tree(step *plan.Step) *fileset.Tree {
	return &fileset.Tree{Dir: step.Cube.TaskDir(), Hidden: func(name string) bool { return name == ".git" || h.IsState(name) }}
}

// Declared returns a task's files as they are now, and reads only those whose stamps known lacks. What it generates is none of its sources.
func (h *Hasher) Declared(ctx context.Context, step *plan.Step, known Declared) (Declared, error) {
	tree := h.Tree(step)
	sources, err := tree.Sources(ctx, step.Files.Sources)
	if err != nil {
		return Declared{}, unreadable(err)
	}
	if err := checkSources(tree, step.Files, sources); err != nil {
		return Declared{}, err
	}
	generated, err := tree.Products(ctx, step.Files.Generates)
	if err != nil {
		return Declared{}, unreadable(err)
	}
	now := Declared{Sources: sources.Without(generated), Generated: generated}
	if err := cmp.Or(tree.Read(ctx, now.Sources, known.Sources), tree.Read(ctx, now.Generated, known.Generated)); err != nil {
		return Declared{}, unreadable(err)
	}
	return now, nil
}

// checkSources catches a mistyped pattern, which would leave the task up to date for good.
func checkSources(tree *fileset.Tree, files plan.Files, found fileset.Snapshot) error {
	const wayOut = "mend the pattern, or depend on the task that makes the files"
	for _, pattern := range files.Sources {
		missing := tree.Missing(pattern)
		switch {
		case missing == "" || slices.Contains(files.Generates, pattern):
		case fileset.IsPlain(pattern):
			return fmt.Errorf("its source %s does not exist in %s\n%s; an optional file needs a wildcard, as in go.su[m]", missing, tree.Dir, wayOut)
		default:
			return fmt.Errorf("its sources have the pattern %s, but there is no folder %s in %s\n%s", pattern, missing, tree.Dir, wayOut)
		}
	}
	if len(found) == 0 && files.Sources != nil {
		return fmt.Errorf("its sources match no file in %s: %s\n%s", tree.Dir, strings.Join(files.Sources, " "), wayOut)
	}
	return nil
}

func unreadable(err error) error {
	return fmt.Errorf("cannot read its files: %w\nmake them readable, or add a pattern that leaves them out", err)
}
