package connection

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
)

// sudo.sh ends with this status and this line when it has stopped sudo at a prompt that it has no answer to.
const (
	askedStatus = 117
	askedLine   = "sudo: asks nopy for a password"
)

// wrongPassword is ErrUnanswered for a password that sudo has refused.
type wrongPassword struct{}

func (wrongPassword) Error() string {
	return "the sudo password is wrong, or the account is locked; nopy tried it once, so check it and run again"
}

func (wrongPassword) Unwrap() error { return ErrUnanswered }

// sudoState is what a connection has learnt of sudo on its host.
type sudoState struct {
	// password is the one that was asked for.
	password string
	// refused has an entry for each password that has been tried.
	refused map[string]bool
	// mayNeedNone is true once `sudo -n` is known to be worth a try.
	mayNeedNone bool
}

func (s *sudoState) note(password string, refused bool) {
	if s.refused == nil {
		s.refused = map[string]bool{}
	}
	s.refused[password] = refused
}

// runWithSudo makes one round trip. If sudo's password first has to be asked for or tested,
// it returns no status for that command, so that the caller sends it again.
func (c *Connection) runWithSudo(ctx context.Context, commands []Command) ([]int, error) {
	commands = slices.Clone(commands)
	refusals := map[int]*refusalBuffer{}
	for i := range commands {
		command := &commands[i]
		if !command.As.Sudo {
			continue
		}
		password := cmp.Or(command.As.SudoPassword, c.sudo.password)
		command.As.SudoPassword = password
		if refused, tried := c.sudo.refused[password]; refused || !tried && password != "" {
			if i == 0 {
				return nil, c.tryPassword(ctx, *command)
			}
			commands = commands[:i]
			break
		}
		command.checksSudo = password == "" && !c.sudo.mayNeedNone && len(refusals) == 0
		refusals[i] = command.bufferRefusal()
		defer refusals[i].release()
	}
	statuses, err := c.roundTrip(ctx, commands)
	last := len(statuses) - 1
	refusal := refusals[last]
	asked := refusal != nil && refusal.wasAsked(statuses[last])
	if !asked && slices.ContainsFunc(commands[:last+1], func(ended Command) bool { return ended.checksSudo }) {
		c.sudo.mayNeedNone = true
	}
	if err != nil || refusal == nil {
		return statuses, err
	}
	switch command := commands[last]; {
	case command.As.SudoPassword != "" && asked: // it has been changed since it was tried
		refusal.held = nil
		c.sudo.note(command.As.SudoPassword, true)
		return statuses[:last], wrongPassword{}
	case command.As.SudoPassword != "" || command.Optional:
		return statuses, nil
	case !asked && (statuses[last] != 1 || len(refusal.held) == 0 || !c.sudoAsks(ctx, command)):
		return statuses, nil
	}
	refusal.held = nil
	password, err := c.pool.Ask(ctx, Question{Kind: SudoPassword})
	if err != nil {
		return statuses[:last], fmt.Errorf("%w: %w", ErrUnanswered, err)
	} else if password == "" {
		return statuses[:last], fmt.Errorf("%w, and none was given", ErrUnanswered)
	}
	c.sudo.password = password
	return statuses[:last], nil
}

// tryPassword tests a command's password once, so that a wrong one costs only one failed attempt, however often it would be used.
func (c *Connection) tryPassword(ctx context.Context, command Command) error {
	password := command.As.SudoPassword
	if strings.ContainsAny(password, "\r\n") {
		return fmt.Errorf("%w, and the one given holds a line break; take that away", ErrUnanswered)
	}
	if !c.sudo.refused[password] {
		asked, err := c.probeSudo(ctx, command)
		if err != nil {
			return err
		}
		c.sudo.note(password, asked)
	}
	if c.sudo.refused[password] {
		return wrongPassword{}
	}
	return nil
}

// sudoAsks reports whether `sudo -n` refused a command because it needs a password. Its message cannot tell: that is in the host's language.
func (c *Connection) sudoAsks(ctx context.Context, refused Command) bool {
	if c.connect(ctx) != nil {
		return false
	}
	asked, _ := c.probeSudo(ctx, refused) // the refusal then stands
	return asked
}

// probeSudo has sudo run nothing, as it would run the command, and reports whether sudo stopped at a prompt.
func (c *Connection) probeSudo(ctx context.Context, like Command) (asked bool, _ error) {
	probe := Command{
		Script: ":", As: Become{Sudo: true, SudoUser: like.As.SudoUser, SudoPassword: like.As.SudoPassword},
		Terminal: like.Terminal, Contained: true, ReadOnly: true, isProbe: true,
	}
	statuses, err := c.roundTrip(ctx, []Command{probe})
	return err == nil && statuses[0] == askedStatus, err
}

// refusalBuffer holds output back for as long as it may be no more than sudo's refusal.
type refusalBuffer struct {
	to       io.Writer
	held     []byte
	released bool
}

// bufferRefusal puts a refusalBuffer before the stream that sudo writes to.
func (c *Command) bufferRefusal() *refusalBuffer {
	stream := c.errorStream()
	refusal := &refusalBuffer{to: orDiscard(*stream)}
	*stream = refusal
	return refusal
}

func (s *refusalBuffer) wasAsked(status int) bool {
	return status == askedStatus && bytes.Contains(s.held, []byte(askedLine))
}

func (s *refusalBuffer) Write(text []byte) (int, error) {
	if s.released {
		return s.to.Write(text)
	}
	s.held = append(s.held, text...)
	if len(s.held) > 1024 || !mayBeFromSudo(string(s.held)) {
		s.release()
	}
	return len(text), nil
}

// mayBeFromSudo reports whether each line begins as sudo's do, as far as it has come.
func mayBeFromSudo(text string) bool {
	for line := range strings.Lines(text) {
		if known := min(len(line), len("sudo")); line[:known] != "sudo"[:known] {
			return false
		}
	}
	return true
}

func (s *refusalBuffer) release() {
	if len(s.held) > 0 {
		_, _ = s.to.Write(s.held) // as for all output
	}
	s.held, s.released = nil, true
}
