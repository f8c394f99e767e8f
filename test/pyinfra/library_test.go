package pyinfra

import (
	"path/filepath"
	"testing"

	"nopy/test/harness"
)

// test/library loads each script on a host. This reaches the branches that a fresh host does not take.
func TestLibraryUsesNothingThatTheOldestPyinfraLacks(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	python := filepath.Join(filepath.Dir(oldestPyinfra(t)), "python")
	faultsIn := func(dir string) string {
		return run(p, python, "-W", "ignore", filepath.Join(harness.Root(), "test/pyinfra/testdata/calls.py"), dir)
	}
	equal(t, "faults", faultsIn(filepath.Join(harness.Root(), "cubes")), "")

	p.Write("cubes/newer.py", `from pyinfra.facts.server import Timezone
from pyinfra.operations import files, server
server.timezone(timezone="UTC")
files.download(src="a", dest="b", temp_dir="c")
files.file(path="a", _retries=2)
print(state.config.DIFF)`)
	contains(t, faultsIn("cubes"), "py:1:", "py:3:", "py:4:", "py:5:", "py:6:")
}
