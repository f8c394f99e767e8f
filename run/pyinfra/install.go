package pyinfra

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"nopy/internal/cache"
)

//go:embed requirements.txt
var requirements string

// readyMarker is written last, so a set-up that was cut short is never used.
const readyMarker = "ready"

var pin = regexp.MustCompile(`(?m)^pyinfra==\S+`)

// Wanted names what nopy installs for itself.
func (m Machine) Wanted() string {
	return strings.Join(append([]string{pin.FindString(requirements)}, m.Requirements...), ", ")
}

func (m Machine) pinnedDir() string {
	return m.Cache.Path("pyinfra", requirements+strings.Join(slices.Sorted(slices.Values(m.Requirements)), "\n"))
}

// Pinned returns nopy's own copy of pyinfra, or nil if it is not set up.
func (m Machine) Pinned() *Installation {
	marker := filepath.Join(m.pinnedDir(), readyMarker)
	name, err := os.ReadFile(marker)
	bin := filepath.Join(m.pinnedDir(), string(name), "bin")
	installation := &Installation{Executable: filepath.Join(bin, "pyinfra"), Python: filepath.Join(bin, "python"), Pinned: true}
	_, noPython := os.Stat(installation.Python) // the Python that it links to may be gone
	_, noPyinfra := os.Stat(installation.Executable)
	if m.Cache == "" || errors.Join(err, noPython, noPyinfra) != nil {
		return nil
	}
	return installation
}

// Install sets up the pinned pyinfra in the cache, or waits for another nopy that is doing so.
func (m Machine) Install(ctx context.Context) (*Installation, error) {
	if m.Cache == "" {
		return nil, cache.ErrUnavailable
	}
	opening, wayOut := "No pyinfra on PATH: setting", "or put "+m.Wanted()+" on PATH"
	if len(m.Requirements) > 0 {
		opening, wayOut = "Setting", "check pyinfra.requirements in the config too"
	} else if _, skipReason := m.OnPath(ctx); skipReason != "" {
		m.notifyOnce(skipReason)
		opening, wayOut = "Setting", wayOut+", where "+skipReason
	}
	m.Notify(fmt.Sprintf("%s up %s in %s (only this once)", opening, m.Wanted(), m.pinnedDir()))
	lock := flock.New(m.pinnedDir() + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, err
	}
	if ready := m.Pinned(); ready != nil {
		return ready, nil
	}
	if err := m.setUp(ctx); err != nil {
		return nil, fmt.Errorf("cannot set up pyinfra: %w\nit needs uv, or Python %s or later with venv and pip; %s", err, oldestPython, wayOut)
	}
	return m.Pinned(), nil
}

func (m Machine) setUp(ctx context.Context) error {
	// The installer of a nopy that was killed may still be writing, so each attempt has a folder of its own.
	_ = os.RemoveAll(m.pinnedDir())
	if err := os.MkdirAll(m.pinnedDir(), 0o700); err != nil {
		return err
	}
	venv, err := os.MkdirTemp(m.pinnedDir(), "venv-")
	if err != nil {
		return err
	}
	python, pins := filepath.Join(venv, "bin", "python"), venv+".txt"
	if err := os.WriteFile(pins, []byte(requirements), 0o600); err != nil {
		return err
	}
	commands := [][]string{
		{"uv", "venv", "--quiet", "--no-project", "--python", ">=" + oldestPython, venv},
		{"uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python, "-r", pins},
	}
	if _, err := exec.LookPath("uv"); err != nil {
		base, err := m.suitablePython(ctx)
		if err != nil {
			return err
		}
		commands = [][]string{{base, "-m", "venv", venv}, {python, "-m", "pip", "install", "--quiet", "--no-user", "--disable-pip-version-check", "-r", pins}}
	}
	commands[1] = append(commands[1], m.Requirements...)
	for _, words := range append(commands, []string{python, "-c", "import pyinfra_cli"}) {
		command := m.command(ctx, words[0], words[1:]...)
		command.Dir, command.SysProcAttr = m.pinnedDir(), &syscall.SysProcAttr{Setpgid: true}
		command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, lastLines(output))
		}
	}
	return os.WriteFile(filepath.Join(m.pinnedDir(), readyMarker), []byte(filepath.Base(venv)), 0o600)
}

// suitablePython returns the first Python on PATH that is new enough and can make an environment with pip.
func (m Machine) suitablePython(ctx context.Context) (string, error) {
	// A version manager's shim may choose by the folder, so the answer is the program behind it.
	const question = "import ensurepip, platform, sys, venv; print(platform.python_version() + ' ' + sys.executable)"
	refusals := []string{"no Python on PATH will do"}
	for _, python := range pythonsOnPath() {
		output, err := m.command(ctx, python, "-I", "-c", question).Output()
		version, program, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err != nil:
			refusals = append(refusals, python+" does not start, or lacks venv or ensurepip")
		case isOlder(version, oldestPython):
			refusals = append(refusals, python+" is "+version)
		default:
			return program, nil
		}
	}
	return "", errors.New(strings.Join(refusals, "\n  "))
}

// pythonsOnPath puts each python3 before those with a version in their names.
func pythonsOnPath() (pythons []string) {
	for _, name := range []string{"python3", "python3.[1-9][0-9]", "python"} {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if !filepath.IsAbs(dir) { // it would be a project's own program
				continue
			}
			found, _ := fs.Glob(os.DirFS(dir), name) // the pattern is valid
			for _, file := range found {
				pythons = append(pythons, filepath.Join(dir, file))
			}
		}
	}
	return pythons
}
