// Package suggest finds the name that a mistyped one was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxNameLength keeps the quadratic distance away from pasted garbage.
const maxNameLength = 200

// Nearest returns the known name closest to typed, or "" when none is close.
func Nearest(typed string, known []string) string {
	if len(typed) > maxNameLength {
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

// Misspelled returns the known name that typed is a slip of the hand for, or "". It is stricter than Nearest,
// for where another name is no error: HOST is not PORT, and USER is not USERNAME.
func Misspelled(typed string, known []string) string {
	for _, name := range known {
		if len(typed) <= maxNameLength && isTypo(strings.ToLower(typed), strings.ToLower(name)) {
			return name
		}
	}
	return ""
}

// isTypo allows one letter that is added, dropped, changed or swapped with the next, and in a long name two.
func isTypo(a, b string) bool {
	const shortest, long = 3, 10
	length := min(len(a), len(b))
	switch distance := levenshtein.ComputeDistance(a, b); {
	case distance == 0:
		return true
	case length < shortest || distance > 2:
		return false
	case distance == 1 || length >= long:
		return true
	}
	for i := 1; i < len(a); i++ {
		if a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return true
		}
	}
	return false
}
