// Package planning tests values that are known late, values that are given, and what profiles keep apart.
package planning

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
