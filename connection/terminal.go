package connection

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// takeSizeOf gives the shell's terminal the size of the user's, and returns that.
func (s *shell) takeSizeOf(terminal *os.File) pty.Winsize {
	size, err := pty.GetsizeFull(terminal)
	if err != nil {
		return pty.Winsize{} // it has hung up
	}
	_ = errors.Join(pty.Setsize(s.stdin, size), s.process.Process.Signal(syscall.SIGWINCH)) // the shell may have ended
	return *size
}

// shareTerminal leaves each key to the shell's terminal, whose size follows, until the context ends. leave waits for that.
func (s *shell) shareTerminal(ctx context.Context, terminal *os.File) (leave func()) {
	modes, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return func() {} // it has hung up, which ends the run
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	var following sync.WaitGroup
	following.Go(func() {
		defer term.Restore(int(terminal.Fd()), modes) //nolint:errcheck // likewise
		defer signal.Stop(resized)
		for ctx.Err() == nil {
			s.takeSizeOf(terminal)
			select {
			case <-ctx.Done():
			case <-resized:
			}
		}
	})
	return following.Wait
}
