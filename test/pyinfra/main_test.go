// Package pyinfra tests which pyinfra nopy uses, and what it adds to it: limits within inventories, uploads and facts asked ahead.
package pyinfra

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"nopy/test/harness"
)

var must, equal, contains = harness.Must, harness.Equal, harness.Contains

func TestMain(m *testing.M) { harness.Main(m) }

// onEachPyinfra runs a test with the pinned pyinfra on PATH, and with the oldest.
func onEachPyinfra(t *testing.T, test func(*testing.T, *harness.Project)) {
	t.Parallel()
	for name, program := range map[string]string{"pinned": pinnedPyinfra(t), "oldest": oldestPyinfra(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.Env = append(p.Env, "PATH="+strings.TrimSuffix(program, "/pyinfra")+":"+os.Getenv("PATH"))
			test(t, p)
		})
	}
}

func pinnedPyinfra(t *testing.T) string {
	program, err := exec.LookPath("pyinfra")
	if err != nil {
		harness.Lacks(t, "pyinfra")
	}
	return program
}

func oldestPyinfra(t *testing.T) string {
	program := os.Getenv("NOPY_TEST_OLDEST_PYINFRA")
	if program == "" {
		harness.Lacks(t, "NOPY_TEST_OLDEST_PYINFRA")
	}
	return program
}

// run runs another program in the project, and returns all that it prints.
func run(p *harness.Project, program string, arguments ...string) string {
	p.T.Helper()
	command := exec.Command(program, arguments...)
	command.Dir, command.Env = p.Dir, p.Env
	output, err := command.CombinedOutput()
	if err != nil {
		p.T.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func TestScripts(t *testing.T) { harness.RunScripts(t) }
