package attach

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

const usesSudo = `
{ id: 'task', remote: true, sudo: true, secrets: ['TOKEN'], schema: z.object({ TOKEN: z.string() }), run: 'echo "$(id -un) $TOKEN" >task; echo said >&2' },
{ id: 'reads', remote: true, run: 'true', outputs: { WHO: { run: 'id -un | tee output', sudo: true } } },
{ id: 'rescued', remote: true, sudo: true, run: 'true', onFailure: [({ exec }) => exec('task')] },
{ id: 'daemon', remote: true, sudo: true, run: 'sleep 300 & echo $! >daemon; echo last words >&2' },`

const sudoCube = `import io
from pyinfra import host
from pyinfra.operations import files, python, server
files.put(io.BytesIO(b"x" * 100_000), "large", _sudo=True)
files.put(io.BytesIO(b"small"), "small", _sudo=True)
server.shell("cat >input", _stdin="a line", _sudo=True)
server.shell("test -t 0 && test -t 1 && test -t 2 && id -un >terminal", _get_pty=True, _sudo=True)
server.shell("id -un >/run/home/login", _use_sudo_login=True, _sudo=True)
python.call(lambda: host.run_shell_command("id -un >bare 2>/dev/null", _shell_executable=None, _sudo=True))
`

func sudoSite(t *testing.T, sudo, sudoers string) *site {
	s := newSite(t, sudo, sudoers)
	s.tasks(usesSudo)
	s.setenv("NOPY_SECRET_TOKEN", "zq-token")
	return s
}

func TestSudoGetsThePasswordAndNothingElse(t *testing.T) {
	harness.Need(t, "pyinfra")
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := sudoSite(t, sudo, "")
		s.Cube("cube", "", sudoCube)
		s.setenv("NOPY_SUDO_PASSWORD", password)
		said := s.Run(0, "task", "reads", "cube", "--host", "db").Stderr
		contains(t, said, "\n    said\n")
		equal(t, "what was written", s.remote("task")+s.remote("output")+s.remote("small")+s.remote("input")+s.remote("terminal")+s.remote("login")+s.remote("bare"),
			"root zq-token\nroot\nsmalla line\nroot\nroot\nroot\n")
		equal(t, "the large file", s.remote("large"), strings.Repeat("x", 100_000))
		result := s.Run(1, "exec", "--host", "db", "--sudo", "--", "id -un; echo own >&2; exit 117")
		equal(t, "exec's streams", result.Stdout+result.Stderr, "root\nown\n✗ "+s.server.Host(0)+": exit status 117\n")
		s.expectAttempts(0, password)
	})
}

func TestAWrongSudoPasswordCostsOneAttempt(t *testing.T) {
	harness.Need(t, "pyinfra")
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := sudoSite(t, sudo, "")
		s.Cube("cube", "", sudoCube)
		s.Cube("lenient", "", "from pyinfra.operations import server\nserver.shell(['false', 'false'], _sudo=True, _success_exit_codes=[0, 1], _get_pty=True)\n")
		contains(t, s.Run(1, "task", "--host", "db").Stderr, "set NOPY_SUDO_PASSWORD")
		s.expectAttempts(0)

		s.setenv("NOPY_SUDO_PASSWORD", "mistyped")
		for _, line := range []string{"cube", "lenient", "reads", "rescued task cube -c", "exec --sudo id"} {
			contains(t, s.Run(1, append(strings.Fields(line), "--host", "db")...).Stderr, "the sudo password is wrong")
			s.expectAttempts(1, "mistyped")
		}
		equal(t, "what ran", s.remote("task")+s.remote("output")+s.remote("large"), "")

		// Two slips leave the third attempt for the right one.
		s.Run(1, "task", "--host", "db")
		s.Run(1, "task", "--host", "db")
		s.setenv("NOPY_SUDO_PASSWORD", password)
		s.Run(0, "--resume")
		equal(t, "the task's file", s.remote("task"), "root zq-token\n")
	})
}

func TestSudoThatAllowsOneTry(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := sudoSite(t, sudo, "Defaults passwd_tries=1")
		s.setenv("NOPY_SUDO_PASSWORD", "mistyped")
		contains(t, s.Run(1, "rescued", "--host", "db").Stderr, "the sudo password is wrong")
		s.expectAttempts(1, "mistyped")
	})
}

func TestASudoPasswordThatChangesDuringTheRunCostsOneAttempt(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := newSite(t, sudo, "")
		shadow := filepath.Join(s.server.Home, "..", "shadow") // the server's own
		s.tasks(usesSudo + `{ id: 'change', remote: true, sudo: true, run: 'echo tester:other:1:::::: >"` + shadow + `"; rm given' },`)
		s.setenv("NOPY_SECRET_TOKEN", "zq-token")
		s.setenv("NOPY_SUDO_PASSWORD", password)
		contains(t, s.Run(1, "change", "rescued", "--host", "db").Stderr, "the sudo password is wrong")
		s.expectAttempts(1, password)
	})
}

// A rule that spells out a command must still fit, and must not make anybody type a password.
func TestSudoRulesThatNeedNoPassword(t *testing.T) {
	harness.Need(t, "pyinfra")
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := sudoSite(t, sudo, "tester ALL=(ALL) NOPASSWD: /usr/bin/id -un")
		s.Cube("narrow", "", "from pyinfra import host\nhost.run_shell_command('/usr/bin/id -un >narrow', _shell_executable=None, _sudo=True)\n")
		s.Run(0, "narrow", "--host", "db")
		equal(t, "who ran it", s.remote("narrow"), "root\n")
		s.expectAttempts(0)
		s.setenv("NOPY_SUDO_PASSWORD", password)
		s.Run(0, "task", "--host", "db")
		equal(t, "the task's file", s.remote("task"), "root zq-token\n")
	})
}

func TestSudoThatForbidsTheCommandIsQuoted(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := sudoSite(t, sudo, "tester ALL=(ALL) !/usr/bin/sh, !/bin/sh")
		s.setenv("NOPY_SUDO_PASSWORD", password)
		said := s.Run(1, "task", "--host", "db").Stderr
		if !strings.Contains(said, "not allowed") && !strings.Contains(said, "afraid I can't") || strings.Contains(said, "nopy-asks") || strings.Contains(said, "Password:") {
			t.Errorf("want only sudo's refusal in\n%s", said)
		}
	})
}

func TestATaskUnderSudoIsOverWhenItsScriptHasEnded(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := sudoSite(t, sudo, "")
		s.setenv("NOPY_SUDO_PASSWORD", password)
		contains(t, s.Run(0, "daemon", "--host", "db").Stderr, "last words", "still holds its output")
		if !running(s.remote("daemon")) {
			t.Fatal("the daemon has ended")
		}
		s.shell(0, "kill "+s.remote("daemon"))
	})
}

func TestASignalLetsACommandUnderSudoCleanUp(t *testing.T) {
	forEachSudo(t, func(t *testing.T, sudo string) {
		s := newSite(t, sudo, "")
		s.tasks(`{ id: 'slow', remote: true, sudo: true, run: 'trap "echo bye >&2; echo cleaned >cleaned; exit" TERM; sleep 300 & echo $! >pid; wait' }`)
		s.setenv("NOPY_SUDO_PASSWORD", password)
		nopy := s.Command("slow", "--host", "db")
		must(t, nopy.Start())
		eventually(t, "the task", func() bool { return s.remote("pid") != "" })
		must(t, nopy.Process.Signal(os.Interrupt))
		_ = nopy.Wait()
		if nopy.ProcessState.ExitCode() != 130 || running(s.remote("pid")) || s.remote("cleaned") != "cleaned\n" {
			t.Errorf("%s; the child runs: %v; cleaned up: %q", nopy.ProcessState, running(s.remote("pid")), s.remote("cleaned"))
		}
	})
}

// With no shell of pyinfra's, the account's own reads the line that starts sudo.
func TestSudoThroughAnyLoginShell(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"zsh", "fish", "tcsh"} {
		t.Run(shell, func(t *testing.T) {
			harness.Need(t, "pyinfra", shell)
			path, _ := exec.LookPath(shell)
			s := siteOf(t, &sshd.Account{Shell: path})
			s.Cube("bare", "", "from pyinfra import host\nhost.run_shell_command('id -un >bare', _shell_executable=None, _sudo=True)\n")
			s.setenv("NOPY_SUDO_PASSWORD", password)
			s.Run(0, "bare", "--host", "db")
			equal(t, "who ran it", s.remote("bare"), "root\n")
		})
	}
}

func TestSudoThatRequiresATerminal(t *testing.T) {
	harness.Need(t, "pyinfra")
	s := newSite(t, "", "Defaults requiretty")
	s.Cube("cube", "", "from pyinfra.operations import server\nserver.shell('id -un >who', _sudo=True, _get_pty=True)\n")
	s.setenv("NOPY_SUDO_PASSWORD", password)
	contains(t, s.Run(1, "exec", "--sudo", "--host", "db", "id").Stderr, "you must have a tty")
	s.Run(0, "cube", "--host", "db")
	equal(t, "who ran it", s.remote("who"), "root\n")
}

// sudo warns on a host whose name does not resolve. What follows that must not wait for the command's end.
func TestOutputThatLooksLikeSudosIsNotHeldBack(t *testing.T) {
	s := newSite(t, "", "")
	s.setenv("NOPY_SUDO_PASSWORD", password)
	for flag, text := range map[string]string{"--yes": "sudo: a warning\nown words\n", "--attach": "sudo"} {
		nopy := s.Command("exec", "--sudo", flag, "--host", "db", "--", "sh", "-c", `printf %s "$0" >&2; sleep 300`, text)
		said, err := os.Create(filepath.Join(s.Dir, "said"))
		must(t, err)
		nopy.Stderr = said
		must(t, nopy.Start())
		isShown := harness.Eventually(func() bool { return s.Read("said") == text })
		must(t, errors.Join(nopy.Process.Signal(os.Interrupt), said.Close()))
		_ = nopy.Wait()
		if !isShown {
			t.Errorf("%s: %q was held back", flag, text)
		}
	}
}
