// Package hosts tests one graph across hosts: stages, turns, handlers, outputs, patterns and profiles.
package hosts

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
