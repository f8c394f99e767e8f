// Package recovery tests what a run leaves on its hosts, and what later runs and `nopy status` make of it.
package recovery

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
