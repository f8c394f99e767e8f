package catalog

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"nopy/internal/parallel"
	"nopy/internal/stamp"
	"nopy/model/plan"
)

// visit is a folder as one search reached it.
type visit struct {
	*folder
	path string
	// name is the folder's own, or that of the link that led to it.
	name   string
	source *plan.Source
	// reread is true when the index's listing of the folder would not do.
	reread bool
	err    error
}

// walk searches the sources level by level, each level on all cores. Links are
// followed last, so a folder that is reached both ways goes by its own name.
func walk(sources []plan.Source, known index, started time.Time) ([]visit, error) {
	var done, level, links []visit
	seen := make(map[string]bool, len(known))
	enqueue := func(next visit) {
		if !seen[next.path] {
			seen[next.path] = true
			level = append(level, next)
		}
	}
	for i, source := range sources {
		enqueue(visit{path: source.Dir, name: filepath.Base(source.Dir), source: &sources[i]})
	}
	done = slices.Grow(done, len(known))
	var problems []error
	for len(level) > 0 {
		current := level
		level = nil
		parallel.Each(len(current), 32, func(i int) { current[i].open(known[current[i].path], started) })
		for _, parent := range current {
			if parent.err != nil {
				problems = append(problems, parent.err)
				continue
			}
			done = append(done, parent)
			level = slices.Grow(level, len(parent.Subfolders))
			for _, name := range parent.Subfolders {
				enqueue(visit{path: child(parent.path, name), name: name, source: parent.source})
			}
			for _, name := range parent.links {
				if target, err := filepath.EvalSymlinks(child(parent.path, name)); err == nil {
					links = append(links, visit{path: target, name: name, source: parent.source})
				}
			}
		}
		if len(level) == 0 {
			for _, link := range links {
				enqueue(link)
			}
			links = nil
		}
	}
	return done, errors.Join(problems...)
}

// child joins a clean path and a name, at a fraction of filepath.Join's cost.
func child(dir, name string) string { return dir + "/" + name }

// open takes the folder's listing from the index if the folder is unchanged, and else reads it.
func (v *visit) open(known *folder, started time.Time) {
	if known != nil && !known.changed && known.Stamp != (stamp.Stamp{}) {
		v.folder = known
		return
	}
	current := stamp.Of(v.path)
	if !current.Settled(started) {
		current = stamp.Stamp{}
	}
	v.folder, v.err = readFolder(v.path, current, v.source.Builtin)
	if v.err == nil {
		v.reread = known == nil || known.Stamp != v.Stamp
	}
}
