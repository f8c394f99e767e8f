package task

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"nopy/internal/environ"
	"nopy/run/shell"
)

// launch is how a local task's process starts.
type launch struct {
	dir string
	env map[string]string
	// files are its descriptors, from 0 on.
	files           [4]*os.File
	alone, attached bool
}

// inForeground reports whether the task gets the terminal from its start. A console must learn of each key and each new size.
func (l launch) inForeground() bool {
	if !l.attached || !areTerminals(l.files[0], l.files[1]) {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(l.files[0].Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// environment returns what a local task inherits, with its values.
func (e *Executor) environment(call invocation) map[string]string {
	env := environ.Map(e.Env)
	maps.Copy(env, call.step.Environment())
	maps.Copy(env, call.env)
	return env
}

// stopAtCtrlC makes bash exit at a Ctrl-C even if the program handles it. While the task has the terminal, nopy learns of the key only that way.
const stopAtCtrlC = "trap 'exit 130' INT; "

func (l launch) start(script shell.Script) (pid int, err error) {
	prelude := ""
	switch command, redirects := parseSimple(script.Text()); {
	case l.attached: // Ctrl-C is for its program to deal with
	case l.alone && onTerminal():
		prelude = stopAtCtrlC
	case command == nil:
	case !redirects:
		if pid := l.startSimple(command); pid != 0 {
			return pid, nil
		}
	case !strings.Contains(command[0], "/") && command.program(l.env["PATH"]) != "":
		prelude = "exec " // bash would fork for a command with a redirection
	}
	words := script.WordsWithBash(prelude)
	if _, err := bashPath(); err != nil {
		words = script.Words()
	}
	program, err := lookUp(words[0])
	if err != nil {
		return 0, err
	}
	return l.spawn(program, words)
}

var bashPath = sync.OnceValues(func() (string, error) { return exec.LookPath("bash") })

func lookUp(program string) (string, error) {
	if program == "bash" {
		return bashPath()
	}
	return exec.LookPath(program)
}

// startSimple starts a command without a shell. It returns 0 at any failure: the shell then runs a file with no #! line, or reports the error.
func (l launch) startSimple(command simpleCommand) (pid int) {
	program := command.program(l.env["PATH"])
	if program == "" {
		return 0
	}
	l.env = maps.Clone(l.env)
	l.env["PWD"] = shellPWD(l.dir, l.env["PWD"])
	pid, _ = l.spawn(program, command)
	return pid
}

// shellPWD returns the $PWD that a shell would set.
func shellPWD(dir, inherited string) string {
	here, _ := os.Stat(dir) // without one, nothing starts
	if named, err := os.Stat(inherited); err == nil && filepath.IsAbs(inherited) && os.SameFile(here, named) {
		return inherited
	}
	physical, _ := filepath.EvalSymlinks(dir)
	return physical
}

func (l launch) spawn(program string, words []string) (pid int, err error) {
	attributes := &syscall.ProcAttr{Dir: l.dir, Sys: &syscall.SysProcAttr{Setpgid: l.alone, Setsid: !l.alone}} // with no terminal a prompt fails, where it would hang
	if l.inForeground() {
		attributes.Sys.Foreground, attributes.Sys.Ctty = true, int(l.files[0].Fd())
	}
	for name, value := range l.env {
		attributes.Env = append(attributes.Env, name+"="+value)
	}
	for _, file := range l.files {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	return syscall.ForkExec(program, words, attributes)
}
