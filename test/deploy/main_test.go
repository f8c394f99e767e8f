// Package deploy_test follows the main job, from the config to the summary.
package deploy_test

import (
	"testing"

	"nopy/test/harness"
)

var must = harness.Must

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }

// deployable returns a project for a test that runs pyinfra.
func deployable(t *testing.T) *harness.Project {
	t.Helper()
	harness.Need(t, "pyinfra")
	t.Parallel()
	return harness.NewProject(t)
}
