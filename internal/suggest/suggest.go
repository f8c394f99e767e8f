// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestName keeps the quadratic distance away from pasted garbage.
const longestName = 200

// Nearest returns the known name closest to typed, or "" when none is close.
func Nearest(typed string, known []string) string {
	if len(typed) > longestName {
		return ""
	}
	typed = strings.ToLower(typed)
	allowed := min(max(2, len(typed)/3), (len(typed)+1)/2)
	best, bestDistance := "", allowed+1
	for _, name := range known {
		lower := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(typed, lower)
		if len(typed) >= 3 && strings.Contains(lower, typed) {
			distance = min(distance, allowed)
		}
		if distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

// Hint returns a did-you-mean question, or otherwise when no name is close.
func Hint(typed string, known []string, otherwise string) string {
	if nearest := Nearest(typed, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return otherwise
}
