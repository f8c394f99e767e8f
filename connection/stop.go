package connection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// graceTime is how long a command may clean up between SIGTERM and SIGKILL.
	graceTime = 2 * time.Second
	stopTime  = 15 * time.Second
)

// inFlight holds the commands that a shell has been sent and has not finished.
type inFlight struct {
	shell    *shell
	commands []Command
	// lost is true once the link to the shell has broken, so that it may have ended unseen.
	lost bool
}

// stop ends the commands from a second shell. sshd would let them run on, and only their own user can signal them.
func (f inFlight) stop(ctx context.Context, transport transport) error {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), stopTime, errors.New("the host did not answer in time"))
	defer cancel()
	second, err := transport.open(ctx, false)
	if err != nil {
		return err
	}
	defer second.close()
	users := []Become{{}}
	for _, command := range f.commands {
		if command.As.changesUser() && !command.isProbe && !slices.Contains(users, command.As) {
			users = append(users, command.As)
		}
	}
	running, err := runAndList(ctx, second, users[:1], ":")
	if err != nil {
		return err
	}
	target := *f.shell.self.Load()
	if target.isAmong(running) { // it is suspended first, so that it starts no further command
		defer runAndList(ctx, second, users[:1], fmt.Sprint("kill -KILL ", target.pid)) //nolint:errcheck // a suspended shell does no harm
		return killAll(ctx, second, users, target.pid, f.group)
	}
	leader := f.shell.leader.Load()
	switch _, idInUse := running[target.pid]; {
	case f.commands[0].endsShell() && second.first.parent == f.shell.first.parent:
		// The shell is gone by design. That the second shell has the same parent shows that this is the same machine.
		return killAll(ctx, second, users, 0, f.group)
	case !f.lost:
		return errors.New("its shell is not on the machine that answers now")
	case idInUse && target.started == "":
		return errors.New("its shell cannot be told from another process")
	case leader != nil && leader.isAmong(running):
		return killAll(ctx, second, users, 0, f.group)
	}
	return nil
}

// group returns the process group of the running command, or 0.
func (f inFlight) group() int {
	if f.commands[0].endsShell() {
		return f.shell.self.Load().pid
	}
	if leader := f.shell.leader.Load(); leader != nil {
		return leader.pid
	}
	return 0
}

// killAll suspends the shell with the id held, unless that is 0, and ends its descendants and the process group.
func killAll(ctx context.Context, second *shell, users []Become, held int, group func() int) error {
	action, targets := ":", map[int]bool{}
	if held != 0 {
		action = fmt.Sprint("kill -STOP ", held)
	}
	for round, began := 0, time.Now(); ; round++ {
		running, err := runAndList(ctx, second, users, action)
		if err != nil {
			return err
		}
		targets = commandProcesses(running, targets, held, group())
		if len(targets) == 0 {
			return nil
		}
		switch pids := slices.Sorted(maps.Keys(targets)); {
		case round == 0:
			// The shell's own cats carry the output. Without them, a command that prints while it cleans up would die of SIGPIPE.
			group := group()
			action = "kill -TERM " + spaced(slices.DeleteFunc(pids, func(pid int) bool { return group != 0 && running[pid].isCat && running[pid].group != group }))
		case time.Since(began) > graceTime:
			action = "kill -KILL " + spaced(pids)
		default:
			action = ":"
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func spaced(numbers []int) string { return strings.Trim(fmt.Sprint(numbers), "[]") }

// endAbandoned ends the command whose link was lost, if there is one, before the new login runs any other.
func (c *Connection) endAbandoned(ctx context.Context) error {
	if c.abandoned == nil {
		return nil
	}
	if err := c.abandoned.stop(ctx, c.transport); err != nil {
		return stillRunning(err)
	}
	c.abandoned = nil
	return nil
}

func stillRunning(why error) error { return fmt.Errorf("%w: %s", ErrStillRunning, why.Error()) }
