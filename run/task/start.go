package task

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

var shellPath = sync.OnceValues(func() (string, error) { return exec.LookPath("sh") })

// launch is how a local task's process starts.
type launch struct {
	dir string
	env map[string]string
	// files are its descriptors, from 0 on.
	files [4]*os.File
	alone bool
}

// environment returns what a local task inherits, with its values.
func (e *Executor) environment(s script) map[string]string {
	env := map[string]string{}
	for _, entry := range e.Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	maps.Copy(env, s.step.Environment())
	maps.Copy(env, s.env)
	return env
}

func (l launch) startShell(words []string) (pid int, err error) {
	program, err := shellPath()
	if err != nil {
		return 0, err
	}
	return l.start(program, words)
}

// startPlain returns 0 if a shell has to do it: also for a file with no #! line, and to say what is wrong.
// On a terminal the shell is what tells that Ctrl-C was pressed, whatever the program makes of it.
func (l launch) startPlain(command plain) (pid int) {
	if command == nil || l.alone && onTerminal() {
		return 0
	}
	program := command.program(l.env["PATH"])
	if program == "" {
		return 0
	}
	l.env = maps.Clone(l.env)
	l.env["PWD"] = shellsNameOf(l.dir, l.env["PWD"])
	pid, _ = l.start(program, command)
	return pid
}

// shellsNameOf returns the $PWD that a shell would set.
func shellsNameOf(dir, inherited string) string {
	here, _ := os.Stat(dir) // without one, nothing starts
	if named, err := os.Stat(inherited); err == nil && filepath.IsAbs(inherited) && os.SameFile(here, named) {
		return inherited
	}
	physical, _ := filepath.EvalSymlinks(dir)
	return physical
}

func (l launch) start(program string, words []string) (pid int, err error) {
	attributes := &syscall.ProcAttr{Dir: l.dir, Sys: &syscall.SysProcAttr{Setpgid: l.alone, Setsid: !l.alone}} // with no terminal a prompt fails, where it would hang
	for name, value := range l.env {
		attributes.Env = append(attributes.Env, name+"="+value)
	}
	for _, file := range l.files {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	return syscall.ForkExec(program, words, attributes)
}
