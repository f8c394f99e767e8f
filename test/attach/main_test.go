// Package attach tests what passes between nopy and a command: sudo's password, with each kind of sudo, and nopy's own input and output.
package attach

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

var must, equal, contains, eventually = harness.Must, harness.Equal, harness.Contains, harness.Await

func TestMain(m *testing.M) { harness.Main(m) }

const password = `:zq7 it's "$x" \ é`

// lockingPAM locks the account at the third failure, as a hardened host does. It also writes down each password that it is given.
const lockingPAM = `auth requisite pam_faillock.so preauth nodelay
auth optional pam_exec.so expose_authtok quiet /bin/sh -c [tr -d '\0' >>/run/home/given; echo >>/run/home/given]
auth [success=1 default=ignore] pam_unix.so nodelay try_first_pass
auth [default=die] pam_faillock.so authfail nodelay
auth sufficient pam_faillock.so authsucc
account required pam_permit.so
session required pam_permit.so
`

// site is a project with a server, whose account needs a password for sudo.
type site struct {
	*harness.Project
	server *sshd.Server
}

// newSite takes the path of a sudo, or "" for this machine's.
func newSite(t *testing.T, sudo, sudoers string, config ...string) *site {
	t.Helper()
	return siteOf(t, &sshd.Account{Sudo: sudo, Sudoers: "Defaults use_pty\n" + sudoers}, config...)
}

func siteOf(t *testing.T, account *sshd.Account, config ...string) *site {
	t.Helper()
	t.Parallel()
	harness.Need(t, "ssh")
	account.Name, account.Password, account.PAM = "tester", password, lockingPAM
	s := &site{harness.NewProject(t), harness.StartServer(t, t.TempDir(), sshd.Options{Account: account, Addresses: 2, Config: config})}
	t.Cleanup(s.server.Stop)
	s.Write("../.home/.ssh/known_hosts", s.server.KnownHosts(s.server.Port))
	s.Write(".nopyrc.json", fmt.Sprintf(`{"cubeDirs": ["cubes"], "groups": {"db": {"hosts": [%q]}, "both": {"hosts": [%[1]q, %q]}}, "env": {"ssh_key": %q}}`,
		s.server.Host(0), s.server.Host(1), s.server.KeyFile))
	return s
}

// forEachSudo runs a test with this machine's sudo, and with each sudo-rs that scripts/test has built.
func forEachSudo(t *testing.T, test func(t *testing.T, sudo string)) {
	t.Parallel()
	t.Run("sudo", func(t *testing.T) { test(t, "") })
	others := filepath.SplitList(os.Getenv("NOPY_TEST_SUDO_RS"))
	for _, program := range others {
		t.Run(filepath.Base(filepath.Join(program, "..", "..")), func(t *testing.T) { test(t, program) })
	}
	if len(others) == 0 {
		t.Run("sudo-rs", func(t *testing.T) { harness.Lacks(t, "NOPY_TEST_SUDO_RS") })
	}
}

func (s *site) tasks(entries string) {
	s.Write("nopyfile.mjs", "import { z } from 'zod';\nexport default [\n"+entries+"\n];\n")
}

func (s *site) setenv(name, value string) { s.Env = append(s.Env, name+"="+value) }

func (s *site) remote(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.server.Home, name))
	return string(text)
}

// feed runs nopy with input from a pipe, and expects an exit status.
func (s *site) feed(input io.Reader, status int, arguments ...string) harness.Result {
	s.T.Helper()
	command := s.Command(arguments...)
	command.Stdin = input
	return finish(s.T, command, status)
}

// shell runs a line that uses nopy, and expects an exit status.
func (s *site) shell(status int, line string) harness.Result {
	s.T.Helper()
	command := exec.Command("bash", "-o", "pipefail", "-c", line)
	command.Dir, command.Env = s.Dir, s.Env
	return finish(s.T, command, status)
}

func finish(t *testing.T, command *exec.Cmd, status int) harness.Result {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr, command.SysProcAttr = &stdout, &stderr, &syscall.SysProcAttr{Setsid: true}
	_ = command.Run()
	if command.ProcessState.ExitCode() != status {
		t.Fatalf("%q: %s, want %d\n%.2000s%.5000s", command.Args[1:], command.ProcessState, status, &stdout, &stderr)
	}
	return harness.Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: status}
}

// expectAttempts checks how many failures pam_faillock has counted and which passwords sudo has been given, and forgets both.
func (s *site) expectAttempts(failures int, given ...string) {
	s.T.Helper()
	counted := s.Run(0, "exec", "--host", "db", "--", "/usr/sbin/faillock --user tester | grep -c ' V$'; /usr/sbin/faillock --user tester --reset; :").Stdout
	equal(s.T, "failed attempts", counted, strconv.Itoa(failures)+"\n")
	lines := slices.Compact(strings.Split(strings.TrimSuffix(s.remote("given"), "\n"), "\n"))
	equal(s.T, "what sudo was given", strings.Join(lines, "|"), strings.Join(given, "|"))
	_ = os.Remove(filepath.Join(s.server.Home, "given")) // there may be none
}

func running(pid string) bool {
	stat, _ := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/stat")
	return len(stat) > 0 && !strings.Contains(string(stat), ") Z ")
}
