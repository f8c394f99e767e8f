package task

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"nopy/internal/pipe"
)

// pipes holds the pipes to a process.
type pipes struct {
	ours, theirs []*os.File
	relays       []relay
	err          error
}

// relay passes on one stream of a process.
type relay struct {
	from   *os.File
	finish func(deadline time.Time) (held bool)
}

func (p *pipes) open() (ours, theirs *os.File) {
	ours, theirs, err := os.Pipe()
	p.ours = append(p.ours, ours)
	p.theirs = append(p.theirs, theirs)
	p.err = cmp.Or(p.err, err)
	return ours, theirs
}

// relayed returns the file, or if that is nil a pipe to the writer.
func (p *pipes) relayed(file *os.File, to io.Writer) *os.File {
	if file != nil {
		return file
	}
	ours, theirs := p.open()
	if ours != nil {
		p.relays = append(p.relays, relay{ours, pipe.Follow(ours, to)})
	}
	return theirs
}

// drain ends the relays, and reports whether a program still holds a stream after the wait.
func (p *pipes) drain(wait time.Duration) (held bool) {
	deadline := time.Now().Add(wait)
	for _, stream := range p.relays {
		if stream.finish(deadline) {
			held = true
			discard(stream.from)
		}
	}
	p.relays = nil
	return held
}

// discard leaves a pipe to a reader that outlives nopy, since a daemon would die of a closed pipe.
func discard(from *os.File) {
	reader := exec.Command("cat")
	reader.Stdin, reader.Dir, reader.SysProcAttr = from, "/", &syscall.SysProcAttr{Setsid: true}
	_ = syscall.SetNonblock(int(from.Fd()), false) // it is an open pipe
	if reader.Start() == nil {
		go reader.Wait() //nolint:errcheck // it only has to be reaped
	}
}

func (p *pipes) close() {
	pipe.CloseAll(p.theirs...)
	for _, stream := range p.relays {
		stream.finish(time.Now())
	}
	pipe.CloseAll(p.ours...)
}
