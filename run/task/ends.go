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

// ends holds the pipes to a process.
type ends struct {
	ours, theirs []*os.File
	relays       []relay
	err          error
}

// relay passes on one stream of a process.
type relay struct {
	from   *os.File
	finish func(deadline time.Time) (held bool)
}

func (e *ends) open() (ours, theirs *os.File) {
	ours, theirs, err := os.Pipe()
	e.ours, e.theirs, e.err = append(e.ours, ours), append(e.theirs, theirs), cmp.Or(e.err, err)
	return ours, theirs
}

// relayed returns the file, or if that is nil a pipe to the writer.
func (e *ends) relayed(file *os.File, to io.Writer) *os.File {
	if file != nil {
		return file
	}
	ours, theirs := e.open()
	if ours != nil {
		e.relays = append(e.relays, relay{ours, pipe.Follow(ours, to)})
	}
	return theirs
}

// drain ends the relays, and reports whether a program still holds a stream after the wait.
func (e *ends) drain(wait time.Duration) (held bool) {
	deadline := time.Now().Add(wait)
	for _, stream := range e.relays {
		if stream.finish(deadline) {
			held = true
			discard(stream.from)
		}
	}
	e.relays = nil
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

func (e *ends) close() {
	closeAll(e.theirs)
	for _, stream := range e.relays {
		stream.finish(time.Now())
	}
	closeAll(e.ours)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
