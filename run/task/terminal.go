package task

import (
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A task starts in the background, so that Ctrl-C reaches nopy. When it first reads from the terminal or
// changes its settings, the system stops it. nopy then makes it the foreground, as a shell would.

var onTerminal = sync.OnceValue(func() bool {
	terminal, err := os.Open("/dev/tty")
	return err == nil && terminal.Close() == nil
})

func (p *process) stopped(by syscall.Signal) {
	switch by {
	case syscall.SIGTTIN, syscall.SIGTTOU:
	case syscall.SIGTSTP, syscall.SIGSTOP:
		if !p.hasTerminal {
			return // whoever stopped it will let it go on
		}
		p.takeTerminalBack()
		suspend(0, syscall.SIGTSTP) // all of nopy's own job
	default:
		return
	}
	terminal, err := os.Open("/dev/tty")
	if err == nil {
		defer terminal.Close()
		err = unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCSPGRP, p.pid) // in the background, nopy itself is stopped here
	}
	p.hasTerminal = err == nil
	if err != nil {
		p.signal(syscall.SIGHUP)
	}
	p.signal(syscall.SIGCONT)
}

// shareSuspension has Ctrl-Z stop the tasks along with nopy, since the terminal does not reach their groups.
var shareSuspension = sync.OnceFunc(func() {
	suspensions := make(chan os.Signal, 1)
	signal.Notify(suspensions, syscall.SIGTSTP)
	go func() {
		for range suspensions {
			signalAll(syscall.SIGSTOP)
			suspend(os.Getpid(), syscall.SIGTTIN) // once Go has caught SIGTSTP, that no longer stops the process
			signalAll(syscall.SIGCONT)
		}
	}()
})

// suspend stops nopy, and returns when it goes on. With no shell to bring it back, the system does not stop it.
func suspend(whom int, by syscall.Signal) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(whom, by) // a process may signal itself and its group
	select {
	case <-continued:
	case <-time.After(time.Second):
	}
}

// takeTerminalBack leaves the call to a child, which makes it while its signals are blocked. nopy would be stopped for it.
func (p *process) takeTerminalBack() {
	terminal, err := os.Open("/dev/tty")
	p.hasTerminal = false
	if err != nil {
		return
	}
	defer terminal.Close()
	child := exec.Command("sh", "-c", ":")
	child.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Pgid: syscall.Getpgrp(), Ctty: int(terminal.Fd())}
	_ = child.Run() // the terminal may have hung up
}
