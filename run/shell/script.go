package shell

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"

	"nopy/connection"
	"nopy/model/plan"
)

// Options are those that a script's shell starts with.
type Options struct {
	// Strict is -e and -u.
	Strict   bool
	Pipefail bool
}

// Script is a user's script. Its command line is the same on this machine, on a host, through pyinfra and in a printed script.
type Script struct {
	Options
	// Name is the script's $0, and Arguments are its "$@".
	Name      string
	Arguments []string

	text string
	// program is what the #! line names, with its arguments.
	program []string
	// indent is what stood before the #! in its line.
	indent string
	// reserved are the names of its values that bash would set by itself.
	reserved []string
}

// NewScript reads a script of the step.
func NewScript(step *plan.Step, text string, options Options) Script {
	s := Script{Options: options, Name: step.Cube.ID, text: strings.ReplaceAll(text, "\r\n", "\n")}
	s.reserved = reservedByBash(step.Environment())
	trimmed := strings.TrimLeft(s.text, " \t\n") // a template string often opens with a line break
	if rest, chooses := strings.CutPrefix(trimmed, "#!"); chooses {
		line, _, _ := strings.Cut(rest, "\n")
		blank := s.text[:len(s.text)-len(trimmed)]
		s.indent = blank[strings.LastIndexByte(blank, '\n')+1:]
		s.text = trimmed
		s.program = strings.Fields(line)
	}
	return s
}

// Text returns the script with LF line ends.
func (s Script) Text() string { return s.text }

// InPlainSh returns the script for sh with no options, whatever its first line says.
func (s Script) InPlainSh() Script {
	s.Options = Options{}
	s.program = []string{"sh"}
	return s
}

// Words returns the command line for any machine.
func (s Script) Words() []string {
	if len(s.program) > 0 {
		return s.WordsWithBash("")
	}
	launcher := fmt.Sprintf(`nopy_script=$1; shift; command -v bash >/dev/null && exec bash --norc %s %s"$nopy_script" "$@"; exec sh %s %s"$nopy_script" "$@"`,
		strings.Join(s.bashFlags(), " "), shellescape.Quote(s.bashPrelude()), s.shFlag(), shellescape.Quote(s.shPrelude()))
	return slices.Concat([]string{"sh", "-c", copyValues(s.reserved) + launcher, "sh", keepTraps(s.text), s.Name}, s.Arguments)
}

// WordsWithBash returns the command line for a machine that is known to have bash. If the script is for bash, that runs the prelude first.
func (s Script) WordsWithBash(prelude string) []string {
	program := s.program
	if len(program) == 0 {
		program = []string{"bash"}
	}
	at := interpreterIn(program)
	interpreter := program[:at+1]
	ownFlags := slices.DeleteFunc(slices.Clone(program[at+1:]), func(flag string) bool { return flag == "-" || flag == "--" })
	switch path.Base(program[at]) {
	case "bash":
		if len(s.reserved) > 0 {
			interpreter = slices.Concat([]string{"sh", "-c", copyValues(s.reserved) + `exec "$@"`, "sh"}, interpreter)
		}
		return slices.Concat(interpreter, []string{"--norc"}, ownFlags, s.bashFlags(), []string{s.bashPrelude() + prelude + keepTraps(s.text), s.Name}, s.Arguments)
	case "sh", "dash", "ash":
		return slices.Concat(interpreter, ownFlags, []string{s.shFlag(), s.shPrelude() + keepTraps(s.text), s.Name}, s.Arguments)
	}
	if len(program) > 2 && program[1] == "-S" { // env splits the rest itself, and knows quotes
		program = []string{program[0], "-S", strings.Join(program[2:], " ")}
	}
	launcher := connection.WithoutComments(inFile) + shellescape.QuoteCommand(program) + ` "$nopy_dir/script" "$@"`
	return slices.Concat([]string{"sh", "-c", keepTraps(launcher), s.Name, s.unindented()}, s.Arguments)
}

// unindented takes the #! line's indent off the other lines, if they all have it. Python would refuse it.
func (s Script) unindented() string {
	lines := strings.Split(s.text, "\n")
	for i, line := range lines[1:] {
		rest, isIndented := strings.CutPrefix(line, s.indent)
		if !isIndented && strings.TrimSpace(line) != "" {
			return s.text
		}
		lines[i+1] = rest
	}
	return strings.Join(lines, "\n")
}

// interpreterIn returns the place of the word that names a #! line's program, which may follow env and its settings.
func interpreterIn(words []string) int {
	if path.Base(words[0]) != "env" {
		return 0
	}
	return 1 + slices.IndexFunc(words[1:], func(word string) bool { return word[0] != '-' && !strings.Contains(word, "=") })
}

func (o Options) bashFlags() []string {
	switch {
	case o.Strict && o.Pipefail:
		return []string{"-euo", "pipefail", "-c"}
	case o.Pipefail:
		return []string{"-o", "pipefail", "-c"}
	}
	return []string{o.shFlag()}
}

func (o Options) shFlag() string {
	if o.Strict {
		return "-euc"
	}
	return "-c"
}

// mayTrap finds a trap, or a file that is read in and may set one.
var mayTrap = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[\n;&|(){]|\b(then|else|do)\s)\s*(trap|source|\.)[ \t]`)
})

// keepTraps adds an empty line. Without one, the bash 3.2 of macOS would exec the last command of -c, and so skip its traps.
func keepTraps(script string) string {
	if mayTrap().MatchString(script) {
		return strings.TrimSuffix(script, "\n") + "\n\n"
	}
	return script
}

// maySubstitute finds a command substitution, or a file that is read in and may hold one.
var maySubstitute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\\$\\(|`|(^|[\\s;&|({])(\\.|source)[ \t]") })

// bashPrelude keeps the values, and keeps -e in force within $(...), as sh does. A bash before 4.4 cannot.
func (s Script) bashPrelude() string {
	prelude := restoreValues(s.reserved)
	if s.Strict && maySubstitute().MatchString(s.text) {
		prelude += "shopt -s inherit_errexit 2>/dev/null || :; "
	}
	return prelude
}

// shPrelude shares the script's first line, so that errors have the right line numbers.
func (o Options) shPrelude() string {
	if o.Pipefail {
		return "command set -o pipefail 2>/dev/null || :; "
	}
	return ""
}

//go:embed in_file.sh
var inFile string

// InTaskDir has a command line start where the step's task does, if it is one.
func InTaskDir(step *plan.Step, words []string) []string {
	if step.Cube.Task == nil || step.Cube.TaskDir() == "" {
		return words
	}
	dir := shellescape.Quote(step.Cube.TaskDir())
	if rest, inHome := strings.CutPrefix(step.Cube.TaskDir()+"/", "~/"); inHome {
		dir = "~/" + shellescape.Quote(rest)
	}
	return append([]string{"sh", "-c", "cd -- " + dir + ` && exec "$@"`, "sh"}, words...)
}

// Sudo returns whom a script runs as. With no account that is root, for which a login that is root needs no sudo.
func Sudo(wanted bool, account string) connection.Become {
	return connection.Become{Sudo: wanted, SudoUser: account, UnlessRoot: wanted && account == ""}
}

// ClosedPipe explains the status 141.
const ClosedPipe = "a program wrote to a closed pipe, whose reader had ended early, as head and grep -q do; if that is fine, write { PROGRAM || [ $? = 141 ]; } | READER"

// ExitStatus is the error of a script that ended with another status than 0.
type ExitStatus int

func (s ExitStatus) Error() string {
	if s == 141 {
		return "exit status 141: " + ClosedPipe
	}
	return fmt.Sprintf("exit status %d", int(s))
}
