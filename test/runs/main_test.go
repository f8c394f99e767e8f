// Package runs tests the life of a run: step ids, merging, the journal, replay and resume.
package runs

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
