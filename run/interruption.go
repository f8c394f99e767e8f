package run

import "syscall"

// Interruption is the cause of a run that a signal stopped.
type Interruption struct{ Signal syscall.Signal }

func (i Interruption) Error() string { return "stopped by a signal: " + i.Signal.String() }

// Status returns the exit status that shells give to the signal.
func (i Interruption) Status() int { return 128 + int(i.Signal) }
