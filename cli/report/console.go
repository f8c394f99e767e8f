package report

import (
	"fmt"
	"strings"
	"sync"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"nopy/internal/display"
)

// Console carries nopy's own words. It is safe for concurrent use.
type Console struct {
	Printer
	// Size returns the terminal's columns and rows. It is nil when the stream is no terminal.
	Size      func() (columns, rows int)
	Debugging bool

	mutex sync.Mutex
	// footer returns the lines that stay below all others, and drawn counts those on the screen.
	footer func() []string
	drawn  int
}

// Exclusive runs write while nothing else is written, and with the footer out of its way.
func (c *Console) Exclusive(write func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.drawn > 0 {
		fmt.Fprint(c.Out, "\r"+strings.Repeat("\x1b[A\x1b[2K", c.drawn)) // line by line, or tmux keeps a copy in its history
		c.drawn = 0
	}
	write()
	if c.footer == nil {
		return
	}
	columns, rows := c.Size()
	lines := c.footer()
	if room := max(2, rows/2); len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("and %d more", len(lines)-room+1))
	}
	for _, line := range lines {
		c.Linef("%s", c.paint(color.FgCyan, runewidth.Truncate(line, max(columns, 20)-1, "…")))
	}
	c.drawn = len(lines)
}

// locked runs work, which writes nothing, under the same lock.
func (c *Console) locked(work func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	work()
}

// Say writes a message.
func (c *Console) Say(message string) { c.labelled("", "", message) }

// Note writes a message that -q leaves out.
func (c *Console) Note(message string) {
	if !c.Quiet {
		c.Say(message)
	}
}

// Warn writes a warning.
func (c *Console) Warn(message string) {
	c.labelled(c.paint(color.FgYellow, "warning: "), "  ", message)
}

// Debugf writes a message under --debug.
func (c *Console) Debugf(format string, args ...any) {
	if c.Debugging {
		c.labelled(c.faint("debug: "), "  ", fmt.Sprintf(format, args...))
	}
}

// Error writes each of the problems that err joins, with its hint below it.
func (c *Console) Error(err error) {
	const most = 50
	problems := Problems(err)
	for _, problem := range problems[:min(most, len(problems))] {
		c.labelled(c.paint(color.FgRed, "error: "), "  ", problem.Error())
	}
	if len(problems) > most {
		c.Say("and " + Count(len(problems)-most, "more problem"))
	}
}

// Problems returns the errors that err joins.
func Problems(err error) []error {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return []error{err}
	}
	var problems []error
	for _, inner := range joined.Unwrap() {
		problems = append(problems, Problems(inner)...)
	}
	return problems
}

func (c *Console) labelled(label, indent, message string) {
	text := strings.ReplaceAll(display.Block(c.Masker.Text(message)), "\n", "\n"+indent)
	c.Exclusive(func() { c.Linef("%s%s", label, text) })
}
