package operating

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

// locking is a project with a lock of its own, and a server on this machine.
type locking struct {
	*harness.Project
	server *sshd.Server
}

func newLocking(t *testing.T) locking {
	t.Parallel()
	p, name := harness.NewProject(t), "test-"+rand.Text()
	server := harness.StartServer(t, t.TempDir(), sshd.Options{Addresses: 2})
	t.Cleanup(server.Stop)
	t.Cleanup(func() { os.RemoveAll("/tmp/nopy-lock-" + name) })
	p.Write(".nopyrc.json", fmt.Sprintf(`{"lock": %q, "cubeDirs": ["cubes"], "env": {"ssh_key": %q}}`, name, server.KeyFile))
	p.Cube("cube", "", harness.Recorder(p.Dir+"/log"))
	p.Write("nopyfile.mjs", `const remote = { remote: true, dir: import.meta.dirname };
		export default [
			{ id: 'hold', ...remote, run: 'echo > holding; until test -e go || ! test -e holding; do sleep 0.02; done' },
			{ id: 'hold-here', run: 'echo > holding; until test -e go; do sleep 0.02; done' },
			{ id: 'note', ...remote, run: 'echo note >> log' },
			{ id: 'fragile', ...remote, run: 'test -e mended; echo fragile >> log' },
			{ id: 'local', run: 'echo local >> log' },
			{ id: 'nested', run: 'nopy note --host @local --no-save-history' },
			{ id: 'daemon', ...remote, run: 'sleep 60 >/dev/null 2>&1 & echo $! > daemon' },
		]`)
	return locking{p, server}
}

// hold starts a run and returns when its task waits for the file go.
func (l locking) hold(arguments ...string) *exec.Cmd {
	l.T.Helper()
	command := l.Command(arguments...)
	harness.Must(l.T, command.Start())
	l.T.Cleanup(func() { l.Write("go", ""); _ = command.Wait() })
	if !harness.Eventually(func() bool { return l.Read("holding") != "" }) {
		l.T.Fatal("the holder never began")
	}
	return command
}

func TestASecondDeployChangesNothingAndSaysWhoHoldsTheLock(t *testing.T) {
	l := newLocking(t)
	holder := l.hold("note", "hold-here", "--host", l.server.Host(0))
	for _, host := range []string{l.server.Host(1), "@local"} {
		refused := l.Run(1, "local", "note", "--host", host)
		harness.Contains(t, refused.Stderr, host+" is locked", fmt.Sprintf("(process %d) since 20", holder.Process.Pid), "--wait")
	}
	l.Write("inventory.py", fmt.Sprintf("hosts = ['@local', (%q, {'ssh_port': %d})]", l.server.Addresses[0], l.server.Port))
	harness.Contains(t, l.Run(1, "local", "cube", "--host", "inventory.py", "--wait", "300ms").Stderr, "Waiting up to 300ms", l.server.Addresses[0]+" is locked")
	harness.Contains(t, l.Run(1, "note", "--host", "@local", "--wait", "300ms").Stderr, "Waiting up to 300ms")
	harness.Equal(t, "what ran", l.Read("log"), "note\n")

	// These take no lock.
	l.Run(0, "local")
	l.Run(0, "note", "--host", "@local", "--check")
	l.Run(0, "exec", "--host", "@local", "--", "true")

	waiter := l.Command("note", "--host", l.server.Host(1), "--wait", "1m")
	said, err := waiter.StderrPipe()
	harness.Must(t, err)
	harness.Must(t, waiter.Start())
	for text, next := "", make([]byte, 999); !strings.Contains(text, "Waiting"); {
		n, err := said.Read(next)
		harness.Must(t, err)
		text += string(next[:n])
	}
	l.Write("go", "")
	harness.Must(t, waiter.Wait())
	harness.Equal(t, "what ran", l.Read("log"), "note\nlocal\nnote\n")
}

func TestAKilledRunLeavesNoLockThoughItsCommandRunsOn(t *testing.T) {
	for _, local := range []bool{false, true} {
		t.Run(fmt.Sprint("local ", local), func(t *testing.T) {
			l, host := newLocking(t), "@local"
			if !local {
				host = l.server.Host(0)
			}
			holder := l.hold("daemon", "hold", "--host", host)
			defer exec.Command("sh", "-c", "kill "+l.Read("daemon")).Run() //nolint:errcheck // it ends by itself
			harness.Must(t, holder.Process.Kill())
			l.Run(0, "note", "--host", host, "--wait", "5s")
		})
	}
}

func TestARunNeverBlocksItself(t *testing.T) {
	l := newLocking(t)
	l.Run(0, "note", "cube", "nested", "--host", l.server.Host(0)+","+l.server.Host(1)+",@local", "--parallel", "3")
	if got := strings.Count(l.Read("log"), "note"); got != 4 {
		t.Errorf("note ran %d times, want 4", got)
	}
}
