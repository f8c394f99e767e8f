// Package environ reads the NAME=value entries of a process's environment.
package environ

import "strings"

// Map returns the values by their names. Of two entries with one name the later counts.
func Map(entries []string) map[string]string {
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return values
}
