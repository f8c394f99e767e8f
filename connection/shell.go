package connection

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"nopy/internal/pipe"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// readLoop reads no further than each line's end, so that raw input can follow a line.
// It has nothing in it that fish or csh would read differently between single quotes.
const readLoop = `while IFS= read -r nopy_line; do eval "$nopy_line"; done`

// remoteCommand is what the account's login shell is given.
const remoteCommand = "exec sh -c '" + readLoop + "'"

// shell is a process that leads to a shell running readLoop. The shell ends when its input does, at the latest with nopy.
type shell struct {
	process          *exec.Cmd
	exited           chan struct{}
	stdin            *os.File
	stdout, stderr   *stream
	token, functions string
	terminal         bool
	// onKeptMaster is true when its login outlives the run.
	onKeptMaster bool
	// hasShellFunctions is true once it has been sent shell.sh.
	hasShellFunctions bool
	// queued goes out with the next line, and so needs no round trip of its own.
	queued string
	// self is the shell on its machine.
	self atomic.Pointer[process]
	// first is the shell that the login started. Under a lock, another runs the commands.
	first process
	// leader is the process that leads the running command's group, where it has one.
	leader atomic.Pointer[process]
	// lockedAs is the name that its processes have once it has the lock, and secured is true once they do.
	lockedAs string
	secured  bool
	// loginState is what nopy_watch printed last.
	loginState string
	// prelude is the end of what was printed before the shell answered.
	prelude tail
}

// reportProcess has a shell say what it knows of its own process.
const reportProcess = `nopy_self=; [ ! -r /proc/$$/stat ] || read -r nopy_self </proc/$$/stat; nopy_say shell $$ $PPID "$nopy_self"`

// startShell returns when the shell has answered. With an error it may return the shell too, closed, for its prelude.
func (p *Pool) startShell(ctx context.Context, process *exec.Cmd, terminal, onKeptMaster bool) (*shell, error) {
	s := &shell{process: process, exited: make(chan struct{}), token: rand.Text(), terminal: terminal, onKeptMaster: onKeptMaster, functions: p.firstFunctions(onKeptMaster)}
	isLocal := process.Args[0] == localShell
	theirIn, stdin, inErr := openInput(isLocal, terminal)
	stdout, theirOut, outErr := openOutput(isLocal)
	stderr, theirErr, errErr := os.Pipe()
	process.Stdin, process.Stdout, process.Stderr = theirIn, theirOut, theirErr
	if isLocal && terminal { // that terminal is the command's own
		process.SysProcAttr.Setctty = true
		stdout.Close()
		stdout, process.Stdout, process.Stderr = stdin, theirIn, theirIn
	}
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		err = process.Start()
	}
	pipe.CloseAll(theirIn, theirOut, theirErr)
	if err != nil {
		pipe.CloseAll(stdin, stdout, stderr)
		return nil, err
	}
	s.stdin, s.stdout, s.stderr = stdin, newStream(stdout, s.token), newStream(stderr, s.token)
	go func() {
		_ = process.Wait() // its end shows in its streams
		close(s.exited)
	}()
	if err = s.handshake(ctx, ""); err != nil {
		s.close()
		return s, err
	}
	s.first = *s.self.Load()
	return s, nil
}

// queueSetup puts what a new shell needs before the next line. first, if not empty, is the line that starts that shell.
func (s *shell) queueSetup(first string) {
	flag := ""
	if s.terminal {
		flag = "yes"
	}
	s.hasShellFunctions = false
	s.queued += fmt.Sprintf("%s\n%s; %snopy_token=%s nopy_terminal=%s; %s; ", first, defineNewline, define(s.functions), s.token, flag, reportProcess)
}

// handshake sets a shell up, and waits for its answer.
func (s *shell) handshake(ctx context.Context, first string) (err error) {
	defer context.AfterFunc(ctx, s.kill)()
	prelude := []Command{{Stdout: &s.prelude, Stderr: &s.prelude}}
	if s.terminal { // it would echo secrets, and cut long lines
		_, err = s.exchange(`stty -icanon -echo min 1; printf '\036%s done\n' `+s.token, prelude)
	}
	s.queueSetup(first)
	if err == nil {
		_, err = s.exchange("nopy_watch; nopy_mark done", prelude)
	}
	return orCause(ctx, err)
}

// restart has the login shell read its files again, as it would for each command that sshd gave it.
func (s *shell) restart(ctx context.Context) error {
	return s.handshake(ctx, `unset SHLVL; exec "${SHELL:-sh}" -c `+shellescape.Quote(remoteCommand+" "+s.lockedAs))
}

// run sends the commands in one line. If the context ends first, it calls stop. After an error the shell is of no more use.
func (s *shell) run(ctx context.Context, commands []Command, stop func() error) ([]int, error) {
	line, err := s.commandLine(commands)
	if err != nil {
		return nil, err
	}
	first := commands[0]
	if slices.ContainsFunc(commands, Command.listens) {
		line = "nopy_listen; " + line + "; nopy_end_listening"
	}
	if !s.hasShellFunctions && !first.endsShell() {
		line = define(shellFunctions) + line
		s.hasShellFunctions = true
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	stopped := make(chan error, 1)
	leaveRunning := context.AfterFunc(ctx, func() {
		stopped <- stop()
		s.kill()
	})
	var statuses []int
	switch {
	case first.Attached != nil:
		statuses, err = s.exchangeAttached(ctx, giveUp, line, first)
	case first.last:
		statuses, err = s.exchangeLast(line, first)
	default:
		statuses, err = s.exchange(line, commands)
	}
	if leaveRunning() {
		return statuses, err
	}
	if err := <-stopped; err != nil {
		return statuses, fmt.Errorf("%w; %w", context.Cause(ctx), stillRunning(err))
	}
	return statuses, context.Cause(ctx)
}

// exchangeLast has the shell exit, and passes on what the command's background jobs print until ssh ends.
func (s *shell) exchangeLast(line string, command Command) ([]int, error) {
	// The shell shares the command's process group, and must outlive a `kill 0`.
	statuses, err := s.exchange("trap : HUP INT TERM; "+line+"; exit", []Command{command})
	if err == nil {
		defer s.stdout.relay(command.Stdout)()
		defer s.stderr.relay(command.Stderr)()
		<-s.exited
	}
	return statuses, err
}

// exchange sends a line, and hands what comes back to the commands' writers.
func (s *shell) exchange(line string, commands []Command) (statuses []int, err error) {
	line = s.queued + line
	s.queued = ""
	left := &background{toShell: s.stdin}
	listener := slices.IndexFunc(commands, Command.listens)
	var helpers sync.WaitGroup
	var inputErr error
	helpers.Go(func() {
		if _, err := io.WriteString(s.stdin, line+"\n"); err == nil && !s.terminal {
			inputErr = s.sendInputs(commands)
		}
	})
	if !s.terminal {
		helpers.Go(func() {
			for i := 0; ; {
				mark, err := s.stderr.copyToMark(commands[min(i, len(commands)-1)].Stderr)
				if err != nil || mark[0] == "done" {
					return
				}
				if !left.handleMark(mark) {
					i++
				}
			}
		})
	}
	var state *strings.Builder
	for done := false; !done; {
		to := commands[min(len(statuses), len(commands)-1)].Stdout
		if state != nil {
			to = state
		}
		mark, err := s.stdout.copyToMark(to)
		if err != nil {
			s.stdin.Close()
			_ = s.stderr.file.SetReadDeadline(time.Now().Add(100 * time.Millisecond)) // a proxy may hold it open
			helpers.Wait()
			if inputErr != nil {
				return statuses, inputErr
			}
			return statuses, ErrLost
		}
		number := func(at int) int {
			n, _ := strconv.Atoi(mark[at]) // shell.sh sends numbers
			return n
		}
		switch mark[0] {
		case "shell":
			s.self.Store(&process{pid: number(1), parent: number(2), started: parseProcess(strings.Join(mark[3:], " ")).started})
		case "group":
			s.leader.Store(new(parseProcess(strings.Join(mark[1:], " "))))
		case "typing":
			go func() { _ = s.send(commands[0].Stdin) }() // the command need not read it
		case "end":
			s.leader.Store(nil)
			if len(statuses) == listener {
				left.noteEnd()
			}
			if ended := len(statuses); ended < len(commands) && commands[ended].Ended != nil {
				commands[ended].Ended()
			}
			if len(statuses) < len(commands) { // a shared sudo may fail after its last command
				statuses = append(statuses, number(1))
			}
		case "state":
			state = &strings.Builder{}
		case "done":
			done = true
		default:
			left.handleMark(mark)
		}
	}
	helpers.Wait()
	if listener >= 0 && left.finish() {
		commands[listener].OutputHeld()
	}
	if state != nil {
		s.loginState = state.String()
	}
	return statuses, nil
}

func (s *shell) sendInputs(commands []Command) error {
	for _, command := range commands {
		if !command.streamsInput() {
			continue
		}
		if err := s.send(command.Stdin); err != nil {
			return err
		}
		if command.takesSlice() {
			_, _ = io.WriteString(s.stdin, "\n") // a lost link shows in the streams
		}
	}
	return nil
}

// send streams input. The shell waits for the announced number of bytes, so it is killed if the input is shorter.
func (s *shell) send(content Content) error {
	if content == nil {
		return nil
	}
	input := &checkedWriter{to: s.stdin}
	sent, err := io.CopyBuffer(input, io.NewSectionReader(content, 0, content.Size()), make([]byte, min(content.Size()+1, 256<<10)))
	if sent == content.Size() || input.err != nil {
		return nil
	}
	s.kill()
	return errors.Join(errors.New("a file became shorter or unreadable while it was sent"), err)
}

func (s *shell) alive() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

// kill ends the local process, with any proxy of its own, and wakes whoever waits for the shell.
func (s *shell) kill() {
	if s.onKeptMaster && s.self.Load() != nil {
		_ = s.process.Process.Signal(syscall.SIGTERM) // a proxy in its group is now the master's
	} else if s.alive() {
		_ = syscall.Kill(-s.process.Process.Pid, syscall.SIGTERM) // it may just have ended
	}
	pipe.CloseAll(s.stdin, s.stdout.file, s.stderr.file)
}

// close ends an idle shell without waiting for the host. ssh still says goodbye to it.
func (s *shell) close() {
	s.stdin.Close()
	_ = s.process.Process.Signal(syscall.SIGTERM) // not its group, where this machine may have a daemon
	select {
	case <-s.exited:
	case <-time.After(time.Second):
		_ = s.process.Process.Kill()
	}
	pipe.CloseAll(s.stdout.file, s.stderr.file)
}

// orCause prefers the reason why a context ended to the error that followed from it.
func orCause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// checkedWriter remembers its first error.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.to.Write(data)
	}
	return n, w.err
}
