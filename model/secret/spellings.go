package secret

import (
	"slices"
	"strings"
	"unicode"
)

// spellings returns the ways in which a secret may show in output: as it is,
// through up to three layers of quoting, in a pattern, encoded for a URL or as base64,
// and line by line, since pyinfra puts the host's name before each line.
func spellings(secret string) []string {
	set := spellingSet{seen: map[string]bool{}}
	whole := set.add(secret, strings.TrimSpace(secret))
	plain := slices.Concat(whole, set.add(linesOf(secret)...))
	inURL := set.derive(whole, urlSpellings)
	inBase64 := set.derive(whole, base64Spellings)
	set.derive(inBase64, func(text string) []string { return []string{percentEncode(text, "-_"), percentEncode(text, "-_/")} })
	if !strings.ContainsFunc(secret, func(r rune) bool { return r > '~' || !isAlphanumeric(r) }) {
		return set.all // no quoting changes it
	}
	quoted := slices.Concat(set.derive(plain, quotedSpellings), set.derive(plain, patternSpellings))
	if set.hasRoom() {
		quotedWhole := slices.DeleteFunc(quotedSpellings(secret), func(text string) bool { return text == secret })
		slices.Sort(quotedWhole)
		quotedWhole = slices.Compact(quotedWhole)
		set.derive(quotedWhole, urlSpellings)
		set.derive(slices.Concat(quotedWhole, inURL), base64Spellings)
	}
	for layer := 2; layer <= 3 && set.hasRoom(); layer++ {
		quoted = set.derive(quoted, quotedSpellings)
	}
	return set.all
}

type spellingSet struct {
	all  []string
	seen map[string]bool
	size int
}

// hasRoom bounds the memory that a huge secret's deeper layers take.
func (s *spellingSet) hasRoom() bool { return s.size < 4<<20 }

// add returns those of the texts that are new.
func (s *spellingSet) add(texts ...string) []string {
	known := len(s.all)
	for _, text := range texts {
		if text != "" && !s.seen[text] {
			s.seen[text] = true
			s.all = append(s.all, text)
			s.size += len(text)
		}
	}
	return slices.Clip(s.all[known:])
}

// derive adds the spellings of each text, and returns the new ones.
func (s *spellingSet) derive(texts []string, spell func(string) []string) (added []string) {
	for _, text := range texts {
		added = append(added, s.add(spell(text)...)...)
	}
	return added
}

// linesOf returns the telling lines of a text that has several.
func linesOf(text string) (telling []string) {
	if lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }); len(lines) > 1 {
		for _, line := range lines {
			line = strings.TrimSpace(line)
			if len(line) > 1 && strings.ContainsFunc(line, isAlphanumeric) {
				telling = append(telling, line)
			}
		}
	}
	return telling
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
