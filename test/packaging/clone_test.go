//go:build packaging

package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestInstallFromClone(t *testing.T) {
	nopy := installFromClone(t)
	scenarios := map[string]func(*testing.T, machine){
		"first run":             firstRun,
		"concurrent first runs": concurrentFirstRuns,
		"killed first run":      killedFirstRun,
	}
	for _, installer := range []string{"pip", "uv"} {
		for name, scenario := range scenarios {
			t.Run(installer+"/"+name, func(t *testing.T) {
				m := newMachine(t, nopy)
				if installer == "uv" {
					must(t, os.Symlink(need(t, "uv"), filepath.Join(m.bin, "uv")))
				}
				scenario(t, m)

				environments := m.environments()
				if len(environments) != 1 {
					t.Fatalf("virtual environments in the home: %v; want one", environments)
				}
				settings, err := os.ReadFile(environments[0])
				must(t, err)
				if strings.Contains(string(settings), "\nuv = ") != (installer == "uv") {
					t.Errorf("not set up with %s:\n%s", installer, settings)
				}
			})
		}
	}
}

func TestRequirementsGetAnEnvironmentOfTheirOwn(t *testing.T) {
	m := newMachine(t, installFromClone(t))
	must(t, os.Symlink(need(t, "uv"), filepath.Join(m.bin, "uv")))
	for name, text := range map[string]string{
		".nopyrc.json":   `{"cubeDirs": ["a"], "pyinfra": {"requirements": ["humanize"]}}`,
		"a/manifest.mjs": "export default { name: 'a' };",
		"a/deploy.py":    "import humanize\nassert humanize.ordinal(3) == '3rd'\n",
		"bin/pyinfra":    "#!/bin/sh\nexit 1\n",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(m.home, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(m.home, name), []byte(text), 0o755))
	}
	must(t, os.Symlink(filepath.Join(m.home, "bin/pyinfra"), filepath.Join(m.bin, "pyinfra"))) // one on PATH must not be used
	output(t, m.command("a", "--host", "@local"))
	if report := output(t, m.command("doctor")); !strings.Contains(report, "humanize") || len(m.environments()) != 1 {
		t.Fatalf("environments: %v\n%s", m.environments(), report)
	}
	script := exec.Command("sh", "-c", output(t, m.command("a", "--host", "@local", "-P")))
	script.Env = m.command().Env
	output(t, script)

	pins, err := os.ReadFile(filepath.Join(checkout(t), "run/pyinfra/requirements.txt"))
	must(t, err)
	installed, _ := filepath.Glob(filepath.Join(filepath.Dir(m.environments()[0]), "lib/*/site-packages/*.dist-info"))
	for _, path := range installed {
		pin := strings.NewReplacer("-", "==", "_", "-").Replace(strings.ToLower(strings.TrimSuffix(filepath.Base(path), ".dist-info")))
		if !strings.HasPrefix(pin, "humanize==") && !strings.Contains(string(pins), "\n"+pin) {
			t.Errorf("%s is not pinned", pin)
		}
	}
}

// installFromClone builds the last commit, and leaves no source for the binary to lean on.
func installFromClone(t *testing.T) string {
	t.Helper()
	clone, bin := t.TempDir(), t.TempDir()
	output(t, exec.Command(need(t, "git"), "clone", "--quiet", "file://"+checkout(t), clone))
	install := exec.Command("go", "install", ".")
	install.Dir = clone
	install.Env = append(os.Environ(), "GOBIN="+bin)
	output(t, install)
	must(t, os.RemoveAll(clone))
	return filepath.Join(bin, "nopy")
}

func announcesSetUp(d deploy) bool {
	return strings.Contains(strings.ToLower(d.log.String()), "setting up pyinfra")
}

func firstRun(t *testing.T, m machine) {
	output(t, m.command("-C", filepath.Join(checkout(t), "examples", "hello"), "graph", "site"))
	if found := m.environments(); len(found) > 0 {
		t.Errorf("planning set up %v", found)
	}

	first := m.startDeploy(t)
	first.mustSucceed(t)
	if !announcesSetUp(first) {
		t.Errorf("the first run does not say that it sets up pyinfra:\n%s", first.log)
	}
	second := m.startDeploy(t)
	second.mustSucceed(t)
	if announcesSetUp(second) {
		t.Errorf("the second run sets up pyinfra again:\n%s", second.log)
	}
}

func concurrentFirstRuns(t *testing.T, m machine) {
	one, other := m.startDeploy(t), m.startDeploy(t)
	one.mustSucceed(t)
	other.mustSucceed(t)
}

func killedFirstRun(t *testing.T, m machine) {
	killed := m.startDeploy(t)
	// Once the environment exists its packages are still to come.
	deadline := time.Now().Add(2 * time.Minute)
	for len(m.environments()) == 0 && time.Now().Before(deadline) {
		time.Sleep(2 * time.Millisecond)
	}
	killed.kill()
	if len(m.environments()) == 0 || killed.cmd.ProcessState.Exited() || len(killed.written()) > 0 {
		t.Fatalf("the run was not killed during its set-up: %v\n%s", killed.cmd.ProcessState, killed.log)
	}

	next := m.startDeploy(t)
	next.mustSucceed(t)
	if !announcesSetUp(next) {
		t.Errorf("the next run took the unfinished set-up for a finished one:\n%s", next.log)
	}
}
