package pyinfra

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// message is what a step's process says. It then waits for an answer, except after its result.
type message struct {
	PID       int
	Prompt    *string
	Connected bool
	Result    *result
}

// process is one step's worker process.
type process struct {
	pid     int
	channel *os.File
	// messages is closed when the process is gone.
	messages chan message
	output   *os.File
	close    func()

	askedForPassword bool
}

// start returns a process that has greeted. Where the fork server fails, each step gets a fresh interpreter.
func (s *Server) start(ctx context.Context) (*process, error) {
	fork := s.forking.Load()
	p, err := s.open(fork)
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		p.close()
		return nil, context.Cause(ctx)
	case greeting := <-p.messages:
		if p.pid = greeting.PID; p.pid == 0 && fork {
			p.close()
			s.forking.Store(false)
			return s.start(ctx)
		}
		return p, nil
	}
}

func (s *Server) open(fork bool) (*process, error) {
	channel, theirChannel, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirChannel.Close()
	output, theirOutput, err := os.Pipe()
	if err != nil {
		channel.Close()
		return nil, err
	}
	defer theirOutput.Close()
	closed := make(chan struct{})
	p := &process{channel: channel, output: output, messages: make(chan message)}
	p.close = sync.OnceFunc(func() {
		close(closed)
		channel.Close()
		output.Close()
	})
	go p.listen(closed)
	if err := s.launch(theirChannel, theirOutput, fork); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *process) listen(closed <-chan struct{}) {
	defer close(p.messages)
	for decoder := json.NewDecoder(p.channel); ; {
		var next message
		if decoder.Decode(&next) != nil {
			return
		}
		select {
		case p.messages <- next:
		case <-closed:
			return
		}
	}
}

// answer needs no error: a process that cannot be written to shows as gone.
func (p *process) answer(reply any) { _ = json.NewEncoder(p.channel).Encode(reply) }

// signal reaches the process and all that it started.
func (p *process) signal(signal syscall.Signal) {
	if p.pid > 0 {
		_ = syscall.Kill(-p.pid, signal) // they may all have ended
	}
}

// relay copies the process's output. The function it returns waits for what has
// been written so far, and not for the pipe's end: a daemon may have inherited it.
func (p *process) relay(to io.Writer) (flush func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		buffer := make([]byte, 64<<10)
		for {
			n, err := p.output.Read(buffer)
			_, _ = to.Write(buffer[:n]) // output that cannot be shown must not stall the deploy
			if err != nil {
				break
			}
		}
		if raw, err := p.output.SyscallConn(); err == nil {
			_ = raw.Control(func(pipe uintptr) {
				const pipeCapacity = 1 << 20
				for range pipeCapacity / len(buffer) {
					if n, _ := unix.Read(int(pipe), buffer); n > 0 {
						_, _ = to.Write(buffer[:n])
					}
				}
			})
		}
	}()
	return func() {
		_ = p.output.SetReadDeadline(time.Now()) // pipes support deadlines
		<-done
	}
}
