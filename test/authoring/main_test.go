// Package authoring_test covers the commands for writing cubes, completion, and the manual's own commands.
package authoring_test

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
