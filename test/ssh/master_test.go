package ssh

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nopy/test/sshd"
)

const keptMaster = "ControlMaster auto\nControlPersist 5m\n"

// masters is the user's side of the master connections to one destination.
type masters struct {
	*site
	dir, destination string
}

// masters writes an ssh config that has a ControlPath, and ends all masters with the test.
func (s *site) masters(destination, config string) masters {
	dir, err := os.MkdirTemp("/tmp", "master") // a socket's path must be short
	must(s.T, err)
	s.dotSSH("config", fmt.Sprintf("%sControlPath %s/%%p\nIdentityFile %s\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n",
		config, dir, s.server.KeyFile))
	m := masters{s, dir, destination}
	s.T.Cleanup(func() {
		sockets, _ := filepath.Glob(dir + "/*")
		for _, socket := range sockets {
			_ = m.ssh("-S", socket, "-O", "exit").Run()
		}
		os.RemoveAll(dir)
	})
	return m
}

func (m masters) ssh(arguments ...string) *exec.Cmd {
	return m.program("ssh", append([]string{"-F", m.home(".ssh/config"), "ssh://" + m.destination}, arguments...)...)
}

func (m masters) open() {
	must(m.T, m.ssh("-o", "ControlMaster=auto", "-o", "ControlPersist=5m", "true").Run())
}

// pid returns the process of the master that takes sessions, or "".
func (m masters) pid() string {
	said, _ := m.ssh("-O", "check").CombinedOutput()
	return strings.TrimPrefix(regexp.MustCompile(`pid=\d+`).FindString(string(said)), "pid=")
}

// session opens one of the user's own, and returns a test that it still works.
func (m masters) session() (expectAlive func()) {
	session := m.ssh("echo >session; cat")
	input, err := session.StdinPipe()
	must(m.T, err)
	var output strings.Builder
	session.Stdout = &output
	must(m.T, session.Start())
	await(m.T, m.remote("session"))
	return func() {
		_, _ = io.WriteString(input, "alive")
		input.Close()
		must(m.T, session.Wait())
		equal(m.T, "the user's session", output.String(), "alive")
	}
}

func (s *site) expectAllLoggedOut() {
	eventually(s.T, "every login to end", func() bool { return strings.Count(s.server.Log(), "\nDisconnected from user ") == s.server.Logins() })
}

func TestAMasterThatTheConfigAsksForIsStartedAndLeftOpen(t *testing.T) {
	s := newSite(t, withAccount(""))
	m := s.masters(s.server.Host(0), keptMaster)
	s.cube("a", `server.shell("test -t 1", _get_pty=True)`)
	s.Write("nopyfile.mjs", `export default [{ id: 'task', remote: true, run: 'true' }]`)
	s.Env = append(s.Env, "NOPY_SUDO_PASSWORD=zq7-secret")
	s.Run(0, s.on("a")...)
	master := m.pid()
	for _, command := range []string{"a", "task", "status"} {
		s.Run(0, s.on(command)...)
	}
	s.Run(0, s.exec(1, "true")...)
	s.cube("failing", `server.shell("false")`)
	s.Run(1, s.on("failing")...)
	m.session()()
	s.expectLogins(1)
	if !running(master) || m.pid() != master || strings.Contains(read("/proc/"+master+"/environ"), "zq7") {
		t.Errorf("the master %q is gone, or holds a secret", master)
	}
}

func TestAKeptMasterEndsWhenItsTimeIsUp(t *testing.T) {
	s := newSite(t, sshd.Options{})
	m := s.masters(s.server.Host(0), "ControlMaster auto\nControlPersist 1\n")
	s.Run(0, s.exec(1, "test -S "+m.dir+"/*")...)
	s.expectAllLoggedOut()
}

func TestWithoutBothSettingsNoLoginOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for _, config := range []string{"", "ControlMaster auto\n", "ControlPersist 5m\n", "ControlMaster autoask\nControlPersist 5m\n", keptMaster + "ControlPath none\n"} {
		t.Run(config, func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			s.masters(s.server.Host(0), config)
			s.Run(0, s.exec(1, "true")...)
			s.expectLogins(1)
			s.expectAllLoggedOut()
		})
	}
}

func TestAKeptMasterIsRetiredWhenALoginIsDue(t *testing.T) {
	t.Parallel()
	for name, logins := range map[string]int{"cube": 2, "task": 2, "failing": 2, "reconnect": 2, "exec": 1} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, withAccount(""))
			m := s.masters(s.server.Host(0), keptMaster)
			s.cube("cube", `files.line(".profile", "# changed")`)
			s.cube("reconnect", `host.disconnect(); host.connect()`)
			s.Write("nopyfile.mjs", `export default [{ id: 'task', remote: true, run: 'echo >>.profile' }, { id: 'failing', remote: true, run: 'echo >>.profile; false' }]`)
			m.open()
			old, expectAlive := m.pid(), m.session()
			switch name {
			case "exec":
				s.Run(0, s.exec(1, "echo >>.profile")...)
			case "failing":
				s.Run(1, s.on(name)...)
			default:
				s.Run(0, s.on(name)...)
			}
			s.expectLogins(logins)
			s.Run(0, s.exec(1, "true")...)
			s.expectLogins(2)
			expectAlive()
			eventually(t, "the old master's end", func() bool { return !running(old) })
		})
	}
}

func TestAMasterOpenedByHandServesUntilALoginIsDueAndStays(t *testing.T) {
	s := newSite(t, sshd.Options{})
	m := s.masters(s.server.Host(0), "")
	m.open()
	master := m.pid()
	s.cube("a", `server.shell("true")`)
	s.cube("profile", `files.line(".profile", "# changed")`)
	s.Run(0, s.on("a")...)
	s.expectLogins(1)
	s.Run(0, s.on("profile", "a")...)
	s.expectLogins(2)
	equal(t, "master", m.pid(), master)
}

func TestTheSocketOfADeadMasterIsReplaced(t *testing.T) {
	s := newSite(t, sshd.Options{})
	m := s.masters(s.server.Host(0), keptMaster)
	m.open()
	dead := m.pid()
	must(t, exec.Command("kill", "-KILL", dead).Run())
	eventually(t, "the master's end", func() bool { return !running(dead) })
	s.Run(0, s.exec(1, "true")...)
	s.Run(0, s.exec(1, "true")...)
	s.expectLogins(2)
}

func TestHostsThatTheConfigGivesOneSocketAreNotMixedUp(t *testing.T) {
	s := newSite(t, sshd.Options{Addresses: 3})
	m := s.masters(s.server.Host(0), keptMaster)
	for _, parallel := range []string{"1", "3"} {
		answers := s.Run(0, slices.Insert(s.exec(3, "echo $SSH_CONNECTION"), 1, "--parallel", parallel)...).Stdout
		contains(t, answers, " 127.0.0.1 "+fmt.Sprint(s.server.Port), " 127.0.0.2 "+fmt.Sprint(s.server.Port), " 127.0.0.3 "+fmt.Sprint(s.server.Port))
		equal(t, "master", m.pid(), "")
	}
}

// The proxy is in the process group of the ssh that nopy started, and has to outlive that.
func TestStoppingEndsTheCommandAndNotTheMaster(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"task", "cube", "exec"} {
		t.Run(step, func(t *testing.T) {
			s := newLongSite(t, true)
			m := s.masters(s.server.Host(0), keptMaster+"ProxyCommand "+s.forwarder()+"\n")
			if step == "exec" {
				s.expectInterruptEndsAll(s.exec(1, stubborn)...)
			} else {
				s.expectInterruptEndsAll(s.on(step)...)
			}
			s.Run(0, s.on("next")...)
			m.session()()
			s.expectLogins(2) // one is the proxy's
		})
	}
}

func TestAStoppedCommandThatChangedTheLoginRetiresTheMaster(t *testing.T) {
	s := lockedSite(t, fmt.Sprintf(`{ id: 'long', remote: true, run: %q }`, "echo >>.profile; "+stubborn))
	m := s.masters(s.server.Host(0), keptMaster)
	m.open()
	old := m.pid()
	s.expectInterruptEndsAll(s.on("long")...)
	eventually(t, "the old master's end", func() bool { return !running(old) })
}

const waitForGo = `echo >holding; until test -e go || ! test -e holding; do sleep 0.02; done`

func TestTheLockLastsThroughANewMasterAndNoLongerThanTheRun(t *testing.T) {
	s := lockedSite(t, `{ id: 'profile', remote: true, run: 'echo >>.profile' }, { id: 'hold', remote: true, run: '`+waitForGo+`' }, { id: 'short', remote: true, run: 'true' }`)
	s.masters(s.server.Host(0), keptMaster)
	_, finish := s.start(s.on("profile", "hold")...)
	await(t, s.remote("holding"))
	contains(t, s.Run(1, s.on("short")...).Stderr, "is locked")
	must(t, os.WriteFile(s.remote("go"), nil, 0o644))
	finish(0)
	s.Run(0, s.on("short")...)
	s.expectLogins(2)
}

func TestAKilledRunOnAMasterKeepsItsLockForOneCommandAndStartsNoOther(t *testing.T) {
	s := lockedSite(t, `{ id: 'short', remote: true, run: 'true' }`)
	s.Write(".nopyrc.json", strings.Replace(s.Read(".nopyrc.json"), "{", `{"cubeDirs": ["cubes"], `, 1))
	s.cube("long", `server.shell(["`+waitForGo+`", "echo ran >next"])`)
	s.masters(s.server.Host(0), keptMaster)
	nopy, finish := s.start(s.on("long")...)
	await(t, s.remote("holding"))
	must(t, nopy.Kill())
	finish(-1)
	contains(t, s.Run(1, s.on("short")...).Stderr, "is locked", "whose command runs there as process")
	must(t, os.WriteFile(s.remote("go"), nil, 0o644))
	eventually(t, "the run to count as cut short", func() bool {
		return strings.Contains(s.Try("status", "--host", s.server.Host(0)).Stdout, "cut short")
	})
	s.Run(0, s.on("short", "--wait=1m")...)
	equal(t, "the next command", read(s.remote("next")), "")
	s.expectLogins(1)
}

func TestAfterALostLinkANewMasterEndsTheCommand(t *testing.T) {
	s := newLongSite(t, true)
	arguments, link := s.through(0, "task", "next", "-c")
	m := s.masters(fmt.Sprintf("%s@127.0.0.1:%d", s.server.User, link.Port), keptMaster)
	_, finish := s.start(arguments...)
	await(t, s.remote("pids"))
	link.Cut()
	results := finish(1)
	equal(t, "statuses", words(results, "results.#.status"), "failed changed")
	contains(t, words(results, "results.0.reason"), "lost the connection")
	equal(t, "processes left for the next step", read(s.remote("left")), "")
	m.session()()
	s.expectLogins(2)
}
