package tasks

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"nopy/test/harness"
)

func awaitFile(p *harness.Project, name string) string {
	p.T.Helper()
	if !harness.Eventually(func() bool { return strings.HasSuffix(p.Read(name), "\n") }) {
		p.T.Fatalf("%s was never written", name)
	}
	return strings.TrimSpace(p.Read(name))
}

// startInGroup starts nopy as a shell starts a job, and waits for the task to write the file ready.
func startInGroup(p *harness.Project, arguments ...string) *exec.Cmd {
	command := p.Command(arguments...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	harness.Must(p.T, command.Start())
	p.T.Cleanup(func() { _ = command.Process.Kill() })
	awaitFile(p, "ready")
	return command
}

func expectStatus(t *testing.T, command *exec.Cmd, want int) {
	t.Helper()
	_ = command.Wait()
	if command.ProcessState.ExitCode() != want {
		t.Errorf("nopy ended with %v, want the status %d", command.ProcessState, want)
	}
}

func TestASignalReachesATaskAndItsChildOnceAndNopyWaits(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		t.Run(signal.String(), func(t *testing.T) {
			p := withTasks(t, `{ id: 'long', sources: ['child.py'], run: 'python3 child.py; echo went on >> log' }, { id: 'next', run: 'echo next >> log' }`)
			p.Write("child.py", `import signal, time
seen = []
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, lambda number, _: seen.append(number))
print(file=open("ready", "w"), flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.5)
print(*seen, file=open("log", "a"), flush=True)
`)
			command := startInGroup(p, "long", "next")
			harness.Must(t, syscall.Kill(-command.Process.Pid, signal))
			expectStatus(t, command, status)
			harness.Equal(t, "what the child saw", strings.TrimSuffix(p.Read("log"), "went on\n"), strconv.Itoa(int(signal))+"\n")
		})
	}
}

func TestUnderNohupAHangUpStopsNothing(t *testing.T) {
	p := withTasks(t, `{ id: 'long', run: 'kill -HUP $PPID; sleep 0.3' }`)
	command := exec.Command("nohup", harness.Binary, "long")
	command.Dir, command.Env = p.Dir, p.Env
	harness.Must(t, command.Run())
}

func TestAnInterruptedTaskIsNotUpToDateEvenIfItExitsZero(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			p := withTasks(t, `{ id: 'build', sources: ['source'], run: 'echo ran >> log; trap "exit 0" INT; if rm hold 2>/dev/null; then echo $$ > ready; sleep 30; fi' }`)
			p.Write("source", "")
			p.Run(0, "build")
			p.Write("hold", "")
			command := startInGroup(p, "build", "--force")
			group, _ := strconv.Atoi(awaitFile(p, "ready"))
			time.Sleep(100 * time.Millisecond)
			harness.Must(t, command.Process.Signal(signal))
			_ = command.Wait()
			if signal == syscall.SIGKILL {
				harness.Must(t, syscall.Kill(-group, syscall.SIGKILL))
			}
			p.Run(0, "build")
			harness.Equal(t, "runs", p.Read("log"), "ran\nran\nran\n")
		})
	}
}

func TestASecondSignalKillsTheTaskAndItsChildren(t *testing.T) {
	p := withTasks(t, `{ id: 'deaf', run: 'trap "" TERM; (echo > ready; while :; do echo beat >> beats; sleep 0.02; done) & trap "echo > heard" TERM; while :; do wait || true; done' }`)
	command := startInGroup(p, "deaf")
	time.Sleep(100 * time.Millisecond)
	harness.Must(t, command.Process.Signal(syscall.SIGTERM))
	awaitFile(p, "heard")
	harness.Must(t, command.Process.Signal(syscall.SIGTERM))
	expectStatus(t, command, 143)
	time.Sleep(100 * time.Millisecond)
	beats := p.Read("beats")
	time.Sleep(300 * time.Millisecond)
	harness.Equal(t, "beats after the end", p.Read("beats"), beats)
}

func TestADaemonDoesNotHoldNopyUp(t *testing.T) {
	p := withTasks(t, `{ id: 'serve', secrets: ['S'], schema: z.object({ S: z.string() }), run: 'sleep 60 & echo $! > pid' }`)
	p.Run(0, "serve", "S=so-that-output-is-piped")
	pid, _ := strconv.Atoi(awaitFile(p, "pid"))
	harness.Must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestOutputThatCannotBeWrittenFailsTheRun(t *testing.T) {
	p := withTasks(t, `{ id: 'talk', secrets: ['S'], schema: z.object({ S: z.string() }), run: 'yes' }`)
	command := exec.Command("sh", "-c", `{ nopy talk S=so-that-output-is-piped; echo "status $?" >&2; } | head -n 1`)
	command.Dir, command.Env = p.Dir, p.Env
	output, _ := command.CombinedOutput()
	harness.Contains(t, string(output), "cannot write to standard output", "status 1\n")
}

func TestATaskOnAHostMaySpeakWhileItCleansUp(t *testing.T) {
	p := withTasks(t, `{ id: 'slow', remote: true, dir: import.meta.dirname, run: 'trap "sleep 0.3; echo cleaning; echo cleaned > log; exit 1" TERM; echo > ready; sleep 30 & wait' }`)
	command := startInGroup(p, "slow", "--host", "@local")
	awaitFile(p, "ready")
	harness.Must(t, command.Process.Signal(syscall.SIGTERM))
	expectStatus(t, command, 143)
	harness.Equal(t, "the log", p.Read("log"), "cleaned\n")
}
