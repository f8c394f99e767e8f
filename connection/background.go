package connection

import (
	"io"
	"strings"
	"sync"
	"time"

	"nopy/internal/pipe"
)

// background ends the wait for a command's output when a background process of the command still holds the pipes.
// The shell waits in nopy_listen for exactly one line, which either stops the two relays or does nothing.
type background struct {
	toShell io.Writer

	mutex sync.Mutex
	// relays holds the process ids of the two that pass on the command's streams.
	relays []string
	// drained counts the streams on which all that the command itself printed has come.
	drained        int
	answered, held bool
	// relaysEnded is true once their ids may be those of other processes.
	relaysEnded bool
}

// handleMark handles a mark of nopy_leaving, and reports whether it was one.
func (b *background) handleMark(mark []string) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch mark[0] {
	case "relay":
		b.relays = append(b.relays, mark[1])
	case "held":
		b.held = true
	case "over":
		b.drained++
		if b.drained == 2 {
			time.AfterFunc(pipe.Linger, b.stopRelays)
		}
	default:
		return false
	}
	return true
}

// noteEnd is called when the command has ended. Other commands of the round trip may still follow.
func (b *background) noteEnd() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.relaysEnded = true
}

func (b *background) stopRelays() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.relaysEnded {
		b.answer("kill " + strings.Join(b.relays, " "))
	}
}

// finish lets the shell go on, and reports whether a relay had to be stopped.
func (b *background) finish() (held bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.answer(":")
	return b.held
}

func (b *background) answer(line string) {
	if !b.answered {
		b.answered = true
		_, _ = io.WriteString(b.toShell, line+"\n") // a lost link shows in the streams
	}
}
