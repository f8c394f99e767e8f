// Package prompt asks a person which cubes to deploy, where, and with which
// values. Every prompt is a page of huh controls on the terminal device, so the
// standard streams stay free for pipes.
package prompt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"nopy/internal/display"
)

// ErrCancelled is returned when the person presses Esc or Ctrl-C.
var ErrCancelled = errors.New("cancelled")

// The size assumed of a terminal that reports none.
const (
	defaultWidth  = 80
	defaultHeight = 24
)

// Terminal shows one prompt at a time and restores the device after each. When
// a prompt's context ends first, the prompt returns the context's cause.
type Terminal struct {
	tty *os.File
	env []string
}

// New returns a Terminal that reads from and draws on tty alone.
func New(tty *os.File, env []string) *Terminal {
	// Bubble Tea would take a nil environment for the process's own.
	return &Terminal{tty: tty, env: append([]string{}, env...)}
}

// ask shows the controls on one page until each has an acceptable answer.
func (t *Terminal) ask(ctx context.Context, title string, controls ...control) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(controls) == 0 {
		return nil
	}
	page := newPage(title, controls)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	program := tea.NewProgram(page,
		tea.WithInput(keyboard{t.tty, reading.Err, stopReading}), tea.WithOutput(t.tty), tea.WithEnvironment(t.env),
		tea.WithColorProfile(t.colors()), tea.WithFilter(assumeSize), tea.WithoutSignalHandler())
	// A message, unlike tea.WithContext, lets the page erase itself and stop reading.
	defer context.AfterFunc(reading, func() { program.Send(cancelMsg{}) })()
	_, err := program.Run()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("cannot prompt on the terminal: %w\nName the cubes and --host, and pass -D", err)
	case page.state != answered:
		return ErrCancelled
	}
	return nil
}

// keyboard lends the device to one page. A reader that outlived its page would
// swallow keys meant for the next prompt or for sudo.
type keyboard struct {
	*os.File
	ended func() error
	end   func()
}

// Read implements io.Reader. A terminal that hangs up cancels the page.
func (k keyboard) Read(buffer []byte) (int, error) {
	if k.ended() != nil {
		return 0, io.EOF
	}
	n, err := k.File.Read(buffer)
	if err != nil {
		k.end()
	}
	return n, err
}

// recap leaves a line that says what was chosen on the page just erased.
func (t *Terminal) recap(label string, chosen []string) {
	if len(chosen) > 0 {
		_, _ = fmt.Fprintf(t.tty, "%s: %s\n", label, display.Line(strings.Join(chosen, ", ")))
	}
}

func (t *Terminal) colors() colorprofile.Profile {
	if slices.ContainsFunc(t.env, func(entry string) bool {
		value, found := strings.CutPrefix(entry, "NO_COLOR=")
		return found && value != "" || entry == "TERM=dumb"
	}) {
		return colorprofile.ASCII
	}
	return colorprofile.ANSI
}

func assumeSize(_ tea.Model, msg tea.Msg) tea.Msg {
	if size, ok := msg.(tea.WindowSizeMsg); ok {
		return tea.WindowSizeMsg{Width: cmp.Or(size.Width, defaultWidth), Height: cmp.Or(size.Height, defaultHeight)}
	}
	return msg
}
