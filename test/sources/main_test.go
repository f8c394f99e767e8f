// Package sources tests hosts, secrets and cubes that come from outside the project.
package sources

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }
