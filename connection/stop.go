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

// errand is commands that a shell has been sent and has not finished.
type errand struct {
	shell    *shell
	commands []Command
	// lost is true once the link to the shell has broken, so that it may have ended unseen.
	lost bool
}

// stop ends the errand, from a second shell. sshd would let it run on, and only its own user can signal it.
func (e errand) stop(ctx context.Context, way route) error {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), stopTime, errors.New("the host did not answer in time"))
	defer cancel()
	second, err := way.open(ctx, false)
	if err != nil {
		return err
	}
	defer second.close()
	users := []Become{{}}
	for _, command := range e.commands {
		if command.As.changesUser() && !command.isProbe && !slices.Contains(users, command.As) {
			users = append(users, command.As)
		}
	}
	running, err := survey(ctx, second, users[:1], ":")
	if err != nil {
		return err
	}
	target := *e.shell.self.Load()
	if target.isAmong(running) { // it is held, so that it starts no further command
		defer survey(ctx, second, users[:1], fmt.Sprint("kill -KILL ", target.pid)) //nolint:errcheck // a held shell does no harm
		return endAll(ctx, second, users, target.pid, e.group)
	}
	leader := e.shell.leader.Load()
	switch _, idInUse := running[target.pid]; {
	case e.commands[0].endsShell() && second.first.parent == e.shell.first.parent: // after its last command a shell is gone, and a sibling tells the machine
		return endAll(ctx, second, users, 0, e.group)
	case !e.lost:
		return errors.New("its shell is not on the machine that answers now")
	case idInUse && target.started == "":
		return errors.New("its shell cannot be told from another process")
	case leader != nil && leader.isAmong(running):
		return endAll(ctx, second, users, 0, e.group)
	}
	return nil
}

// group returns the process group of the running command, or 0.
func (e errand) group() int {
	if e.commands[0].endsShell() {
		return e.shell.self.Load().pid
	}
	if leader := e.shell.leader.Load(); leader != nil {
		return leader.pid
	}
	return 0
}

// endAll holds a shell, unless that is 0, and ends all below it and in the group.
func endAll(ctx context.Context, second *shell, users []Become, held int, group func() int) error {
	action, doomed := ":", map[int]bool{}
	if held != 0 {
		action = fmt.Sprint("kill -STOP ", held)
	}
	for round, began := 0, time.Now(); ; round++ {
		running, err := survey(ctx, second, users, action)
		if err != nil {
			return err
		}
		if doomed = offspring(running, doomed, held, group()); len(doomed) == 0 {
			return nil
		}
		switch pids := slices.Sorted(maps.Keys(doomed)); {
		case round == 0:
			// The shell's own cats carry the output. Without them, a command would die of its first word while it cleans up.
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
	if err := c.abandoned.stop(ctx, c.route); err != nil {
		return stillRunning(err)
	}
	c.abandoned = nil
	return nil
}

func stillRunning(why error) error { return fmt.Errorf("%w: %s", ErrStillRunning, why.Error()) }
