package connection

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"nopy/internal/pipe"
)

// An attached command's start is told in three cues, on the stream of its errors.
const (
	// sudoPrompt wants the password.
	sudoPrompt = "nopy-asks"
	// startedCue wants the line that sets the values, and readyCue the input.
	startedCue = "nopy-started"
	readyCue   = "nopy-ready"
)

// handshake runs as the final user. It does not spell the cues, since sudo quotes a command that it refuses.
func (c Command) handshake() string {
	script := `printf nopy-%s started >&2 && IFS= read -r nopy_line && eval "$nopy_line" && printf nopy-%s ready >&2 && exec "$@"`
	if c.Terminal {
		return "stty raw -echo; " + script // sudo may have made a terminal of its own
	}
	return script
}

// attachment joins a running command to a file and two writers. It is the writer of the stream that carries the cues.
type attachment struct {
	shell   *shell
	command Command
	// over ends with the command, or when that is to be stopped.
	over   context.Context
	giveUp func(error)

	to io.Writer
	// held is what has come since the last cue.
	held              []byte
	answered, isReady bool
	// leaveTerminal undoes what was done to the user's terminal.
	leaveTerminal func()
}

// exchangeAttached has the shell exit with the command, so that input which that leaves unread is never taken for a line.
func (s *shell) exchangeAttached(ctx context.Context, giveUp func(error), line string, command Command) ([]int, error) {
	over, end := context.WithCancel(ctx)
	defer end()
	stdout := pipe.Func(func(data []byte) {
		if _, err := command.Stdout.Write(data); err != nil {
			giveUp(fmt.Errorf("cannot pass its output on: %w", err))
		}
	})
	streams := Command{Stdout: stdout, Stderr: orDiscard(command.Stderr), Terminal: command.Terminal}
	a := &attachment{shell: s, command: command, over: over, giveUp: giveUp, to: *streams.errorStream(), leaveTerminal: func() {}}
	*streams.errorStream() = a
	// The shell shares the command's process group, and must outlive a Ctrl-C.
	statuses, err := s.exchange("trap : INT QUIT TERM; "+line+"; exit 0", []Command{streams})
	end()
	a.leaveTerminal()
	if !a.isReady && ctx.Err() == nil {
		_, _ = a.to.Write(a.held) // it says why the command did not start
	}
	if err == nil && !command.Terminal {
		err = s.drain(streams, command.OutputHeld)
	}
	if err != nil || ctx.Err() != nil { // the output is not whole, whatever the status
		return nil, orCause(ctx, errors.Join(err, ctx.Err()))
	}
	return statuses, nil
}

// drain passes on what a command's background jobs print, until its output is closed. With a function for the case that it stays open, it waits only briefly.
func (s *shell) drain(to Command, held func()) error {
	if held != nil {
		for _, from := range []*stream{s.stdout, s.stderr} {
			_ = from.file.SetReadDeadline(time.Now().Add(pipe.Linger)) // pipes support deadlines
		}
	}
	var copies sync.WaitGroup
	var outErr, errErr error
	copies.Go(func() { _, errErr = s.stderr.reader.WriteTo(to.Stderr) })
	_, outErr = s.stdout.reader.WriteTo(to.Stdout)
	copies.Wait()
	if errors.Is(errors.Join(outErr, errErr), os.ErrDeadlineExceeded) {
		held()
		return nil
	}
	<-s.exited
	if !s.process.ProcessState.Success() {
		return ErrLost
	}
	return nil
}

func (a *attachment) Write(data []byte) (int, error) {
	if a.isReady {
		return a.to.Write(data)
	}
	a.held = append(a.held, data...)
	if a.passes(sudoPrompt) {
		a.answerSudo()
	}
	if a.passes(startedCue) {
		a.sendValues()
	}
	if a.passes(readyCue) {
		a.join()
		_, _ = a.to.Write(a.held) // as for all output
	}
	return len(data), nil
}

// passes reports whether the cue has come, and forgets all up to it.
func (a *attachment) passes(cue string) bool {
	_, rest, found := bytes.Cut(a.held, []byte(cue))
	if found {
		a.held = rest
	}
	return found
}

// answerSudo seldom meets a second prompt, since the password has been tried.
func (a *attachment) answerSudo() {
	if a.answered {
		a.giveUp(wrongPassword{})
		return
	}
	a.answered = true
	a.send(a.command.As.SudoPassword)
}

func (a *attachment) sendValues() {
	setUp := a.command.exports()
	if a.command.Terminal {
		size := a.shell.takeSizeOf(a.command.Attached)
		setUp = append(setUp, fmt.Sprintf("{ stty sane ixon; stty rows %d cols %d; stty iutf8; :; } 2>/dev/null", size.Rows, size.Cols))
	}
	a.send(strings.Join(setUp, " && "))
}

func (a *attachment) send(line string) {
	_, _ = io.WriteString(a.shell.stdin, line+"\n") // a lost link shows in the streams
}

// join takes no byte of the input before the command is there to read it.
func (a *attachment) join() {
	a.isReady = true
	if complaint, isHeld := (*a.command.errorStream()).(*sudoComplaint); isHeld {
		complaint.release() // sudo has not refused
	}
	if a.command.Terminal {
		a.leaveTerminal = a.shell.shareTerminal(a.over, a.command.Attached)
	}
	go func() {
		err := pipe.Feed(a.over, a.shell.stdin, a.command.Attached)
		switch {
		case a.over.Err() != nil:
		case err != nil: // the command must not take that for the end of its input
			a.giveUp(fmt.Errorf("cannot read its input: %w", err))
		case !a.command.Terminal:
			a.shell.stdin.Close()
		}
	}()
}
