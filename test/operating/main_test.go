// Package operating tests what an operator relies on: the output, the log, locks, drift, confirming and removing.
package operating

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
