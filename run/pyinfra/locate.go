package pyinfra

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"nopy/internal/cache"
	"nopy/internal/stamp"
)

// Machine is the computer that nopy runs on.
type Machine struct {
	Dir string
	// Env is the environment for children. It holds no secrets.
	Env   []string
	Cache cache.Dir
	// Requirements are packages that scripts need. With any, only nopy's own pyinfra will do.
	Requirements []string
	// Say tells the user of slow work.
	Say func(message string)
}

// Installation is a pyinfra and the Python that runs it.
type Installation struct {
	Executable string
	Python     string
	// Path is the module search path that pyinfra's launcher sets up, where it was asked.
	Path []string
	// Pinned is true for nopy's own copy.
	Pinned bool
}

// Find returns the pyinfra on PATH, else nopy's own copy if it is set up, else nil.
func (m Machine) Find(ctx context.Context) (*Installation, error) {
	executable, err := exec.LookPath("pyinfra")
	if err != nil || len(m.Requirements) > 0 {
		return m.Pinned(), nil //nolint:nilerr // none on PATH is no fault
	}
	if python := scriptInterpreter(executable); python != "" {
		return &Installation{Executable: executable, Python: python}, nil
	}
	return m.askForInterpreter(ctx, executable)
}

// scriptInterpreter reads the first line of a script that pip or uv wrote, which saves a start of pyinfra.
func scriptInterpreter(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n')
	python := strings.TrimPrefix(strings.TrimSpace(string(line)), "#!")
	resolved, _ := filepath.EvalSymlinks(script)
	if filepath.Dir(python) != filepath.Dir(resolved) || !strings.HasPrefix(filepath.Base(python), "python") || strings.Contains(filepath.Base(python), " ") {
		return ""
	}
	return python
}

// askForInterpreter has pyinfra itself say which Python runs it, which sees through shims and wrappers.
func (m Machine) askForInterpreter(ctx context.Context, executable string) (*Installation, error) {
	choosers := slices.DeleteFunc(slices.Clone(m.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !strings.HasSuffix(name, "PATH") && !strings.HasSuffix(name, "_VERSION") && name != "VIRTUAL_ENV"
	})
	for _, name := range []string{executable, filepath.Join(m.Dir, ".python-version"), filepath.Join(m.Dir, ".tool-versions")} {
		choosers = append(choosers, fmt.Sprint(stamp.Take(name)))
	}
	remembered := m.Cache.File("interpreter", choosers...)
	installation := &Installation{Executable: executable}
	if json.Unmarshal(remembered.Read(), installation) == nil && stamp.Of(installation.Python) != (stamp.Stamp{}) {
		return installation, nil
	}
	scripts, err := m.unpackWorker()
	if err != nil {
		return nil, err
	}
	probe := filepath.Join(scripts, "nopy_probe.py")
	output, err := m.command(ctx, executable, "@local", "--config", probe, probe).CombinedOutput()
	_, answer, _ := strings.Cut(string(output), "nopy-probe ")
	if err != nil || json.NewDecoder(strings.NewReader(answer)).Decode(installation) != nil {
		return nil, fmt.Errorf("%s does not work as pyinfra 3:\n%s\nmend it, or take it off PATH and nopy sets up its own copy", executable, lastLines(output))
	}
	text, _ := json.Marshal(installation) // it holds only strings
	remembered.Write(text)
	return installation, nil
}

// Versions returns the versions of pyinfra and of Python.
func (m Machine) Versions(ctx context.Context, installation *Installation) (pyinfra, python string, err error) {
	const report = "from importlib.metadata import version; import platform; print(version('pyinfra'), platform.python_version())"
	output, err := m.command(ctx, installation.Python, installation.arguments(report)...).CombinedOutput()
	if err != nil {
		return "", "", fmt.Errorf("%s cannot load pyinfra:\n%s\ninstall pyinfra again", installation.Python, lastLines(output))
	}
	pyinfra, python, _ = strings.Cut(strings.TrimSpace(string(output)), " ")
	return pyinfra, python, nil
}

// arguments run Python code with pyinfra's module search path, and never with the working directory on it.
func (i *Installation) arguments(code string, extraPath ...string) []string {
	path, _ := json.Marshal(append(append([]string{}, extraPath...), i.Path...)) // a JSON list of strings is Python too
	return []string{"-c", "import sys; sys.path[:] = dict.fromkeys(" + string(path) + " + [p for p in sys.path if p]); " + code}
}

func (m Machine) command(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir, command.Env = m.Dir, m.Env
	return command
}

func lastLines(output []byte) string {
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-8):], "\n  ")
}
