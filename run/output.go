package run

import (
	"io"
	"sync"

	"nopy/internal/pipe"
	"nopy/model/plan"
)

// Channel tells what kind of text a step has printed. Each has one writer at a time, so that nothing comes between the halves of a secret.
type Channel int

// The channels.
const (
	// Script is what a deploy script prints itself, and a task's standard error.
	Script Channel = iota
	// Logged is what a deploy script says through pyinfra's logger.
	Logged
	// Stdout is a task's standard output.
	Stdout
	// CommandStdout and CommandStderr are the streams of an operation's commands.
	CommandStdout
	CommandStderr
	// Detail is what pyinfra, or nopy, says about the work.
	Detail
	// Doing names each operation as it begins, in one piece.
	Doing
	// Channels counts them.
	Channels
)

// Output turns what a running step prints into events. It is safe for concurrent use.
type Output struct {
	// Alone tells that no other step runs until this one has ended.
	Alone bool
	// AheadOfTurn tells that the step runs for an open turn which shares it, and that its own has not begun.
	AheadOfTurn bool
	// Env holds the variables by which the step knows its run.
	Env map[string]string

	step  *plan.Step
	emit  Listener
	mutex sync.Mutex
}

// To returns the writer of one channel.
func (o *Output) To(channel Channel) io.Writer {
	return pipe.Func(func(text []byte) {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		o.emit(Event{Kind: Printed, Result: Result{Step: o.step}, Channel: channel, Text: text})
	})
}
