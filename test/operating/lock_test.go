package operating

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"nopy/test/harness"
	"nopy/test/sshd"
)

// locking is a project with a lock of its own, and a server on this machine.
type locking struct {
	*harness.Project
	server *sshd.Server
	name   string
}

// holdScript names its process in the file holding, and waits for the file go.
const holdScript = `echo $$ > holding; until test -e go || ! test -e holding; do sleep 0.02; done`

func newLocking(t *testing.T) locking {
	t.Parallel()
	p, name := harness.NewProject(t), "test-"+rand.Text()
	server := harness.StartServer(t, t.TempDir(), sshd.Options{Addresses: 2})
	t.Cleanup(server.Stop)
	t.Cleanup(func() { os.RemoveAll("/tmp/nopy-lock-" + name) })
	p.Write(".nopyrc.json", fmt.Sprintf(`{"lock": %q, "hosts": [%q], "cubeDirs": ["cubes"], "env": {"ssh_key": %q}}`, name, server.Host(1), server.KeyFile))
	p.Cube("cube", "", harness.Recorder(p.Dir+"/log"))
	p.Write("nopyfile.mjs", `const remote = { remote: true, dir: import.meta.dirname };
		export default [
			{ id: 'hold', ...remote, run: '`+holdScript+`' },
			{ id: 'hold-elsewhere', dependencies: [['hold', {}, { on: '`+server.Host(1)+`' }]] },
			{ id: 'outdate', ...remote, run: 'echo >> ~/.profile' },
			{ id: 'hold-here', run: 'echo > holding; until test -e go; do sleep 0.02; done' },
			{ id: 'note', ...remote, run: 'echo note >> log' },
			{ id: 'fragile', ...remote, run: 'test -e mended; echo fragile >> log' },
			{ id: 'local', run: 'echo local >> log' },
			{ id: 'nested', run: 'nopy note --host @local --no-save-history' },
			{ id: 'daemon', ...remote, run: 'sleep 60 >/dev/null 2>&1 & echo $! > daemon' },
		]`)
	return locking{p, server, name}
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

func TestTheLockOfAKilledRunLastsUntilItsCommandHasEnded(t *testing.T) {
	for _, way := range []string{"over ssh", "here", "after a new login", "by a second name", "in a cube", "on a terminal"} {
		t.Run(way, func(t *testing.T) {
			l := newLocking(t)
			host, arguments := l.server.Host(0), []string{"daemon", "hold"}
			cube := "from pyinfra.operations import server\nserver.shell(%q, _chdir=%q, _get_pty=%s)"
			switch way {
			case "here":
				host = "@local"
			case "after a new login":
				arguments = []string{"daemon", "outdate", "hold"}
			case "by a second name":
				arguments = []string{"daemon", "hold-elsewhere"}
			case "in a cube":
				l.Cube("holding", "", fmt.Sprintf(cube, holdScript, l.Dir, "False"))
				arguments[1] = "holding"
			case "on a terminal":
				l.Cube("holding", "", fmt.Sprintf(cube, "trap '' HUP; "+holdScript, l.Dir, "True"))
				arguments[1] = "holding"
			}
			holder := l.hold(append(arguments, "--host", host)...)
			defer exec.Command("sh", "-c", "kill "+l.Read("daemon")).Run() //nolint:errcheck // it ends by itself
			harness.Must(t, holder.Process.Kill())
			_ = holder.Wait()
			refused := l.Run(1, "note", "--host", host, "--wait", "500ms")
			harness.Contains(t, refused.Stderr, "is locked", "whose command runs there as process "+l.Read("holding"))
			if l.releaseTakesLock() {
				t.Error("the release's script got the lock")
			}

			// The daemon lives on, and does not hold it.
			l.Write("go", "")
			l.Run(0, "note", "--host", host, "--wait", "30s")
		})
	}
}

// asRelease returns a shell that takes the lock with the script of commit 36e87ec, and then runs a command.
func (l locking) asRelease(then string) *exec.Cmd {
	return exec.Command("sh", "-c", `. testdata/released/lock.sh; nopy_lock "$0" 'RELEASETOKEN ada@laptop (process 1)' && `+then, l.name)
}

func (l locking) releaseTakesLock() bool {
	l.T.Helper()
	command := l.asRelease("true")
	if said, _ := command.CombinedOutput(); command.ProcessState.ExitCode() > 1 {
		l.T.Fatalf("%s", said)
	}
	return command.ProcessState.Success()
}

func TestTheReleaseAndThisVersionKeepEachOtherOut(t *testing.T) {
	l := newLocking(t)
	release := l.asRelease("echo && cat")
	input, err := release.StdinPipe()
	harness.Must(t, err)
	output, err := release.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, release.Start())
	_, err = output.Read(make([]byte, 1))
	harness.Must(t, err)
	harness.Contains(t, l.Run(1, "note", "--host", l.server.Host(0)).Stderr, "is held by ada@laptop (process 1)\n")

	// A nopy that one of the release's tasks starts is let in.
	nested := l.Command("note", "--host", l.server.Host(0))
	nested.Env = append(slices.Clone(l.Env), "NOPY_LOCK_TOKENS=RELEASETOKEN")
	harness.Must(t, nested.Run())

	// The link that the release leaves behind locks nothing.
	input.Close()
	harness.Must(t, release.Wait())
	holder := l.hold("hold", "--host", l.server.Host(0))
	if l.releaseTakesLock() {
		t.Error("the release's script got the lock")
	}
	l.Write("go", "")
	harness.Must(t, holder.Wait())
	if !harness.Eventually(l.releaseTakesLock) {
		t.Error("the lock outlasts the run")
	}
}

func TestARunThatCannotHoldAllItsLocksChangesNothing(t *testing.T) {
	l := newLocking(t)
	const hosts = 10
	var names []string
	for i := range hosts {
		names = append(names, fmt.Sprint("h", i))
	}
	l.Write("../.home/.ssh/config", fmt.Sprintf("Host h*\nHostName 127.0.0.1\nPort %d\nUser %s\n", l.server.Port, l.server.User))
	outcomes := map[int]bool{}
	for _, limit := range []string{"32", "56", "200"} {
		l.Write("log", "")
		command := l.Command()
		command.Path, command.Args = "/bin/sh", []string{"sh", "-c", `ulimit -n $0 && exec nopy note --wait 30s --host $1`, limit, strings.Join(names, ",")}
		said, err := command.CombinedOutput()
		ran := strings.Count(l.Read("log"), "note")
		outcomes[ran] = true
		if err == nil && ran != hosts || err != nil && ran != 0 {
			t.Fatalf("with %s descriptors %d hosts were changed: %v\n%s", limit, ran, err, said)
		}
		if err != nil {
			harness.Contains(t, string(said), "too many open files", "nothing was changed", "ulimit -n")
		}
	}
	if len(outcomes) != 2 {
		t.Errorf("the limits led only to %v", outcomes)
	}
}

func TestARunNeverBlocksItself(t *testing.T) {
	l := newLocking(t)
	l.Run(0, "note", "cube", "nested", "--host", l.server.Host(0)+","+l.server.Host(1)+",@local", "--parallel", "3")
	if got := strings.Count(l.Read("log"), "note"); got != 4 {
		t.Errorf("note ran %d times, want 4", got)
	}
}
