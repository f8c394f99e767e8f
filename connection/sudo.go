package connection

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// wantsPassword matches what sudo and sudo-rs say in English.
var wantsPassword = regexp.MustCompile(`a password is required|interactive authentication is required`)

// runWithSudo makes a trip. If sudo refused its last command for want of a password, it
// asks for that and leaves the command out of the statuses, so that it is sent again.
func (c *Connection) runWithSudo(ctx context.Context, commands []Command) ([]int, error) {
	commands = slices.Clone(commands)
	complaints := map[int]*sudoComplaint{}
	for i := range commands {
		command := &commands[i]
		command.As.SudoPassword = cmp.Or(command.As.SudoPassword, c.sudoPassword)
		if command.As.Sudo && command.As.SudoPassword == "" && !command.Optional {
			stream := &command.Stderr
			if command.Terminal {
				stream = &command.Stdout
			}
			complaints[i] = &sudoComplaint{to: orDiscard(*stream)}
			*stream = complaints[i]
			defer complaints[i].release()
		}
	}
	statuses, err := c.trip(ctx, commands)
	last := len(statuses) - 1
	complaint := complaints[last]
	if err != nil || complaint == nil || statuses[last] != 1 || len(complaint.held) == 0 || !c.sudoWantsPassword(ctx, commands[last]) {
		return statuses, err
	}
	password, err := c.pool.Ask(ctx, Question{Kind: SudoPassword})
	if err != nil {
		return statuses[:last], fmt.Errorf("%w: %w", ErrUnanswered, err)
	} else if password == "" {
		return statuses, nil
	}
	c.sudoPassword, complaint.held = password, nil
	return statuses[:last], nil
}

// sudoWantsPassword asks again in English, since sudo complains in the host's language.
func (c *Connection) sudoWantsPassword(ctx context.Context, refused Command) bool {
	var said strings.Builder
	probe := "LC_ALL=C " + strings.Join(Become{Sudo: true, SudoUser: refused.As.SudoUser}.prefix(), " ") + " sh -c : 2>&1"
	if c.connect(ctx) == nil {
		_, _ = c.trip(ctx, []Command{{Script: probe, Terminal: refused.Terminal, Stdout: &said, ReadOnly: true}}) // silence means no
	}
	return wantsPassword.MatchString(said.String())
}

// sudoComplaint holds output back for as long as it may be no more than sudo's refusal.
type sudoComplaint struct {
	to       io.Writer
	held     []byte
	released bool
}

func (s *sudoComplaint) Write(text []byte) (int, error) {
	if s.released {
		return s.to.Write(text)
	}
	s.held = append(s.held, text...)
	if known := min(len(s.held), len("sudo")); len(s.held) > 1024 || string(s.held[:known]) != "sudo"[:known] {
		s.release()
	}
	return len(text), nil
}

func (s *sudoComplaint) release() {
	if len(s.held) > 0 {
		_, _ = s.to.Write(s.held) // as for all output
	}
	s.held, s.released = nil, true
}
