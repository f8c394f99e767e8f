package operating

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
)

func TestFortyUnchangedStepsFitInFiftyLines(t *testing.T) {
	t.Parallel()
	p, arguments := harness.NewProject(t), []string{"--host", "@local"}
	for n := range 40 {
		arguments = append(arguments, fmt.Sprint("step", n))
		p.Cube(fmt.Sprint("step", n), "", "from pyinfra.operations import files\nfiles.directory('/')\n")
	}
	if screen := p.Run(0, arguments...).Stderr; strings.Count(screen, "\n") > 50 || strings.Count(screen, ": unchanged in ") != 40 {
		t.Errorf("the run shows\n%s", screen)
	}
}

func TestOnlyTheEndsOfAFloodAreKept(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("nopyfile.mjs", `export default ['a', 'b'].map((id) => ({ id, remote: true, run: 'echo first; { yes filler || true; } | head -c 20000004; echo last' }))`)
	p.Run(0, "a", "--host", "@local")
	var size int64
	harness.Must(t, filepath.Walk(filepath.Join(p.Dir, ".nopy"), func(_ string, info fs.FileInfo, err error) error {
		size += info.Size()
		return err
	}))
	if size > 600<<10 {
		t.Errorf("the journal takes %d bytes", size)
	}
	harness.Contains(t, p.Run(0, "log", "last").Stdout, "    first\n", "    [nopy: 19475727 bytes are left out here]\n", "last\n")
}
