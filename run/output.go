package run

import (
	"fmt"
	"io"
	"slices"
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
	// AheadOfTurn is true if the step runs before its own turn has begun, because an open turn needs it.
	AheadOfTurn bool
	// Env holds the variables by which the step knows its run.
	Env map[string]string

	step  *plan.Step
	emit  Listener
	mutex sync.Mutex
	// heldOutput is what has been printed since Hold, and is nil otherwise.
	held *heldOutput
}

// To returns the writer of one channel.
func (o *Output) To(channel Channel) io.Writer {
	return pipe.Func(func(text []byte) {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		event := Event{Kind: Printed, Result: Result{Step: o.step}, Channel: channel, Text: text}
		if o.held == nil {
			o.emit(event)
			return
		}
		o.held.hasText = o.held.hasText || channel != Doing
		o.held.size += len(text)
		if o.held.size <= maxHeld {
			event.Text = slices.Clone(text)
			o.held.events = append(o.held.events, event)
		}
	})
}

// maxHeld bounds the memory for what a step prints before its secret output is known.
const maxHeld = 16 << 20

type heldOutput struct {
	events  []Event
	size    int
	hasText bool
}

// Hold keeps back what the step prints, since it may hold a secret that nobody can mask yet.
func (o *Output) Hold() { o.held = &heldOutput{} }

// Release ends that, once the step has. It passes the text on if it can be masked now, and otherwise says why there is none.
func (o *Output) Release(canBeMasked bool) {
	o.mutex.Lock()
	kept := o.held
	o.held = nil
	o.mutex.Unlock()
	switch {
	case kept.size > maxHeld:
		fmt.Fprintf(o.To(Script), "What this step printed is withheld: it has a secret output, and printed more than %d MiB.\n", maxHeld>>20)
	case canBeMasked:
		for _, event := range kept.events {
			o.emit(event)
		}
	case kept.hasText:
		fmt.Fprintln(o.To(Script), "What this step printed is withheld: its secret output could not be read, and so cannot be masked.")
	}
}
