package manual_test

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"

	"nopy/test/harness"
)

const (
	enter  = "\r"
	tick   = " "
	down   = "\x1b[B"
	wipe   = "\x15"
	escape = "\x1b"
	ctrlC  = "\x03"
	yes    = "y" + enter
	// agreement is the question that follows the plan.
	agreement = "Run it?"
)

// sitting is nopy on an 80x24 terminal, with its standard output in a pipe.
type sitting struct {
	t             *testing.T
	command       *exec.Cmd
	keyboard, tty *os.File
	modes         *term.State
	stdout        strings.Builder
	exited, drawn chan struct{}

	mutex sync.Mutex
	raw   strings.Builder
	// seen is how much of the screen's text earlier waits have used up.
	seen int
}

func sitDown(p *harness.Project, arguments ...string) *sitting {
	p.T.Helper()
	return sitDownTo(p, p.Command(arguments...))
}

func sitDownTo(p *harness.Project, command *exec.Cmd) *sitting {
	t := p.T
	t.Helper()
	keyboard, tty, err := pty.Open()
	must(t, err)
	must(t, pty.Setsize(tty, &pty.Winsize{Cols: 80, Rows: 24}))
	s := &sitting{t: t, command: command, keyboard: keyboard, tty: tty, exited: make(chan struct{}), drawn: make(chan struct{})}
	s.modes, err = term.GetState(int(keyboard.Fd()))
	must(t, err)
	s.command.Env = append([]string{"TERM=xterm-256color"}, command.Env...)
	s.command.Stdin, s.command.Stdout, s.command.Stderr = tty, &s.stdout, tty
	s.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, s.command.Start())
	go func() { _, _ = io.Copy(s, keyboard); close(s.drawn) }()
	go func() { _, _ = s.command.Wait(), tty.Close(); close(s.exited) }()
	t.Cleanup(func() { _, _ = s.command.Process.Kill(), keyboard.Close(); <-s.exited })
	return s
}

func (s *sitting) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.raw.Write(data)
}

// shown returns all the text that has been on the screen.
func (s *sitting) shown() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return ansi.Strip(s.raw.String())
}

// on waits for a text to appear, and then presses keys.
func (s *sitting) on(text, keys string) *sitting {
	s.t.Helper()
	if !harness.Eventually(func() bool { return strings.Contains(s.shown()[s.seen:], text) }) {
		s.t.Fatalf("never saw %q after\n%s", text, s.shown())
	}
	s.seen += strings.Index(s.shown()[s.seen:], text) + len(text)
	_, err := s.keyboard.WriteString(keys)
	must(s.t, err)
	return s
}

// end waits for nopy to exit, which it cannot while a prompt is unanswered, and returns what it showed.
func (s *sitting) end(status int) string {
	s.t.Helper()
	if !harness.Eventually(func() bool { return isClosed(s.exited) && isClosed(s.drawn) }) {
		s.t.Fatalf("nopy still waits after\n%s", s.shown())
	}
	if got := s.command.ProcessState.ExitCode(); got != status {
		s.t.Fatalf("exit status %d, want %d, after\n%s", got, status, s.shown())
	}
	if modes, _ := term.GetState(int(s.keyboard.Fd())); !reflect.DeepEqual(modes, s.modes) {
		s.t.Error("the terminal's modes were not restored")
	}
	return s.shown()
}

func isClosed(channel chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func expectShown(t *testing.T, screen string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			t.Errorf("%q does not show in\n%s", text, screen)
		}
	}
}

// repeat gives a shell the command that nopy printed for repeating a run, and returns its standard output.
func repeat(p *harness.Project, screen, moreFlags string, env ...string) string {
	p.T.Helper()
	_, rest, _ := strings.Cut(screen, "To repeat this run")
	_, line, found := strings.Cut(strings.ReplaceAll(strings.TrimSpace(rest), "\r\n", "\n"), "\n")
	if !found {
		p.T.Fatalf("want a command at the end of\n%s", screen)
	}
	var stderr strings.Builder
	command := exec.Command("sh", "-c", line+" "+moreFlags)
	command.Dir, command.Env, command.Stderr = p.Dir, slices.Concat(p.Env, env), &stderr
	stdout, err := command.Output()
	if err != nil {
		p.T.Fatalf("%s: %v\n%s", line, err, &stderr)
	}
	return string(stdout)
}
