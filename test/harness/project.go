package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Project is a folder to run nopy in, for tests that a script cannot express.
type Project struct {
	T   *testing.T
	Dir string
	Env []string
}

// NewProject returns a project whose config names its cubes folder.
func NewProject(t *testing.T) *Project {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	env, err := environment(base)
	if err != nil {
		t.Fatal(err)
	}
	p := &Project{T: t, Dir: filepath.Join(base, "project"), Env: env}
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"]}`)
	p.Write("cubes/.keep", "")
	return p
}

// Write writes a file, with its folders, below the project.
func (p *Project) Write(name, text string) {
	p.T.Helper()
	path := filepath.Join(p.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		p.T.Fatal(err)
	}
}

// Read returns a file's text, or "" if there is no such file.
func (p *Project) Read(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Dir, name))
	return string(text)
}

// Cube writes a cube. properties are those of its manifest besides the name, with z and uniqid in scope.
func (p *Project) Cube(id, properties, script string) {
	p.T.Helper()
	p.Write("cubes/"+id+"/manifest.mjs", manifest(id, properties))
	p.Write("cubes/"+id+"/deploy.py", script)
}

func manifest(id, properties string) string {
	return "import { Manifest, output, uniqid } from '@bitsquare/nopy-cubes'; import { z } from 'zod';\n" +
		"export default Manifest({ name: 'The " + id + " cube', " + properties + " });\n"
}

// Recorder returns a deploy script that appends a line to the file log: the
// cube's folder, the host, and host.data as JSON, less pyinfra's own ssh_ keys.
// It fails instead while there is a file named like the log, with ".fail-" and the folder after it.
func Recorder(log string) string {
	return `import json, os
from pyinfra import host
# The switch stands for a fault on the host, so it is tested in a way that no fingerprint sees.
assert not os.access(r"""` + log + `.fail-""" + os.path.basename(os.getcwd()), os.F_OK), "told to fail"
data = {k: v for k, v in host.data.dict().items() if not k.startswith("ssh_")}
with open(r"""` + log + `""", "a") as log:
    print(os.path.basename(os.getcwd()), host.name, json.dumps(data, sort_keys=True), file=log)
`
}

// Command returns nopy with its arguments, ready to start in the project.
func (p *Project) Command(arguments ...string) *exec.Cmd {
	command := exec.Command(Binary, arguments...)
	command.Dir, command.Env = p.Dir, p.Env
	return command
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs nopy and expects an exit status.
func (p *Project) Run(status int, arguments ...string) Result {
	p.T.Helper()
	result := p.Try(arguments...)
	if result.Status != status {
		p.T.Fatalf("nopy %.300q: exit status %d, want %d\n%.5000s%.5000s", arguments, result.Status, status, result.Stdout, result.Stderr)
	}
	return result
}

// Try runs nopy, whatever its exit status.
func (p *Project) Try(arguments ...string) Result {
	p.T.Helper()
	var stdout, stderr strings.Builder
	command := p.Command(arguments...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		p.T.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}
