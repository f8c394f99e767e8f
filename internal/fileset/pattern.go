package fileset

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// inclusions yields each pattern that adds files, with the exclusions that apply to it.
func inclusions(patterns []string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		first := slices.IndexFunc(patterns, func(pattern string) bool { return pattern[0] != '!' })
		for i, pattern := range patterns {
			if pattern[0] == '!' {
				continue
			}
			var exclusions []string
			for _, other := range slices.Concat(patterns[:first], patterns[i:]) {
				if other[0] == '!' {
					exclusions = append(exclusions, other[1:])
				}
			}
			if !yield(pattern, exclusions) {
				return
			}
			// Web frameworks name files such as [id].js.
			if strings.Contains(pattern, "[") && !yield(strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, "[", `\[`, "]", `\]`).Replace(pattern), exclusions) {
				return
			}
		}
	}
}

// IsPlain reports whether a pattern has no wildcard.
func IsPlain(pattern string) bool { return !strings.ContainsAny(pattern, `*?[{\`) }

// split returns a pattern's leading folder and the rest. A plain name has no rest.
func split(pattern string) (base, wildcards string) {
	base, wildcards = doublestar.SplitPattern(pattern)
	if IsPlain(wildcards) {
		return filepath.Join(base, wildcards), ""
	}
	return base, wildcards
}

// matches keeps a wildcard from matching "..", which doublestar takes for a name that starts with a dot.
func matches(pattern, name string) bool {
	below := name
	for below == ".." || strings.HasPrefix(below, "../") {
		below = strings.TrimPrefix(below[len(".."):], "/")
	}
	if below == name || strings.HasPrefix(pattern, "..") {
		return doublestar.MatchUnvalidated(pattern, name)
	}
	return below != "" && strings.HasPrefix(pattern, "**") && doublestar.MatchUnvalidated(pattern, below)
}

// leadingParts returns the pattern up to each of its slashes. Inside braces it keeps only the current alternative: {a/b,c/d} gives a and c.
func leadingParts(pattern string) (parts []string) {
	type group struct{ opening, alternative int }
	var open []group
	for i := 0; i < len(pattern); i++ {
		switch char := pattern[i]; {
		case char == '\\':
			i++
		case char == '{':
			open = append(open, group{i, i + 1})
		case char == ',' && len(open) > 0:
			open[len(open)-1].alternative = i + 1
		case char == '}' && len(open) > 0:
			open = open[:len(open)-1]
		case char == '/':
			part := pattern[:i]
			for _, unclosed := range slices.Backward(open) {
				part = part[:unclosed.opening] + part[unclosed.alternative:]
			}
			parts = append(parts, part)
		}
	}
	return parts
}

// Covers reports whether the patterns would match a file at that path, whether or not there is one.
func (t *Tree) Covers(patterns []string, path string) bool {
	relative, _ := filepath.Rel(t.Dir, path) // both are absolute
	for pattern, exclusions := range inclusions(patterns) {
		name := relative
		if filepath.IsAbs(pattern) {
			name = filepath.Clean(path)
		}
		isCovered := pattern == "." && filepath.IsLocal(name)
		for ; name != filepath.Dir(name); name = filepath.Dir(name) {
			if slices.ContainsFunc(exclusions, func(exclusion string) bool { return matches(exclusion, name) }) {
				isCovered = false
				break
			}
			isCovered = isCovered || pattern == name || matches(pattern, name)
		}
		if isCovered {
			return true
		}
	}
	return false
}
