//go:build packaging

package packaging

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

var (
	// hiddenPrograms would do for nopy what it has to do itself.
	hiddenPrograms = regexp.MustCompile(`^(node|nodejs|npm|npx|pyinfra|uvx?|(python|pip)[\d.]*)$`)
	// networkSettings say how this machine reaches the package index.
	networkSettings = regexp.MustCompile(
		`(?i)^((PIP|UV)_\w*(INDEX|HOST|CERT|TLS|TIMEOUT|CONFIG_FILE)\w*|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE)=`)
)

// machine is a new user's account: an empty home, and Python but no Node or pyinfra.
type machine struct {
	nopy, home, bin string
}

func newMachine(t *testing.T, nopy string) machine {
	t.Helper()
	m := machine{nopy: nopy, home: t.TempDir(), bin: t.TempDir()}
	for _, dir := range []string{"/usr/bin", "/bin"} {
		programs, err := os.ReadDir(dir)
		must(t, err)
		for _, program := range programs {
			if hiddenPrograms.MatchString(program.Name()) {
				continue
			}
			if err := os.Symlink(filepath.Join(dir, program.Name()), filepath.Join(m.bin, program.Name())); !os.IsExist(err) {
				must(t, err)
			}
		}
	}
	// What is on PATH may be a version manager's shim, which needs the real home.
	python := output(t, exec.Command(need(t, "python3"), "-c", "import os, sys; print(os.path.realpath(sys.executable))"))
	must(t, os.Symlink(python, filepath.Join(m.bin, "python3")))
	return m
}

func (m machine) command(args ...string) *exec.Cmd {
	cmd := exec.Command(m.nopy, args...)
	cmd.Dir = m.home
	cmd.Env = []string{"HOME=" + m.home, "PATH=" + m.bin}
	for _, setting := range os.Environ() {
		if networkSettings.MatchString(setting) {
			cmd.Env = append(cmd.Env, setting)
		}
	}
	// A session of its own has no terminal to prompt on, and can be killed as a whole.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// environments returns the pyvenv.cfg of each virtual environment in the home, outside uv's own cache.
func (m machine) environments() []string {
	var found []string
	// A set-up may be under way, so files can vanish during the walk.
	_ = filepath.WalkDir(m.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "pyvenv.cfg" && !strings.Contains(path, "/.cache/uv/") {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// deploy is one run of the example, in a copy of its own.
type deploy struct {
	project string
	cmd     *exec.Cmd
	log     *bytes.Buffer
}

func (m machine) startDeploy(t *testing.T) deploy {
	t.Helper()
	d := deploy{project: t.TempDir(), log: &bytes.Buffer{}}
	must(t, os.CopyFS(d.project, os.DirFS(filepath.Join(checkout(t), "examples", "hello"))))
	must(t, os.RemoveAll(filepath.Join(d.project, "out")))
	d.cmd = m.command("-C", d.project, "install", "site", "-D", "--host", "@local")
	d.cmd.Stdout, d.cmd.Stderr = d.log, d.log
	must(t, d.cmd.Start())
	t.Cleanup(func() {
		if d.cmd.ProcessState == nil {
			d.kill()
		}
	})
	return d
}

func (d deploy) kill() {
	_ = syscall.Kill(-d.cmd.Process.Pid, syscall.SIGKILL)
	_ = d.cmd.Wait()
}

func (d deploy) written() []string {
	files, _ := filepath.Glob(filepath.Join(d.project, "out", "*"))
	return files
}

func (d deploy) mustSucceed(t *testing.T) {
	t.Helper()
	if err := d.cmd.Wait(); err != nil {
		t.Fatalf("deploy: %v\n%s", err, d.log)
	}
	if len(d.written()) == 0 {
		t.Fatalf("the deploy wrote nothing into out/\n%s", d.log)
	}
}

func checkout(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("../..")
	must(t, err)
	return root
}

func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	must(t, err)
	return path
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
