package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"nopy/test/sshd"
)

// exec returns the arguments that run a line on the server's first addresses.
func (s *site) exec(hosts int, line string) []string {
	arguments := []string{"exec", "--ssh-key", s.server.KeyFile, "--parallel", "8"}
	for i := range hosts {
		arguments = append(arguments, "--host", s.server.Host(i))
	}
	return append(arguments, "--", line)
}

func TestExecPrintsWhatSSHDoes(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.dotSSH("known_hosts", s.server.KnownHosts(s.server.Port))
	for _, line := range []string{
		`echo $# "$unset"; false; cat`,
		"printf 'no line end'; echo warning >&2 # a comment",
		"(sleep 0.3; echo late; sleep 0.3; exec >&-; sleep 0.3; echo later >&2) & echo first",
		"sleep 5 >/dev/null 2>&1 & echo detached",
		"trap '' TERM; kill 0; echo alive",
		"(seq 100000 >&2; seq 50000) &\nseq 9 | cat >/dev/null",
	} {
		var stdout, stderr strings.Builder
		ssh := s.program("ssh", "-F", os.DevNull, "-i", s.server.KeyFile, "-o", "UserKnownHostsFile="+s.home(".ssh/known_hosts"), "ssh://"+s.server.Host(0), line)
		ssh.Stdout, ssh.Stderr = &stdout, &stderr
		must(t, ssh.Run())
		got := s.Run(0, s.exec(1, line)...)
		if got.Stdout != stdout.String() || got.Stderr != stderr.String() {
			t.Errorf("%s\nprints %.200q and %.200q, but with ssh %.200q and %.200q", line, got.Stdout, got.Stderr, &stdout, &stderr)
		}
	}
}

func TestExecTrustsNoStatusOfTheServers(t *testing.T) {
	s := newSite(t, sshd.Options{Config: []string{`ForceCommand sh -c "$SSH_ORIGINAL_COMMAND"; true`}})
	contains(t, s.Run(1, s.exec(1, "exit 255")...).Stderr, "exit status 255")
	contains(t, s.Run(1, s.exec(1, "kill -KILL $PPID")...).Stderr, "lost the connection")
}

func TestStoppingExecEndsItsProcesses(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"while it runs":             stubborn,
		"after it has left its job": `(sleep 0.5; exec sh -c 'echo $$ >/run/home/pids; exec sleep 300') &`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, withAccount(""))
			s.expectInterruptEndsAll(s.exec(1, line)...)
		})
	}
}

func TestExecAsksForEachHostsSettingsOnlyIfTheyMayDiffer(t *testing.T) {
	s := newSite(t, sshd.Options{Addresses: 3})
	ssh, _ := exec.LookPath("ssh")
	s.Write("bin/ssh", fmt.Sprintf("#!/bin/sh\necho \"$*\" >>\"$WORK/calls\"\nexec %s $OWN \"$@\"\n", ssh))
	must(t, os.Chmod(s.Dir+"/bin/ssh", 0o755))
	s.Env = append(s.Env, "PATH="+s.Dir+"/bin:"+os.Getenv("PATH"))
	s.Write(".nopyrc.json", `{"env": {"ssh_config_file": "config"}}`)
	s.Write("config", "# ProxyJump none\nHost 127.0.0.2\n  Compression yes\n  Include "+s.Dir+"/more\n")
	calls := func(included string) string {
		s.Write("more", included)
		s.Write("calls", "")
		equal(t, "answers", fmt.Sprint(strings.Count(s.Run(0, s.exec(3, "echo answer")...).Stdout, "answer")), "3")
		made := s.Read("calls")
		return fmt.Sprint(strings.Count(made, " -G "), " queries, ", strings.Count(made, "ConnectTimeout=10"), " with nopy's timeout")
	}
	equal(t, "calls", calls(""), "1 queries, 3 with nopy's timeout")
	equal(t, "calls", calls("connecttimeout=20\n"), "3 queries, 2 with nopy's timeout")

	s.Env = append(s.Env, "OWN=-oControlPath="+s.Dir+"/%h")
	contains(t, calls(""), "3 queries")
	s.Env = s.Env[:len(s.Env)-1]

	s.Write("more", "Nonsense yes\n")
	said := s.Run(1, s.exec(3, "true")...).Stderr
	if strings.Count(said, "ssh refuses its settings: "+s.Dir+"/more: line 1") != 3 || strings.Contains(said, "debug1") {
		t.Errorf("each host should get ssh's complaint alone:\n%s", said)
	}
}
