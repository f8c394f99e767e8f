package connection

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Command is a script to run. It starts in the account's home, or on this machine in the pool's Dir.
type Command struct {
	Script string
	// Shell is the program that gets -c and the script: sh by default, or NoShell.
	Shell string
	// Program is a program with its arguments, to run in the place of a script.
	Program []string `json:"-"`
	As      Become
	// Env reaches the script through sudo too, and is on no command line.
	Env   map[string]string `json:"-"`
	Stdin Content           `json:"-"`
	// Stdout and Stderr are written from two goroutines. Their errors do not stop the command.
	Stdout, Stderr io.Writer `json:"-"`
	// Terminal runs a remote command on a pseudo-terminal, where all output is Stdout.
	Terminal bool
	// Attached is a file that the command reads for as long as it runs, in a session of its own and in the place of Stdin.
	// With Terminal it is one, whose keys and size are passed on. An error of Stdout then stops the command.
	Attached *os.File `json:"-"`
	// Success lists the statuses after which RunAll goes on: 0 by default.
	Success []int
	// NeedsCurrentLogin has RunAll end before the command, and without an error, if a Refresh is due.
	NeedsCurrentLogin bool `json:"-"`
	// Ended, if set, is called as soon as the command has ended. Its standard error may still be on its way.
	Ended func() `json:"-"`

	// Contained promises that the script leaves no process behind and signals no process group, which saves four processes.
	Contained bool
	// ReadOnly promises that the script changes nothing.
	ReadOnly bool
	// Optional makes the command fail rather than prompt for sudo's password.
	Optional bool

	// OutputHeld, if set, ends the wait when the command exits, even if its output is still open. It is called if
	// a background process holds that output. Such a command has no Stdin, and no Terminal unless it is Attached.
	OutputHeld func() `json:"-"`

	// last runs the command in the login's own session and pipes, and then ends the shell. That saves seven processes.
	last bool
	// checksSudo has sudo.sh find out whether sudo can do without a password, and isProbe marks a command that only tests sudo.
	checksSudo, isProbe bool
}

// NoShell is the Shell that leaves the script to the account's login shell, and makes its first word sudo's command.
const NoShell = "-"

// Content is input that can be sent again, such as a bytes.Reader or an io.SectionReader.
type Content interface {
	io.ReaderAt
	Size() int64
}

// inlineLimit is the most input that is spelled out in a command's line, which the shell reads byte by byte.
const inlineLimit = 16 << 10

func (c Command) streamsInput() bool {
	return c.Stdin != nil && (c.Stdin.Size() > inlineLimit || c.Terminal && c.Stdin.Size() > 0)
}

// sliceLimit is the most input that a command takes out of a stream which it shares with others. The host holds it in memory.
const sliceLimit = 1 << 20

// needsOwnRoundTrip is true for large input too, because `head` may read past its end.
func (c Command) needsOwnRoundTrip() bool {
	return c.Terminal || c.Attached != nil || c.Stdin != nil && c.Stdin.Size() > sliceLimit
}

// takesSlice reports whether the command's input is part of a stream that follows the line. A line break ends each such part.
func (c Command) takesSlice() bool { return c.streamsInput() && !c.needsOwnRoundTrip() }

// listens reports whether the shell waits for a line while the command runs. It can do so once in a trip.
func (c Command) listens() bool { return c.OutputHeld != nil && !c.endsShell() }

// endsShell reports whether the command has its shell's own session and pipes, and the shell ends after it.
func (c Command) endsShell() bool { return c.last || c.Attached != nil }

// canBeLast leaves out sudo, which may take a second try, and all that needs shell.sh.
func (c Command) canBeLast() bool {
	return !c.As.changesUser() && len(c.Env) == 0 && c.Stdin == nil && c.OutputHeld == nil && !c.needsOwnRoundTrip()
}

func (c Command) successes() []int {
	if len(c.Success) == 0 {
		return []int{0}
	}
	return c.Success
}

func (c Command) succeeded(status int) bool { return slices.Contains(c.successes(), status) }

// errorStream returns the field that takes the command's standard error.
func (c *Command) errorStream() *io.Writer {
	if c.Terminal {
		return &c.Stdout
	}
	return &c.Stderr
}

func (c Command) sudoMode() sudoMode {
	switch {
	case c.checksSudo:
		return checkingSudo
	case !c.As.Sudo || c.As.SudoPassword == "" && !c.isProbe:
		return plainSudo
	case c.Attached != nil:
		return promptingSudo
	case c.OutputHeld != nil:
		return leavingSudo
	}
	return guardedSudo
}

// preambleStart separates the passwords, which sudo or su may not have read, from the line of variables.
const preambleStart = "nopy-variables"

// readPreamble runs as the final user. It takes its lines off the input and leaves the rest to the command.
const readPreamble = `while IFS= read -r nopy_line && [ "$nopy_line" != ` + preambleStart + ` ]; do :; done; ` +
	`IFS= read -r nopy_line && eval "$nopy_line" && exec "$@"`

// preamble is the input that comes before Stdin: what must be on no command line.
func (c Command) preamble(onTerminal bool) string {
	passwords := slices.Concat(when(c.sudoMode().readsPassword(), c.As.SudoPassword), when(c.As.SuUser != "" && c.As.SuPassword != "", c.As.SuPassword))
	if len(passwords) == 0 && len(c.Env) == 0 {
		return ""
	}
	setUp := c.exports()
	if onTerminal {
		setUp = append(setUp, "exec 2>&1", "{ ! (: </dev/tty) 2>/dev/null || exec </dev/tty; }") // su may have left the terminal
	}
	return strings.Join(append(passwords, preambleStart, strings.Join(setUp, " && ")), "\n") + "\n"
}

// exports returns the commands that set Env. There is at least one.
func (c Command) exports() []string {
	if len(c.Env) == 0 {
		return []string{":"}
	}
	exports := []string{defineNewline}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		exports = append(exports, "export "+quoteOnOneLine(name+"="+c.Env[name]))
	}
	return exports
}

// words returns the command as one simple command of sh.
func (c Command) words() string {
	words := cmp.Or(c.Shell, "sh") + " -c " + shellescape.Quote(c.Script)
	if c.Shell == NoShell {
		words = c.Script
	} else if c.Program != nil {
		words = shellescape.QuoteCommand(c.Program)
	}
	if c.Attached != nil {
		words = strings.Join(c.As.through(c.attachScript()), " ") + " " + words
	} else if c.preamble(false) != "" {
		words = strings.Join(c.As.through(readPreamble), " ") + " " + words
	}
	words = c.As.wrap(words, c.sudoMode())
	if c.Shell == NoShell {
		return `"${SHELL:-sh}" -c ` + shellescape.Quote(words)
	}
	return words
}

// call returns the call of shell.sh that runs the command with its input.
func (c Command) call(onTerminal bool) (string, error) {
	input := []byte(c.preamble(onTerminal))
	if c.Stdin != nil && !c.streamsInput() {
		inline, err := io.ReadAll(io.NewSectionReader(c.Stdin, 0, c.Stdin.Size()))
		if err != nil {
			return "", err
		}
		input = append(input, inline...)
	}
	runner, words := "nopy_apart", c.words()
	if strings.ContainsRune(words+c.preamble(false), 0) {
		return "", errors.New("a command or one of its variables holds a zero byte, which no shell can take; send it as input")
	}
	switch {
	case c.Attached != nil:
		// The shell's own remark on a command that a signal has ended is no part of the output.
		return "{ nopy_contained " + quoteOnOneLine("exec "+words+" 2>&3 3>&-") + "; } 3>&2 2>/dev/null", nil
	case onTerminal:
		runner = "nopy_on_terminal"
	case c.OutputHeld != nil:
		runner = "nopy_leaving"
	case c.last:
		runner, words = "nopy_contained", "exec "+words
	case c.Contained:
		runner = "nopy_contained"
		if cmp.Or(c.Shell, "sh") == "sh" && !c.As.changesUser() && len(c.Env) == 0 {
			words = c.Script // a subshell is as good as a new sh
		}
	}
	call := runner + " " + quoteOnOneLine(words)
	switch {
	case c.takesSlice():
		return fmt.Sprintf("{ nopy_print %s; nopy_slice %d; } | nopy_draining %s; nopy_sliced %[2]d $?", escapeBytes(input), c.Stdin.Size(), call), nil
	case c.streamsInput() && !onTerminal:
		return fmt.Sprintf("{ nopy_print %s; nopy_take %d; } | nopy_draining %s", escapeBytes(input), c.Stdin.Size(), call), nil
	case len(input) > 0:
		return "nopy_print " + escapeBytes(input) + " | " + call, nil
	case onTerminal:
		return call, nil
	}
	return call + " </dev/null", nil
}

const defineNewline = `nopy_nl=$(printf '\n.') && nopy_nl=${nopy_nl%.}`

// quoteOnOneLine quotes text for a shell that has run defineNewline.
func quoteOnOneLine(text string) string {
	return strings.ReplaceAll(shellescape.Quote(text), "\n", `'"$nopy_nl"'`)
}

// escapeBytes quotes any bytes for printf's %b.
func escapeBytes(data []byte) string {
	escaped := []byte{'\''}
	for _, b := range data {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			escaped = append(escaped, '\\', '0', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(append(escaped, '\''))
}
