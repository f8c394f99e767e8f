package sshd

import (
	"os"
	"os/exec"
	"runtime"
)

// process is a child that does not outlive this program.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

func startProcess(args []string, logFile string) (*process, error) {
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	p := &process{cmd: exec.Command(args[0], args[1:]...), done: make(chan struct{})}
	p.cmd.Stderr, p.cmd.SysProcAttr = log, dieWithParent()
	started := make(chan error)
	go func() {
		// To the kernel, the parent is the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		started <- p.cmd.Start()
		_ = p.cmd.Wait()
	}()
	return p, <-started
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	<-p.done
}
