// Package services tests services, --watch and -q.
package services

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"nopy/test/harness"
)

var must, equal, contains = harness.Must, harness.Equal, harness.Contains

func TestMain(m *testing.M) { harness.Main(m) }

func taskFile(entries string) string {
	return "import { z } from 'zod';\nexport default [\n" + entries + "\n];\n"
}

func withTasks(t *testing.T, entries string) *harness.Project {
	t.Helper()
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("nopyfile.mjs", taskFile(entries))
	return p
}

// running is a nopy in the background, whose two streams go to one file beside the project.
type running struct {
	*harness.Project
	command *exec.Cmd
}

func start(p *harness.Project, arguments ...string) running {
	return startCommand(p, p.Command(arguments...))
}

func startCommand(p *harness.Project, command *exec.Cmd) running {
	p.T.Helper()
	output, err := os.Create(filepath.Join(p.Dir, "..", "output"))
	must(p.T, err)
	defer output.Close()
	command.Dir, command.Env, command.Stdout, command.Stderr = p.Dir, p.Env, output, output
	must(p.T, command.Start())
	p.T.Cleanup(func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
	})
	return running{p, command}
}

func (r running) output() string { return r.Read("../output") }

func (r running) until(what string, holds func() bool) {
	r.T.Helper()
	if !harness.Eventually(holds) {
		r.T.Fatalf("waited in vain for %s; nopy has printed:\n%s", what, r.output())
	}
}

func (r running) untilPrinted(texts ...string) {
	r.T.Helper()
	for _, text := range texts {
		r.until(text, func() bool { return strings.Contains(r.output(), text) })
	}
}

func (r running) untilFile(name, text string) {
	r.T.Helper()
	r.until(name+" to hold "+strconv.Quote(text), func() bool { return r.Read(name) == text })
}

// untilIdle waits for a watch to have nothing left to do.
func (r running) untilIdle() {
	r.T.Helper()
	r.until("the watch to be idle", r.isIdle)
}

func (r running) isIdle() bool { return strings.HasSuffix(r.output(), "ends the watch.\n") }

func (r running) expectExit(status int) {
	r.T.Helper()
	_ = r.command.Wait()
	if r.command.ProcessState.ExitCode() != status {
		r.T.Fatalf("nopy ended with %v, want the status %d\n%s", r.command.ProcessState, status, r.output())
	}
}

func (r running) interrupt() {
	r.T.Helper()
	must(r.T, r.command.Process.Signal(syscall.SIGINT))
	r.expectExit(130)
}

// survivors returns those of the processes in a file that still run.
func survivors(t *testing.T, pids string) (alive []string) {
	t.Helper()
	if strings.TrimSpace(pids) == "" {
		t.Fatal("no process has noted its id")
	}
	for _, pid := range strings.Fields(pids) {
		if state, _ := os.ReadFile("/proc/" + pid + "/stat"); len(state) > 0 && !strings.Contains(string(state), ") Z ") {
			alive = append(alive, pid)
		}
	}
	return alive
}

func expectGone(t *testing.T, pids string) {
	t.Helper()
	if !harness.Eventually(func() bool { return survivors(t, pids) == nil }) {
		t.Errorf("these processes have outlived nopy: %v", survivors(t, pids))
	}
}
