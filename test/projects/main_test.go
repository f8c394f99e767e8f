// Package projects runs pyinfra projects through nopy, with plain pyinfra as the oracle.
package projects

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
