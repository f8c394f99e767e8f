//go:build library

package library

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/test/harness"
)

const lockTasks = `const waits = (name) => 'touch /tmp/' + name + '-began; until test -e /tmp/' + name + '-may-end; do sleep 0.05; done';
export default [
  { id: 'note', remote: true, run: 'true' },
  { id: 'hold', remote: true, run: waits('hold') },
  { id: 'regroup', remote: true, sudo: true, run: 'groupadd -f shop; usermod -aG shop admin' },
  { id: 'renewed', remote: true, run: 'id -nG | grep -q shop; ' + waits('renewed') },
  { id: 'reboot', deploy: 'reboot.py' },
  { id: 'rebooted', remote: true, run: waits('rebooted') },
  { id: 'alone', remote: true, run: 'mkdir /tmp/alone; sleep 1; rmdir /tmp/alone' },
  { id: 'root-here', remote: true, sudo: true, unless: 'test -e /root/made', run: 'test "$(id -u)" = 0; echo "$WORD" > /root/made' },
];`

func (h *host) writeLockProject() {
	writeFile(h.T, filepath.Join(h.home, ".nopyrc.json"), `{"lock": "shop", "env": {"WORD": "it's $a"}}`)
	writeFile(h.T, filepath.Join(h.home, "nopyfile.mjs"), lockTasks)
	writeFile(h.T, filepath.Join(h.home, "reboot.py"), "from pyinfra.operations import server\nserver.reboot(delay=3, _sudo=True)\n")
}

func (h *host) start(args ...string) *exec.Cmd {
	h.Helper()
	command := h.command(args...)
	harness.Must(h.T, command.Start())
	h.Cleanup(func() { _ = command.Process.Kill() })
	return command
}

// whileIn checks that another account is refused while a task waits, and then lets the task end.
func (h *host) whileIn(task string, other *host) {
	h.Helper()
	began := h.ssh("-o", "BatchMode=yes", "-i", h.key, "root@"+hostAddress, "test -e /tmp/"+task+"-began")
	if !harness.Eventually(func() bool { time.Sleep(time.Second); return exec.Command(began.Path, began.Args[1:]...).Run() == nil }) {
		h.Fatalf("%s never began", task)
	}
	other.refuses("is locked", "note")
}

func TestLockHoldsAcrossAccountsLoginsAndAReboot(t *testing.T) {
	admin := boot(t, "admin")
	admin.writeLockProject()
	admin.standInForReboot()
	root := *admin
	root.login = "root"

	admin.ends("changed", "root-here")
	admin.ends("unchanged", "root-here")
	admin.expect("cat /root/made", "it's $a")

	killed := root.start("hold")
	root.whileIn("hold", admin)
	harness.Must(t, killed.Process.Kill())
	admin.refuses("whose command runs there as process", "note")
	admin.sh("touch /tmp/hold-may-end")
	admin.ends("changed", "note", "--wait", "30s")

	holder := admin.start("regroup", "renewed", "reboot", "rebooted")
	for _, task := range []string{"renewed", "rebooted"} {
		admin.whileIn(task, &root)
		admin.sh("touch /tmp/" + task + "-may-end")
	}
	harness.Must(t, holder.Wait())
	root.ends("changed", "note")
}

func TestLockTwoRunsThatWantEachOthersHostsBothEnd(t *testing.T) {
	h, state := boot(t, "root"), setting(t, "STATE")+"-second"
	h.writeLockProject()
	t.Cleanup(func() { local(t, "./host", "down", state) })
	local(t, "./host", "up", setting(t, "IMAGE"), state, "4", "second")
	writeFile(t, filepath.Join(h.home, ".ssh", "config"), "Host *\nUser root\nPort "+sshPort+"\nIdentityFile "+h.key+"\nIdentityFile "+state+"/key\n")
	writeFile(t, h.knownHosts(), local(t, "ssh-keyscan", "-p", sshPort, hostAddress, "192.0.2.4")+"\n")
	var runs []*exec.Cmd
	var said [4]strings.Builder
	for i := range said {
		hosts := []string{hostAddress + ",192.0.2.4", "192.0.2.4," + hostAddress}[i%2]
		runs = append(runs, nopy(t, h.home, nil, "alone", "--host", hosts, "--wait", "3m"))
		runs[i].Stderr = &said[i]
		harness.Must(t, runs[i].Start())
	}
	waited := 0
	for i, command := range runs {
		if err := command.Wait(); err != nil {
			t.Errorf("%v\n%s", err, &said[i])
		}
		waited += strings.Count(said[i].String(), "Waiting up to")
	}
	if waited == 0 {
		t.Error("no run had to wait, so the test shows nothing")
	}
}
