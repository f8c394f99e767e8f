package services

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

// onHosts returns a project whose tasks find it as $P, and the flags for two hosts.
func onHosts(t *testing.T, entries string) (*harness.Project, *sshd.Server, []string) {
	p := withTasks(t, "")
	p.Write("nopyfile.mjs", taskFile(fmt.Sprintf("...[%s].map((task) => ({ ...task, ...task.run && { env: { P: %q } } }))", entries, p.Dir)))
	server := harness.StartServer(t, t.TempDir(), sshd.Options{Addresses: 2})
	t.Cleanup(server.Stop)
	p.Write(".nopyrc.json", fmt.Sprintf(`{"hostStateDir": %q}`, p.Dir+"/state"))
	return p, server, []string{"--host", server.Host(0), "--host", server.Host(1), "--ssh-key", server.KeyFile}
}

func TestARemoteServiceRunsOnAllItsHostsAtOnceAndIsNoDeploy(t *testing.T) {
	p, server, hosts := onHosts(t, `{ id: 'logs', remote: true, service: { ready: 'test $(wc -l < $P/pids) = 2' },
	  run: 'echo $$ >> $P/pids; printf "line \\033[2J\\n"; exec sleep 300' }`)
	r := start(p, append(hosts, "logs", "--parallel", "1")...)
	r.untilPrinted("["+server.Host(0)+"] line", "["+server.Host(1)+"] line", "Ctrl-C stops them")
	if strings.Contains(r.output(), "\x1b") {
		t.Errorf("a host's control character has come through: %q", r.output())
	}
	r.interrupt()
	if alive := survivors(t, p.Read("pids")); alive != nil {
		t.Errorf("these still run: %v", alive)
	}
	if strings.Contains(r.output(), "✗") {
		t.Errorf("stopping counts as a failure:\n%s", r.output())
	}
	equal(t, "history", p.Read(".nopy.history.json"), "")
}

func TestAKilledNopyLeavesNoServiceOnAHost(t *testing.T) {
	p, _, hosts := onHosts(t, `{ id: 'logs', remote: true, service: { ready: 'test $(wc -l < $P/pids) = 2' }, run: 'echo $$ >> $P/pids; exec sleep 300' }`)
	r := start(p, append(hosts, "logs")...)
	r.untilPrinted("Ctrl-C stops them")
	must(t, r.command.Process.Kill())
	expectGone(t, p.Read("pids"))
}

func TestADeployLetsGoOfItsLockWhileItsServiceRuns(t *testing.T) {
	p, _, hosts := onHosts(t, `{ id: 'ship', remote: true, run: 'echo shipped >> $P/log' },
	  { id: 'logs', remote: true, service: true, run: 'until test -e $P/speak; do sleep 0.05; done; echo still here; exec sleep 300' }`)
	r := start(p, append(hosts, "logs", "ship")...)
	r.untilPrinted("Ctrl-C stops them")
	p.Run(0, append(hosts, "ship")...)
	p.Write("speak", "")
	r.until("both hosts to speak", func() bool { return strings.Count(r.output(), "still here") == 2 })
	r.interrupt()
	equal(t, "log", p.Read("log"), strings.Repeat("shipped\n", 4))
}

func TestAResumeStartsTheServicesThatItsStepsNeed(t *testing.T) {
	p, _, hosts := onHosts(t, `
	...['tunnel', 'other'].map((id) => ({ id, service: { ready: 'test -e $P/' + id }, run: 'trap "rm $P/ID; exit" TERM; echo ID >> $P/log; touch $P/ID; sleep 300 & wait'.replaceAll('ID', id) })),
	{ id: 'first', remote: true, dependencies: ['tunnel', 'other'], run: 'echo first >> $P/log' },
	{ id: 'second', remote: true, dependencies: ['tunnel'], run: 'test -e $P/mended; test -e $P/tunnel; echo second >> $P/log' }`)
	p.Run(1, append(hosts[2:], "first", "second")...)
	p.Write("mended", "")
	p.Run(0, "--resume")
	equal(t, "log", p.Read("log"), "tunnel\nother\nfirst\ntunnel\nsecond\n")
}

func TestAServiceOnAnInventoryIsRefused(t *testing.T) {
	p := withTasks(t, `{ id: 'logs', remote: true, service: true, run: 'sleep 300' }`)
	p.Write("inventory.py", "web = ['@local']\n")
	contains(t, p.Run(1, "logs", "--host", "inventory.py").Stderr, "the service logs cannot run on")
}

func TestAServiceUnderSudoIsStopped(t *testing.T) {
	p := withTasks(t, `{ id: 'logs', remote: true, sudo: true, service: true, run: 'echo "user $(id -u) pid $$"; exec sleep 300' }`)
	server := harness.StartServer(t, t.TempDir(), sshd.Options{Account: &sshd.Account{Name: "tester", Password: "open sesame"}})
	t.Cleanup(server.Stop)
	p.Env = append(p.Env, "NOPY_SUDO_PASSWORD=open sesame")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		r := start(p, "logs", "--host", server.Host(0), "--ssh-key", server.KeyFile)
		r.untilPrinted("user 0 pid ")
		pid := regexp.MustCompile(`pid (\d+)`).FindStringSubmatch(r.output())[1]
		if survivors(t, pid) == nil {
			t.Fatal("the service does not run")
		}
		must(t, r.command.Process.Signal(signal))
		_ = r.command.Wait()
		expectGone(t, pid)
	}
}
