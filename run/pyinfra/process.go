package pyinfra

import (
	"context"
	"encoding/json"
	"os"
	"runtime"
	"sync"
	"syscall"

	"nopy/internal/pipe"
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

// process is a worker process, as one step sees it.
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
	s.announce.Do(func() { s.machine.notifyOnce(s.installation.skipReason) })
	p = s.pool.takeSpare()
	if p == nil {
		if p, err = s.openFresh(); err != nil {
			return nil, err
		}
	}
	if !p.forked {
		s.startSpares() // they import alongside
	}
	if err := p.awaitGreeting(ctx); err != nil {
		return nil, err
	}
	if p.pid == 0 && p.forked {
		p.close()
		s.forking.Store(false)
		return s.start(ctx)
	}
	return p, nil
}

// startFor prefers a worker that has run the cube. One that has died since is passed over.
func (s *Server) startFor(ctx context.Context, cube string) (*process, error) {
	idle := s.pool.begin(cube)
	if idle == nil {
		return s.start(ctx)
	}
	p, err := s.open(idle.channel)
	idle.close()
	if err == nil {
		err = p.awaitGreeting(ctx)
	}
	if err != nil {
		return nil, err
	}
	if p.pid == 0 {
		p.close()
		return s.start(ctx)
	}
	return p, nil
}

// awaitGreeting leaves pid zero if the process is gone.
func (p *process) awaitGreeting(ctx context.Context) error {
	select {
	case <-ctx.Done():
		p.close()
		return context.Cause(ctx)
	case greeting := <-p.messages:
		p.pid = greeting.PID
		return nil
	}
}

// startSpares gets processes ready for later steps, while the running ones wait for their hosts.
func (s *Server) startSpares() {
	count := 1
	if !s.forking.Load() { // an import takes as long as several steps
		count = min(runtime.GOMAXPROCS(0)+1, maxSpares)
	}
	s.pool.fill(count, s.openFresh)
}

func (s *Server) openFresh() (*process, error) {
	if !s.forking.Load() {
		return s.open(nil)
	}
	p, err := s.open(s.requests)
	if err == nil {
		p.forked = true
	}
	return p, err
}

func (s *Server) open(requests *os.File) (*process, error) {
	channel, theirChannel, err := pipe.SocketPair(0)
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
	if err := s.launch(theirChannel, theirOutput, requests); err != nil {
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

// send needs no error: a process that cannot be written to shows as gone.
func (p *process) send(reply any) { _ = json.NewEncoder(p.channel).Encode(reply) }

// signal reaches the process and all that it started.
func (p *process) signal(signal syscall.Signal) {
	if p.pid > 0 {
		_ = syscall.Kill(-p.pid, signal) // they may all have ended
	}
}
