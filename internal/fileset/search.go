package fileset

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// search is the walk for one pattern.
type search struct {
	*Tree
	keepsEmpty bool
	exclusions []string
	// wildcards is the part of the pattern below its base, and prefix the length of that base in a name.
	wildcards string
	prefix    int
	// wildcardParts and exclusionParts are the leadingParts of those patterns.
	wildcardParts, exclusionParts []string

	// links are followed last, so that a folder is listed under the path with the fewest links.
	links []place
	// walked holds the first path to each folder, and repeats maps each later path to that first one.
	walked  map[visit]string
	repeats map[string]string

	found []string
	// special describes each entry that is not a regular file.
	special map[string]string
}

// place is a name that the walk has come to.
type place struct {
	name    string
	matched bool
	// depth is how many folders further down the pattern reaches. Below zero it has no limit.
	depth int
}

// visit is a folder with how far the patterns have got on the way to it. Equal visits find the same files.
type visit struct {
	folder   folderID
	progress string
	matched  bool
	depth    int
}

func (s *search) run(ctx context.Context, pattern string) error {
	base, wildcards := split(pattern)
	for above := base; above != filepath.Dir(above); above = filepath.Dir(above) {
		if s.excludes(above) {
			return nil
		}
	}
	start := place{name: base, matched: wildcards == "", depth: strings.Count(wildcards, "/") + 1}
	if strings.Contains(wildcards, "**") {
		start.depth = -1
	}
	s.wildcards, s.wildcardParts = wildcards, leadingParts(wildcards)
	s.prefix = len(child(base, ""))
	for _, exclusion := range s.exclusions {
		s.exclusionParts = append(s.exclusionParts, leadingParts(exclusion)...)
	}
	s.walked, s.repeats = map[visit]string{}, map[string]string{}
	for s.links = []place{start}; len(s.links) > 0; {
		links := s.links
		s.links = nil
		slices.SortFunc(links, func(a, b place) int { return strings.Compare(a.name, b.name) })
		for _, link := range links {
			if err := s.follow(ctx, link); err != nil {
				return err
			}
		}
	}
	s.addRepeats()
	return nil
}

func child(dir, name string) string {
	switch dir {
	case ".":
		return name
	case "/":
		return dir + name
	}
	return dir + "/" + name
}

func (s *search) excludes(name string) bool {
	return slices.ContainsFunc(s.exclusions, func(pattern string) bool { return matches(pattern, name) })
}

// follow looks at a name that may be a link.
func (s *search) follow(ctx context.Context, at place) error {
	if s.BeforeStat != nil {
		s.BeforeStat(s.Path(at.name))
	}
	info, err := os.Stat(s.Path(at.name))
	switch {
	case isMissing(err):
		s.addDangling(at)
	case err != nil:
		return err
	case info.IsDir() && s.isAbove(at.name, idOf(info)):
		s.addDangling(at)
	case info.IsDir():
		return s.walk(ctx, at)
	case info.Mode().IsRegular() && at.matched:
		s.found = append(s.found, at.name)
	}
	return nil
}

// isAbove reports whether a link leads back to a folder that the walk is in.
func (s *search) isAbove(name string, target folderID) bool {
	for len(name) > s.prefix && name != "." {
		name = filepath.Dir(name)
		if s.listings[name].id == target {
			return true
		}
	}
	return false
}

func (s *search) walk(ctx context.Context, at place) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	folder, err := s.list(at.name)
	if err != nil || folder.id == (folderID{}) {
		return err
	}
	if len(folder.entries) == 0 {
		if at.matched && s.keepsEmpty {
			s.addSpecial(at.name, emptyFolder)
		}
		return nil
	}
	key := s.visitOf(folder.id, at)
	if first, isWalked := s.walked[key]; isWalked {
		s.repeats[at.name] = first
		return nil
	}
	s.walked[key] = at.name
	s.found = slices.Grow(s.found, len(folder.entries))
	for _, entry := range folder.entries {
		inner, kind := place{name: child(at.name, entry.Name()), depth: at.depth - 1}, entry.Type()
		inner.matched = at.matched || doublestar.MatchUnvalidated(s.wildcards, inner.name[s.prefix:])
		mayLeadOn := inner.depth != 0 && !kind.IsRegular()
		switch {
		case !inner.matched && !mayLeadOn, s.Hidden(entry.Name()), s.excludes(inner.name):
		case kind.IsRegular():
			s.found = append(s.found, inner.name)
		case kind&fs.ModeSymlink != 0:
			s.links = append(s.links, inner)
		case kind.IsDir():
			if err := s.walk(ctx, inner); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) visitOf(folder folderID, at place) visit {
	var progress []byte
	note := func(fits bool) {
		if fits {
			progress = append(progress, '+')
		} else {
			progress = append(progress, '-')
		}
	}
	note(at.name == ".") // where each exclusion starts
	for _, part := range s.exclusionParts {
		note(matches(part, at.name))
	}
	if at.matched {
		return visit{folder: folder, progress: string(progress), matched: true}
	}
	for _, part := range s.wildcardParts {
		note(len(at.name) > s.prefix && doublestar.MatchUnvalidated(part, at.name[s.prefix:]))
	}
	return visit{folder: folder, progress: string(progress), depth: max(at.depth, -1)}
}

const emptyFolder = "an empty folder"

func (s *search) addSpecial(name, description string) {
	s.found = append(s.found, name)
	s.special[name] = description
}

// addDangling adds a link that leads to no further file.
func (s *search) addDangling(at place) {
	if !at.matched || !s.keepsEmpty {
		return
	}
	if target, err := os.Readlink(s.Path(at.name)); err == nil {
		s.addSpecial(at.name, "a link to "+target)
	}
}

// addRepeats adds an entry for each later path to a folder with matches, so that pointing a link elsewhere counts as a change.
func (s *search) addRepeats() {
	for added := true; added && len(s.repeats) > 0; {
		added = false
		sorted := slices.Sorted(slices.Values(s.found))
		for name, first := range s.repeats {
			inside := child(first, "")
			if next, _ := slices.BinarySearch(sorted, inside); next < len(sorted) && strings.HasPrefix(sorted[next], inside) {
				s.addSpecial(name, "the same as "+first)
				delete(s.repeats, name)
				added = true
			}
		}
	}
}
