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

// While an attached command starts, it prints these marks on its standard error.
const (
	// sudoPrompt wants the password.
	sudoPrompt = "nopy-asks"
	// startedMark wants the line that sets the values, and readyMark the input.
	startedMark = "nopy-started"
	readyMark   = "nopy-ready"
)

// attachScript runs as the final user. It prints each mark in two parts, since sudo echoes a command that it refuses.
func (c Command) attachScript() string {
	script := `printf nopy-%s started >&2 && IFS= read -r nopy_line && eval "$nopy_line" && printf nopy-%s ready >&2 && exec "$@"`
	if c.Terminal {
		return "stty raw -echo; " + script // sudo may have made a terminal of its own
	}
	return script
}

// attachment joins a running command to a file and two writers. It is the writer of the stream that carries the marks.
type attachment struct {
	shell   *shell
	command Command
	// over ends with the command, or when that is to be stopped.
	over   context.Context
	giveUp func(error)

	to io.Writer
	// held is what has come since the last mark.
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
	s.stdout.widen()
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

// drain passes on what a command's background jobs print, until its output is closed.
// If held is set, it waits only briefly, and calls held if the output is still open.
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
	if a.consume(sudoPrompt) {
		a.answerSudo()
	}
	if a.consume(startedMark) {
		a.sendValues()
	}
	if a.consume(readyMark) {
		a.connectInput()
		_, _ = a.to.Write(a.held) // as for all output
	}
	return len(data), nil
}

// consume reports whether the mark has come, and drops the output up to its end.
func (a *attachment) consume(mark string) bool {
	_, rest, found := bytes.Cut(a.held, []byte(mark))
	if found {
		a.held = rest
	}
	return found
}

// answerSudo sends the password once. A second prompt means that it is wrong.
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

// connectInput starts to pass the input on. It waits until now so that no byte is lost if the command does not start.
func (a *attachment) connectInput() {
	a.isReady = true
	if refusal, isBuffered := (*a.command.errorStream()).(*refusalBuffer); isBuffered {
		refusal.release() // sudo has not refused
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
