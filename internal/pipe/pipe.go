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

// Relay copies from a pipe. The function it returns waits for what has been
// written so far, and not for the pipe's end: a daemon may have inherited it.
func Relay(from *os.File, to io.Writer) (flush func()) {
	done := make(chan struct{})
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
						return
					}
					_, _ = to.Write(buffer[:n])
				}
			})
		}
	}()
	return func() {
		_ = from.SetReadDeadline(time.Now()) // pipes support deadlines
		<-done
	}
}
