package prompt

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

const (
	enter    = "\r"
	down     = "\x1b[B"
	left     = "\x1b[D"
	back     = "\x1b[Z"
	end      = "\x1b[F"
	wipe     = "\x15"
	patience = 30 * time.Second
)

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

// person sits at a pseudo-terminal that answers no queries.
type person struct {
	t        *testing.T
	terminal *Terminal
	keyboard *os.File
	mu       sync.Mutex
	shown    strings.Builder
	read     int
}

func sitDown(t *testing.T, size pty.Winsize, env ...string) *person {
	t.Helper()
	keyboard, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = tty.Close(), keyboard.Close() })
	if err := pty.Setsize(tty, &size); err != nil {
		t.Fatal(err)
	}
	p := &person{t: t, terminal: New(tty, append(env, "TERM=xterm-256color")), keyboard: keyboard}
	go func() { _, _ = io.Copy(p, keyboard) }()
	return p
}

func newPerson(t *testing.T) *person { return sitDown(t, pty.Winsize{Cols: 80, Rows: 24}) }

func (p *person) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shown.Write(data)
}

func (p *person) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shown.String()
}

func (p *person) await(text string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if at := strings.Index(p.output()[p.read:], text); at >= 0 {
			p.read += at + len(text)
			return
		}
	}
	p.t.Fatalf("never saw %q in %q", text, p.output()[p.read:])
}

// converse runs a prompt against a script of pairs, a text to wait for and the
// keys to press then, and checks that the terminal is left as it was.
func converse[T any](p *person, prompt func(*Terminal) (T, error), script ...string) (T, error) {
	p.t.Helper()
	fd := int(p.terminal.tty.Fd())
	before, _ := term.GetState(fd)
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = prompt(p.terminal)
		done <- err
	}()
	for i := 0; i < len(script); i += 2 {
		p.await(script[i])
		if _, err := p.keyboard.WriteString(script[i+1]); err != nil {
			p.t.Fatal(err)
		}
	}
	select {
	case err := <-done:
		if after, _ := term.GetState(fd); !reflect.DeepEqual(before, after) {
			p.t.Error("the terminal's modes were not restored")
		}
		return result, err
	case <-time.After(patience):
		p.t.Fatalf("the prompt did not end: %q", p.output())
		return result, nil
	}
}

func expect[T any](t *testing.T, got T, err error, want T) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, %v; want %#v", got, err, want)
	}
}

func askPassword(t *Terminal) (string, error) { return t.Password(context.Background(), "Passphrase") }

func TestPasswordIsHidden(t *testing.T) {
	p := newPerson(t)
	got, err := converse(p, askPassword, "Passphrase", " zq'ü zq ", "*", enter)
	expect(t, got, err, " zq'ü zq ")
	if strings.Contains(p.output(), "z") {
		t.Errorf("the password shows in %q", p.output())
	}
}

func TestEscapeAndCtrlCCancel(t *testing.T) {
	for _, key := range []string{"\x1b", "\x03"} {
		p := newPerson(t)
		got, err := converse(p, askPassword, "Passphrase", "a", "*", key)
		if got != "" || !errors.Is(err, ErrCancelled) {
			t.Errorf("%q gave %q, %v", key, got, err)
		}
		p.await("\x1b[?25h") // the cursor is back
	}
}

func TestContextEndsAPromptWithItsCause(t *testing.T) {
	p, cause := newPerson(t), errors.New("terminated")
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		p.await("Passphrase")
		cancel(cause)
	}()
	_, err := converse(p, func(t *Terminal) (string, error) { return t.Password(ctx, "Passphrase") })
	if !errors.Is(err, cause) {
		t.Fatalf("got %v", err)
	}
}

func TestTerminalWithoutASize(t *testing.T) {
	got, err := converse(sitDown(t, pty.Winsize{}), askPassword, "Passphrase", "x"+enter)
	expect(t, got, err, "x")
}

func TestNoColor(t *testing.T) {
	color := regexp.MustCompile(`\x1b\[(\d+;)*(3|4|9|10)[0-8](;\d+)*m`)
	for env, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=yes": false} {
		p := sitDown(t, pty.Winsize{Cols: 80, Rows: 24}, env)
		_, err := converse(p, askPassword, "Passphrase", enter)
		expect(t, color.MatchString(p.output()), err, want)
	}
}

func TestAuth(t *testing.T) {
	for want, script := range map[Auth][]string{
		{}:                  {"log in", enter},
		{UsePassword: true}: {"log in", down + enter, "User name", enter},

		{UsePassword: true, User: "ann"}: {"log in", down + enter, "User name", " ann" + enter},
	} {
		got, err := converse(newPerson(t), func(term *Terminal) (Auth, error) { return term.Auth(t.Context()) }, script...)
		expect(t, got, err, want)
	}
}

func TestNoKeyIsLostBetweenPrompts(t *testing.T) {
	p := newPerson(t)
	for range 30 {
		got, err := converse(p, askPassword, "Passphrase", "x"+enter)
		expect(t, got, err, "x")
	}
}
