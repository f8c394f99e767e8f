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

// runWithSudo makes a trip. It leaves a command out of the statuses, so that it is sent again, where sudo's password had to be asked for or tried first.
func (c *Connection) runWithSudo(ctx context.Context, commands []Command) ([]int, error) {
	commands = slices.Clone(commands)
	complaints := map[int]*sudoComplaint{}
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
		command.looksFirst = password == "" && !c.sudo.mayNeedNone && len(complaints) == 0
		complaints[i] = command.holdComplaint()
		defer complaints[i].release()
	}
	statuses, err := c.trip(ctx, commands)
	last := len(statuses) - 1
	complaint := complaints[last]
	asked := complaint != nil && complaint.wasAsked(statuses[last])
	if !asked && slices.ContainsFunc(commands[:last+1], func(ended Command) bool { return ended.looksFirst }) {
		c.sudo.mayNeedNone = true
	}
	if err != nil || complaint == nil {
		return statuses, err
	}
	switch command := commands[last]; {
	case command.As.SudoPassword != "" && asked: // it has been changed since it was tried
		complaint.held = nil
		c.sudo.note(command.As.SudoPassword, true)
		return statuses[:last], wrongPassword{}
	case command.As.SudoPassword != "" || command.Optional:
		return statuses, nil
	case !asked && (statuses[last] != 1 || len(complaint.held) == 0 || !c.sudoAsks(ctx, command)):
		return statuses, nil
	}
	complaint.held = nil
	password, err := c.pool.Ask(ctx, Question{Kind: SudoPassword})
	if err != nil {
		return statuses[:last], fmt.Errorf("%w: %w", ErrUnanswered, err)
	} else if password == "" {
		return statuses[:last], fmt.Errorf("%w, and none was given", ErrUnanswered)
	}
	c.sudo.password = password
	return statuses[:last], nil
}

// tryPassword has sudo judge a command's password, once. Whatever uses it later, such as what stops a command, then costs no attempt.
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

// sudoAsks reports whether it was for want of a password that `sudo -n` refused a command. Its words are in the host's language.
func (c *Connection) sudoAsks(ctx context.Context, refused Command) bool {
	if c.connect(ctx) != nil {
		return false
	}
	asked, _ := c.probeSudo(ctx, refused) // the refusal then stands
	return asked
}

// probeSudo has sudo run nothing, as it would run the command, and reports whether sudo was left with a question.
func (c *Connection) probeSudo(ctx context.Context, like Command) (asked bool, _ error) {
	probe := Command{
		Script: ":", As: Become{Sudo: true, SudoUser: like.As.SudoUser, SudoPassword: like.As.SudoPassword},
		Terminal: like.Terminal, Contained: true, ReadOnly: true, isProbe: true,
	}
	statuses, err := c.trip(ctx, []Command{probe})
	return err == nil && statuses[0] == askedStatus, err
}

// sudoComplaint holds output back for as long as it may be no more than sudo's refusal.
type sudoComplaint struct {
	to       io.Writer
	held     []byte
	released bool
}

// holdComplaint puts a sudoComplaint before the stream that sudo writes to.
func (c *Command) holdComplaint() *sudoComplaint {
	stream := c.errorStream()
	complaint := &sudoComplaint{to: orDiscard(*stream)}
	*stream = complaint
	return complaint
}

func (s *sudoComplaint) wasAsked(status int) bool {
	return status == askedStatus && bytes.Contains(s.held, []byte(askedLine))
}

func (s *sudoComplaint) Write(text []byte) (int, error) {
	if s.released {
		return s.to.Write(text)
	}
	s.held = append(s.held, text...)
	if len(s.held) > 1024 || !mayBeSudos(string(s.held)) {
		s.release()
	}
	return len(text), nil
}

// mayBeSudos reports whether each line begins as sudo's do, as far as it has come.
func mayBeSudos(text string) bool {
	for line := range strings.Lines(text) {
		if known := min(len(line), len("sudo")); line[:known] != "sudo"[:known] {
			return false
		}
	}
	return true
}

func (s *sudoComplaint) release() {
	if len(s.held) > 0 {
		_, _ = s.to.Write(s.held) // as for all output
	}
	s.held, s.released = nil, true
}
