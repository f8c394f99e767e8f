// Package pipe passes on what a child process prints.
package pipe

import (
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Linger is how long the output of a script that has ended may stay open, as for a tee that is catching up.
const Linger = time.Second

// Relay copies from a pipe. The function it returns waits for what has been
// written so far, and not for the pipe's end: a daemon may have inherited it.
func Relay(from *os.File, to io.Writer) (flush func()) {
	finish := Follow(from, to)
	return func() { finish(time.Now()) }
}

// Follow is Relay with a wait for the pipe's end, up to a deadline. It reports whether a writer still holds the pipe then.
func Follow(from *os.File, to io.Writer) (finish func(deadline time.Time) (held bool)) {
	done := make(chan struct{})
	ended := false
	go func() {
		defer close(done)
		buffer := buffers.Get().(*[64 << 10]byte)
		defer buffers.Put(buffer)
		for {
			n, err := from.Read(buffer[:])
			_, _ = to.Write(buffer[:n]) // output that cannot be shown must not stall the deploy
			if err != nil {
				break
			}
		}
		if raw, err := from.SyscallConn(); err == nil {
			_ = raw.Control(func(pipe uintptr) {
				const pipeCapacity = 1 << 20
				for range pipeCapacity / len(buffer) {
					n, _ := unix.Read(int(pipe), buffer[:])
					if n <= 0 {
						ended = n == 0
						return
					}
					_, _ = to.Write(buffer[:n])
				}
			})
		}
	}()
	return func(deadline time.Time) bool {
		_ = from.SetReadDeadline(deadline) // pipes support deadlines
		<-done
		return !ended
	}
}
