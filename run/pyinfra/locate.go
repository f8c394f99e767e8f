package pyinfra

import (
	"bufio"
	"cmp"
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
	// Notify tells the user of slow work.
	Notify func(message string)
}

// Installation is a pyinfra and the Python that runs it.
type Installation struct {
	Executable string
	Python     string
	// Path is the module search path that pyinfra's launcher sets up, where it was asked.
	Path []string
	// Pinned is true for nopy's own copy.
	Pinned bool
	// skipReason says why that is used although there is one on PATH.
	skipReason string
}

// Find returns the pyinfra on PATH if it will do, else nopy's own copy if that is set up, else nil.
func (m Machine) Find(ctx context.Context) (*Installation, error) {
	installation, skipReason := m.OnPath(ctx)
	if installation != nil || ctx.Err() != nil {
		return installation, context.Cause(ctx)
	}
	installation = m.Pinned()
	if installation != nil {
		installation.skipReason = skipReason
	}
	return installation, nil
}

// OnPath returns the pyinfra on PATH, or else why that will not do. With none, or with requirements, it returns neither.
func (m Machine) OnPath(ctx context.Context) (_ *Installation, skipReason string) {
	executable, _ := exec.LookPath("pyinfra")
	if !filepath.IsAbs(executable) || len(m.Requirements) > 0 {
		return nil, ""
	}
	installation, err := m.installationOf(ctx, executable)
	if err == nil {
		var report Report
		report, err = m.Examine(ctx, installation)
		err = cmp.Or(err, report.Unsupported())
	}
	if err != nil {
		return nil, fmt.Sprint(executable, " ", err)
	}
	return installation, ""
}

// notifyOnce says why the pyinfra on PATH is passed over, unless an earlier run has said the same.
func (m Machine) notifyOnce(skipReason string) {
	if skipReason == "" {
		return
	}
	if told := m.Cache.File("told", skipReason); told.Read() == nil {
		m.Notify("Using nopy's own pyinfra: " + skipReason + ".")
		told.Write([]byte(skipReason))
	}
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

// installationOf finds the Python behind an executable. If need be it has pyinfra itself say, which sees through shims and wrappers.
func (m Machine) installationOf(ctx context.Context, executable string) (*Installation, error) {
	if python := scriptInterpreter(executable); python != "" {
		return &Installation{Executable: executable, Python: python}, nil
	}
	cacheKey := slices.DeleteFunc(slices.Clone(m.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !strings.HasSuffix(name, "PATH") && !strings.HasSuffix(name, "_VERSION") && name != "VIRTUAL_ENV"
	})
	for _, name := range []string{executable, filepath.Join(m.Dir, ".python-version"), filepath.Join(m.Dir, ".tool-versions")} {
		cacheKey = append(cacheKey, fmt.Sprint(stamp.Take(name)))
	}
	remembered := m.Cache.File("interpreter", cacheKey...)
	installation := &Installation{Executable: executable}
	if json.Unmarshal(remembered.Read(), installation) == nil && stamp.Of(installation.Python) != (stamp.Stamp{}) {
		return installation, nil
	}
	scripts, err := m.unpackWorker()
	if err != nil {
		return nil, fmt.Errorf("cannot be examined: %w", err)
	}
	config := filepath.Join(scripts, "nopy_probe.py")
	if err := m.probe(ctx, installation, executable, "@local", "--config", config, config); err != nil {
		return nil, err
	}
	text, _ := json.Marshal(installation) // it holds only strings
	remembered.Write(text)
	return installation, nil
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
