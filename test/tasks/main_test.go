// Package tasks tests nopyfile.mjs and `nopy exec`.
package tasks

import (
	"testing"

	"nopy/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }

func withTasks(t *testing.T, entries string) *harness.Project {
	t.Helper()
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("nopyfile.mjs", "import { z } from 'zod';\nexport default [\n"+entries+"\n];\n")
	return p
}
