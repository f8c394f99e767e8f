package pyinfra

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"syscall"

	"nopy/run"
)

// message is what a step's process says: its greeting, some output, a call, or its result.
type message struct {
	PID int
	// Printed names the channel of Text.
	Printed, Text string
	call
	Result *result
}

var channels = map[string]run.Channel{"script": run.Logged, "stdout": run.CommandStdout, "stderr": run.CommandStderr, "detail": run.Detail, "doing": run.Doing}

// process is one step's worker process.
type process struct {
	pid     int
	forked  bool
	channel *os.File
	// messages is closed when the process is gone.
	messages chan message
	output   *os.File
	close    func()
}

// start returns a process that has greeted. Where the fork server fails, each step gets a fresh interpreter.
func (s *Server) start(ctx context.Context) (p *process, err error) {
	s.announce.Do(func() { s.machine.tellOnce(s.installation.passedOver) })
	select {
	case p = <-s.spare:
	default:
		if p, err = s.open(s.forking.Load()); err != nil {
			return nil, err
		}
	}
	select {
	case <-ctx.Done():
		p.close()
		return nil, context.Cause(ctx)
	case greeting := <-p.messages:
		if p.pid = greeting.PID; p.pid == 0 && p.forked {
			p.close()
			s.forking.Store(false)
			return s.start(ctx)
		}
		return p, nil
	}
}

// startSpare gets a process ready for a later step, while the running one waits for its host.
func (s *Server) startSpare() {
	if len(s.spare) > 0 {
		return
	}
	if p, err := s.open(s.forking.Load()); err == nil {
		select {
		case s.spare <- p:
		default:
			p.close()
		}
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
	p := &process{forked: fork, channel: channel, output: output, messages: make(chan message)}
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
