package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"nopy/test/sshd"
)

// stubborn leaves a child, an orphan and a process that ignores SIGTERM, and names them all in the file pids.
const stubborn = `sleep 300 & a=$!; b=$(sleep 300 >/dev/null 2>&1 & echo $!); (trap '' TERM; exec sleep 300) & echo $$ $a $b $! >/run/home/pids; wait`

func running(pid string) bool {
	stat := read("/proc/" + pid + "/stat")
	return stat != "" && !strings.Contains(stat, ") Z ")
}

// expectInterruptEndsAll stops a run whose command has written the file pids.
func (s *site) expectInterruptEndsAll(arguments ...string) {
	nopy, finish := s.start(arguments...)
	pids := strings.Fields(await(s.T, s.remote("pids")))
	must(s.T, nopy.Signal(os.Interrupt))
	finish(130)
	for _, pid := range pids {
		if running(pid) {
			s.T.Errorf("process %s of %s runs on", pid, pids)
			_ = exec.Command("kill", "-KILL", pid).Run()
		}
	}
}

func TestStoppingEndsTheRemoteCommand(t *testing.T) {
	t.Parallel()
	for name, way := range map[string]struct {
		arguments, flag, config, reason string
		status                          int
	}{
		"a signal":                     {"", "", "", "stopped", 130},
		"a signal under sudo":          {"_sudo=True", "", "MaxSessions 1", "stopped", 130},
		"a signal on a terminal":       {"_sudo=True, _get_pty=True", "", "", "stopped", 130},
		"the step's timeout":           {"_sudo=True", "--timeout=8s", "", "timed out after 8s", 1},
		"the operation's timeout":      {"_timeout=2", "", "", "the command timed out", 1},
		"a timeout that it may ignore": {"_timeout=2, _sudo=True, _ignore_errors=True", "", "", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, withAccount("", way.config))
			s.Env = append(s.Env, "NOPY_SUDO_PASSWORD="+password)
			s.Write("cubes/a/script.j2", "#!/bin/sh\necho $0 >/run/home/script\n")
			s.cube("a", fmt.Sprintf(`server.shell("sleep 300 >/dev/null 2>&1 & echo $! >daemon")
server.script_template("script.j2", unique=os.getcwd())
server.shell([%q, "touch next"], %s)`, stubborn, way.arguments))
			nopy, finish := s.start(s.on(strings.Fields("a " + way.flag)...)...)
			pids, daemon := strings.Fields(await(t, s.remote("pids"))), strings.TrimSpace(read(s.remote("daemon")))
			if way.status == 130 {
				must(t, nopy.Signal(os.Interrupt))
			}
			contains(t, words(finish(way.status), "results.0.reason"), way.reason)

			for _, pid := range append(pids, daemon) {
				if running(pid) != (pid == daemon) {
					t.Errorf("process %s of %s, with the daemon %s: running is %v", pid, pids, daemon, running(pid))
				}
				if number, _ := strconv.Atoi(pid); running(pid) {
					_ = syscall.Kill(number, syscall.SIGKILL)
				}
			}
			for _, gone := range []string{s.remote("next"), strings.TrimSpace(await(t, s.remote("script")))} {
				if _, err := os.Stat(gone); err == nil {
					t.Errorf("%s is there", gone)
				}
			}
		})
	}
}

// Both links freeze before the other tests start, so that the wait overlaps them. The step's timeout would give another reason.
func TestFrozenLinkFailsTheStep(t *testing.T) {
	var finishes []func(int) string
	var master masters
	for _, throughMaster := range []bool{false, true} {
		s := plainSite(t, sshd.Options{})
		s.cube("a", `server.shell("echo >started; while [ -e started ]; do sleep 0.2; done")`)
		arguments, link := s.through(0, "a", "--timeout=60s")
		if throughMaster {
			master = s.masters(fmt.Sprintf("%s@127.0.0.1:%d", s.server.User, link.Port), keptMaster)
			master.open()
		}
		_, finish := s.start(arguments...)
		await(t, s.remote("started"))
		link.Freeze()
		finishes = append(finishes, finish)
	}
	t.Parallel()
	for _, finish := range finishes {
		contains(t, finish(1), "lost the connection to 127.0.0.1")
	}
	equal(t, "the master that the next run would hang on", master.pid(), "")
}
