// Package ssh tests the OpenSSH transport, with ssh itself and stock pyinfra as oracles.
package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
	"nopy/test/sshd"
)

var must, equal, contains, eventually = harness.Must, harness.Equal, harness.Contains, harness.Await

func TestMain(m *testing.M) { harness.Main(m) }

const password = `zq7 it's "$x" \ é`

const prelude = `import io, os
from pyinfra import host
from pyinfra.facts.server import Command
from pyinfra.operations import files, python, server
def note(*words):
    with open(os.environ["WORK"] + "/log", "a") as log:
        print(*words, file=log)
`

// site is a project with a server.
type site struct {
	*harness.Project
	server *sshd.Server
}

func newSite(t *testing.T, options sshd.Options) *site {
	t.Helper()
	t.Parallel()
	return plainSite(t, options)
}

func plainSite(t *testing.T, options sshd.Options) *site {
	t.Helper()
	harness.Need(t, "pyinfra", "ssh")
	s := &site{harness.NewProject(t), startServer(t, options)}
	s.Env = append(s.Env, "WORK="+s.Dir)
	return s
}

func startServer(t *testing.T, options sshd.Options) *sshd.Server {
	server := harness.StartServer(t, t.TempDir(), options)
	t.Cleanup(server.Stop)
	return server
}

func withAccount(shell string, config ...string) sshd.Options {
	return sshd.Options{Account: &sshd.Account{Name: "tester", Password: password, Shell: shell}, Config: config}
}

func (s *site) cube(id, script string) { s.Cube(id, "", prelude+script+"\n") }

// on adds the flags that deploy to the server.
func (s *site) on(arguments ...string) []string {
	return append(arguments, "--json", "--host", s.server.Host(0), "--ssh-key", s.server.KeyFile)
}

// through adds the flags that deploy to the server over a link, which it returns too.
func (s *site) through(roundTrip time.Duration, arguments ...string) ([]string, *sshd.Proxy) {
	link, err := s.server.Proxy(roundTrip)
	must(s.T, err)
	s.T.Cleanup(link.Stop)
	return append(arguments, "--json", "--host", fmt.Sprintf("%s@127.0.0.1:%d", s.server.User, link.Port), "--ssh-key", s.server.KeyFile), link
}

func (s *site) home(name string) string { return filepath.Join(s.Dir, "..", ".home", name) }

// dotSSH writes a file of the client's.
func (s *site) dotSSH(name, text string) {
	s.Write("../.home/.ssh/"+name, text)
	must(s.T, os.Chmod(s.home(".ssh/"+name), 0o600))
}

func (s *site) remote(name string) string { return filepath.Join(s.server.Home, name) }

func (s *site) useOldestPyinfra() {
	oldest := os.Getenv("NOPY_TEST_OLDEST_PYINFRA")
	if oldest == "" {
		harness.Lacks(s.T, "NOPY_TEST_OLDEST_PYINFRA")
	}
	s.Env = append(s.Env, "PATH="+filepath.Dir(oldest)+":"+os.Getenv("PATH"))
}

func (s *site) program(name string, arguments ...string) *exec.Cmd {
	command := exec.Command(name, arguments...)
	command.Dir, command.Env = s.Dir, s.Env
	return command
}

// start runs nopy in the background. finish waits for an exit status, and returns standard output.
func (s *site) start(arguments ...string) (process *os.Process, finish func(status int) string) {
	var stdout, stderr strings.Builder
	command := s.Command(arguments...)
	command.Stdout, command.Stderr = &stdout, &stderr
	must(s.T, command.Start())
	s.T.Cleanup(func() { _ = command.Process.Kill() })
	return command.Process, func(status int) string {
		s.T.Helper()
		_ = command.Wait()
		if command.ProcessState.ExitCode() != status {
			s.T.Fatalf("%s, want %d\n%s%s", command.ProcessState, status, &stdout, &stderr)
		}
		return stdout.String()
	}
}

func (s *site) expectLogins(want int) {
	s.T.Helper()
	if got := s.server.Logins(); got != want {
		s.T.Errorf("%d logins, want %d", got, want)
	}
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// await returns a file's text once it ends a line.
func await(t *testing.T, path string) string {
	t.Helper()
	eventually(t, path, func() bool { return strings.HasSuffix(read(path), "\n") })
	return read(path)
}

func words(document, path string) string {
	var found []string
	for _, item := range gjson.Get(document, path).Array() {
		found = append(found, item.String())
	}
	return strings.Join(found, " ")
}
