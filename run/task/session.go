package task

import (
	"cmp"
	"context"
	"io"
	"math"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"nopy/run/shell"
)

// serviceGrace is how long a service may clean up between SIGTERM and SIGKILL.
const serviceGrace = 10 * time.Second

// followService waits for a service's script, and then ends all that it has started. The script leads a session, which holds those.
func (p *process) followService(ctx context.Context, streams *pipes) error {
	dismissGuard := startGuard(p.pid)
	defer dismissGuard()
	stopping, stop := context.WithCancel(ctx)
	defer stop()
	graceEnds := make(chan time.Time, 1)
	kill := time.AfterFunc(math.MaxInt64, func() { signalSession(p.pid, syscall.SIGKILL) })
	defer kill.Stop()
	context.AfterFunc(stopping, func() {
		signalSession(p.pid, syscall.SIGTERM)
		kill.Reset(serviceGrace)
		graceEnds <- time.Now().Add(serviceGrace)
	})
	status, err := p.wait()
	stopped := context.Cause(ctx)
	stop()
	deadline := <-graceEnds
	// An orphan that has ended stays in the session until someone reaps it, so only the pipes tell when all are gone.
	streams.drain(time.Until(deadline))
	_ = p.descendants.SetReadDeadline(deadline) // pipes support deadlines
	_, _ = p.descendants.WriteTo(io.Discard)    // its end is all that counts
	signalSession(p.pid, syscall.SIGKILL)
	if code := exitCode(status); err == nil && code != 0 {
		err = shell.ExitStatus(code)
	}
	return cmp.Or(stopped, err)
}

// signalSession also reaches the children that have a process group of their own, as those of timeout do. It reports whether there was any process.
func signalSession(leader int, signal syscall.Signal) (reached bool) {
	reached = syscall.Kill(-leader, signal) == nil
	for _, pid := range allProcesses() {
		session, _ := unix.Getsid(pid) // it may just have ended
		group, _ := unix.Getpgid(pid)
		if session == leader && group != leader {
			reached = syscall.Kill(pid, signal) == nil || reached
		}
	}
	return reached
}
