package plan

import "strings"

// Part holds the patterns of --only and --skip. The zero Part is the whole plan.
type Part struct {
	Only []string `json:"only,omitempty"`
	Skip []string `json:"skip,omitempty"`
}

// IsWhole reports whether there is no pattern.
func (p Part) IsWhole() bool { return len(p.Only)+len(p.Skip) == 0 }

// Or returns the part with another's patterns for each flag that it lacks.
func (p Part) Or(other Part) Part {
	if len(p.Only) == 0 {
		p.Only = other.Only
	}
	if len(p.Skip) == 0 {
		p.Skip = other.Skip
	}
	return p
}

// Flags returns the words that choose the part on a command line.
func (p Part) Flags() (words []string) {
	if len(p.Only) > 0 {
		words = append(words, "--only", strings.Join(p.Only, ","))
	}
	if len(p.Skip) > 0 {
		words = append(words, "--skip", strings.Join(p.Skip, ","))
	}
	return words
}
