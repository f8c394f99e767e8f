package reliability

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"
	"golang.org/x/term"

	"nopy/test/harness"
	"nopy/test/sshd"
)

// hangs is a shell command that writes its process id to the file pid, and stays.
const hangs = `echo $$ > pid && exec sleep 600`

// threeSteps writes the cubes first, middle and last, and returns the arguments that deploy them.
func (p project) threeSteps(middle string) []string {
	p.shellCube("first", "echo first >> log")
	p.shellCube("middle", middle)
	p.shellCube("last", "echo last >> log")
	return []string{"first", "middle", "last", "--json", "--host", "@local"}
}

func (p project) awaitPID() int {
	p.T.Helper()
	p.await("pid", "\n")
	pid, err := strconv.Atoi(strings.TrimSpace(p.Read("pid")))
	must(p.T, err)
	return pid
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "the end of the step's process", func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		return len(state) == 0 || state[0] == 'Z'
	})
}

func TestSignalStopsTheStepAndStartsNoOther(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		for whom, sign := range map[string]int{"nopy": 1, "its group": -1} {
			t.Run(fmt.Sprint(signal, " to ", whom), func(t *testing.T) {
				p := newProject(t)
				command := p.start(append(p.threeSteps(hangs), "-c")...)
				pid := p.awaitPID()
				must(t, syscall.Kill(sign*command.Process.Pid, signal))
				finish(t, 128+int(signal), command)

				awaitEnd(t, pid)
				equal(t, "steps", p.Read("log"), "first\n")
				equal(t, "history", p.outcomes(), `[["changed","interrupted","skipped"]]`)
				equal(t, "result", gjson.Get(p.Read("stdout"), "[success,results.#.status]").Raw, `[false,["changed","interrupted","skipped"]]`)
				contains(t, p.Read("stderr"), "--resume")
			})
		}
	}
}

// stubborn is a deploy script that notes a signal, and goes on without ever yielding.
const stubborn = `import os, signal
def write(name, text):
    with open(os.environ["WORK"] + "/" + name, "w") as file:
        print(text, file=file)
signal.signal(signal.SIGINT, lambda *_: write("log", "signalled"))
write("pid", os.getpid())
while True:
    pass
`

func TestSecondSignalKillsAtOnce(t *testing.T) {
	p := newProject(t)
	p.Cube("stubborn", "", stubborn)
	command := p.start("stubborn", "--host", "@local")
	pid := p.awaitPID()
	// Two different signals cannot be merged into one on their way.
	must(t, command.Process.Signal(syscall.SIGINT))
	must(t, command.Process.Signal(syscall.SIGTERM))
	_ = command.Wait()
	awaitEnd(t, pid)
	if status := command.ProcessState.ExitCode(); status != 130 && status != 143 || strings.Contains(p.Read("stderr"), "Summary") {
		t.Errorf("exit status %d, after:\n%s", status, p.Read("stderr"))
	}
	equal(t, "history", p.outcomes(), `[["pending"]]`)
}

func TestNoWorkerOutlivesAKill(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a command", "busy Python", "busy Python, not forked"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			arguments := p.threeSteps(hangs)
			if strings.HasPrefix(name, "busy") {
				p.Cube("middle", "", stubborn)
			}
			if strings.HasSuffix(name, "not forked") {
				p.Env = append(p.Env, "NOPY_NO_FORK=1")
			}
			command := p.start(arguments...)
			pid := p.awaitPID()
			must(t, command.Process.Kill())
			awaitEnd(t, pid)
			equal(t, "steps", p.Read("log"), "first\n")
			equal(t, "history", p.outcomes(), `[["changed","pending","pending"]]`)
		})
	}
}

func TestSignalWhilePlanning(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"hook", "secret source"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.Cube("hook", "before: [() => { console.log('planning'); for (;;); }]", "")
			p.Cube("secret source", "schema: z.object({ TOKEN: z.string() })", "")
			p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "secretSources": {"TOKEN": {"command": ["sh", "-c", "`+hangs+`"]}}}`)
			command := p.start(name, "--host", "@local", "--json")
			if name == "hook" {
				p.await("stderr", "planning")
			} else {
				defer awaitEnd(t, p.awaitPID())
			}
			must(t, command.Process.Signal(syscall.SIGTERM))
			finish(t, 143, command)
			equal(t, "success", gjson.Get(p.Read("stdout"), "success").Raw, "false")
			equal(t, "history", p.Read(".nopy.history.json"), "")
		})
	}
}

// onTerminal starts nopy on a new terminal, whose output goes to the file screen.
func (p project) onTerminal(arguments ...string) (command *exec.Cmd, keyboard *os.File, modes func() string) {
	keyboard, device, err := pty.Open()
	must(p.T, err)
	p.T.Cleanup(func() { keyboard.Close(); device.Close() })
	must(p.T, pty.Setsize(keyboard, &pty.Winsize{Rows: 24, Cols: 100}))
	screen, err := os.Create(p.path("screen"))
	must(p.T, err)
	go func() {
		defer screen.Close()
		_, _ = io.Copy(screen, keyboard)
	}()
	command = p.Command(arguments...)
	command.Env = append(command.Env, "TERM=xterm")
	command.Stdin, command.Stdout, command.Stderr = device, device, device
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return command, keyboard, func() string {
		state, err := term.GetState(int(device.Fd()))
		must(p.T, err)
		return fmt.Sprint(*state)
	}
}

func TestSignalAtAPromptRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"form": "", "password": "import getpass; getpass.getpass('The question: ')"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.Cube("form", "schema: z.object({ A: z.string().describe('The question') })", script)
			p.Cube("password", "", script)
			command, _, modes := p.onTerminal(name, "--host", "@local")
			before := modes()
			must(t, command.Start())
			p.await("screen", "The question")
			eventually(t, "the prompt to take over the terminal", func() bool { return modes() != before })
			must(t, command.Process.Signal(syscall.SIGTERM))
			finish(t, 143, command)

			equal(t, "terminal modes", modes(), before)
			eventually(t, "the cursor to show again", func() bool {
				return strings.LastIndex(p.Read("screen"), "\x1b[?25h") >= strings.LastIndex(p.Read("screen"), "\x1b[?25l")
			})
		})
	}
}

func TestCrashedWorkerFailsOnlyItsStep(t *testing.T) {
	p := newProject(t)
	p.Cube("killed", "", "import os; os.kill(os.getpid(), 9)")
	p.Cube("vanishes", "", "import os; os._exit(0)")
	p.Cube("orphan", "", "import os; os.kill(os.getppid(), 9)") // its parent is the fork server
	p.shellCube("last", "echo last >> log")
	result := p.Run(1, "killed", "vanishes", "orphan", "last", "--host", "@local", "-c")
	contains(t, result.Stderr, "killed on @local failed: the pyinfra worker ended without a result")
	equal(t, "history", p.outcomes(), `[["failed","failed","unchanged","changed"]]`)
}

func TestCrashedWorkerLeavesNothingDeploying(t *testing.T) {
	p := newProject(t)
	command := p.start(p.threeSteps(`echo $$ > pid && kill -9 $(ps -o sid= -p $$) && exec sleep 600`)...)
	finish(t, 1, command)
	awaitEnd(t, p.awaitPID())
	equal(t, "history", p.outcomes(), `[["changed","failed","skipped"]]`)
}

func TestConnectionCutMidStep(t *testing.T) {
	t.Parallel()
	const waits = `echo $$ > pid; while [ -e pid ]; do sleep 0.05; done`
	for _, during := range []string{"an operation", "a fact"} {
		t.Run(during, func(t *testing.T) {
			p := newProject(t)
			server := harness.StartServer(t, t.TempDir(), sshd.Options{})
			t.Cleanup(server.Stop)
			link, err := server.Proxy(0)
			must(t, err)
			t.Cleanup(link.Stop)
			arguments := p.threeSteps(waits)
			if during == "a fact" {
				p.Cube("middle", "", "from pyinfra import host\nfrom pyinfra.facts.server import Command\nhost.get_fact(Command, 'cd "+p.Dir+" && "+waits+"')")
			}
			arguments[len(arguments)-1] = fmt.Sprintf("%s@127.0.0.1:%d", server.User, link.Port)
			command := p.start(append(arguments, "--ssh-key", server.KeyFile)...)
			p.awaitPID()
			link.Cut()
			finish(t, 1, command)
			equal(t, "history", p.outcomes(), `[["changed","failed","skipped"]]`)
		})
	}
}

func TestClosedStreamsLoseNoHistory(t *testing.T) {
	p := newProject(t)
	arguments := p.threeSteps("true")
	reader, unread, err := os.Pipe()
	must(t, err)
	defer unread.Close()
	reader.Close()

	command := p.Command(arguments...)
	command.Stdout = unread
	contains(t, finish(t, 1, command), "Summary: 3 changed", "standard output")

	command = p.Command(arguments...)
	command.Stderr = unread
	equal(t, "success", gjson.Get(finish(t, 0, command), "success").Raw, "true")
	equal(t, "history", p.outcomes(), `[["changed","changed","changed"],["changed","changed","changed"]]`)

	for _, arguments := range [][]string{{"first", "--host", "@local", "-P"}, {"graph"}, {"history"}, {"list"}} {
		command = p.Command(arguments...)
		command.Stdout = unread
		contains(t, finish(t, 1, command), "standard output")
	}
}
