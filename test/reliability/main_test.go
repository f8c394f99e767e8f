// Package reliability tests nopy's promise under stress: exit status 0 means
// that everything was deployed, and any other end says what was and was not.
package reliability

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
)

var must, equal, contains, eventually = harness.Must, harness.Equal, harness.Contains, harness.Await

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }

type project struct{ *harness.Project }

func newProject(t *testing.T) project {
	t.Helper()
	t.Parallel()
	harness.Need(t, "pyinfra")
	p := project{harness.NewProject(t)}
	p.Env = append(p.Env, "WORK="+p.Dir)
	return p
}

func (p project) path(name string) string { return filepath.Join(p.Dir, name) }

// shellCube writes a cube whose one operation runs a shell command in the project's folder.
func (p project) shellCube(id, command string) {
	p.Cube(id, "", "from pyinfra.operations import server\nserver.shell(commands=[r'''cd "+p.Dir+" && "+command+" '''])\n")
}

// program returns a command that leads a process group of its own, as a shell's job does.
func (p project) program(name string, arguments ...string) *exec.Cmd {
	command := exec.Command(name, arguments...)
	command.Dir, command.Env, command.SysProcAttr = p.Dir, p.Env, &syscall.SysProcAttr{Setpgid: true}
	return command
}

// start runs nopy in the background, with its two streams in the files stdout and stderr.
func (p project) start(arguments ...string) *exec.Cmd {
	p.T.Helper()
	command := p.program("sh", append([]string{"-c", `exec nopy "$@" >stdout 2>stderr`, "sh"}, arguments...)...)
	must(p.T, command.Start())
	p.T.Cleanup(func() { _ = command.Process.Kill() })
	return command
}

// finish runs a command to its end, and expects an exit status.
func finish(t *testing.T, status int, command *exec.Cmd) (output string) {
	t.Helper()
	var seen strings.Builder
	if command.Process == nil {
		if command.Stdout == nil {
			command.Stdout = &seen
		}
		if command.Stderr == nil {
			command.Stderr = &seen
		}
		must(t, command.Start())
	}
	hung := time.AfterFunc(patience, func() { _ = command.Process.Kill() })
	defer hung.Stop()
	_ = command.Wait()
	if command.ProcessState.ExitCode() != status {
		t.Fatalf("%.300q: %s, want exit status %d\n%.2000s", command.Args, command.ProcessState, status, &seen)
	}
	return seen.String()
}

// patience only ends a test that would otherwise hang.
const patience = 2 * time.Minute

func (p project) await(file, text string) {
	p.T.Helper()
	eventually(p.T, text+" in "+file, func() bool { return strings.Contains(p.Read(file), text) })
}

// outcomes returns the statuses in each run of the history, newest first.
func (p project) outcomes() string {
	return gjson.Get(p.Run(0, "history", "--json").Stdout, "#.outcomes.#.status|@ugly").Raw
}

// needNamespace ends a test unless unshare can make a private namespace of that kind.
func needNamespace(t *testing.T, flag string) {
	if exec.Command("unshare", flag, "true").Run() != nil {
		harness.Lacks(t, "the right to unshare "+flag)
	}
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		harness.Lacks(t, "root, to act as other users")
	}
}
