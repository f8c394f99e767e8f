package connection

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// Errors that callers may want to tell apart.
var (
	// ErrUnreachable marks a login that failed before the host could accept or refuse it, so that another try may succeed.
	ErrUnreachable = errors.New("could not connect")
	// ErrLost marks a command whose connection ended under it.
	ErrLost = errors.New("lost the connection")
	// ErrUnanswered marks a command that sudo refused, when its password could not be had.
	ErrUnanswered = errors.New("sudo wants a password")
	// ErrStillRunning marks a command that was cancelled or cut off, and could not be ended.
	ErrStillRunning = errors.New("the command may still be running on the host")
)

// transport is an open way to a machine: an SSH login, or this machine itself.
type transport interface {
	// open starts one more shell.
	open(ctx context.Context, terminal bool) (*shell, error)
	remoteShell() []string
	// explain adds what is known of why a shell ended.
	explain(err error) error
	// isOutdated reports whether a login that outlives the transport no longer has that state.
	isOutdated(ctx context.Context, loginState string) bool
	// retire keeps later transports from sharing its login. It may follow close.
	retire()
	close()
}

// dialer opens a transport with its first shell.
type dialer func(ctx context.Context) (transport, *shell, error)

// Connection leads to one account on one machine. It runs one call at a time, and logs in whenever it has to.
type Connection struct {
	pool *Pool
	// name is empty for this machine.
	name string
	dial dialer
	// retries come from the target of the latest call of Pool.SSH.
	retries atomic.Pointer[Retries]

	mutex sync.Mutex
	// transport is the latest, which is open while there is a shell.
	transport transport
	shell     *shell
	// outdated is true when a new login would see something else than this one does.
	outdated bool
	sudo     sudoState

	// lock returns the lock that the connection must have, if any.
	lock     func() *Lock
	oldLogin *oldLogin
	// abandoned is what was running when the link was lost, until a new login has ended it.
	abandoned *inFlight
}

// Connect logs in, unless that is done.
func (c *Connection) Connect(ctx context.Context) error {
	c.mutex.Lock()
	err := c.connect(ctx)
	c.mutex.Unlock()
	if err == nil {
		c.notifyConnected(ctx)
	}
	return err
}

func (c *Connection) connectOnce(ctx context.Context) error {
	if c.shell == nil || !c.shell.alive() {
		c.closeShell()
		transport, shell, err := c.dial(ctx)
		if err != nil {
			return err
		}
		c.transport, c.shell = transport, shell
		c.outdated = false
	}
	if err := c.ensureLocked(ctx, c.shell); err != nil {
		return err
	}
	c.closeOldLogin()
	return c.endAbandoned(ctx)
}

// Disconnect logs out. The next use is a new login.
func (c *Connection) Disconnect() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.transport != nil {
		c.transport.retire()
	}
	c.closeShell()
}

// close logs out, and gives up the lock.
func (c *Connection) close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.closeShell()
	c.closeOldLogin()
}

func (c *Connection) closeShell() {
	if c.shell == nil {
		return
	}
	if c.outdated {
		c.transport.retire()
	}
	if c.shell.lockedAs != "" && c.shell.alive() {
		c.closeOldLogin()
		c.oldLogin = &oldLogin{transport: c.transport, shell: c.shell}
	} else {
		c.shell.close()
		c.transport.close()
	}
	c.shell = nil
}

// Refresh logs in again if a command has changed what a login depends on, or to end one whose link was lost.
// Call it after each step.
func (c *Connection) Refresh(ctx context.Context) (err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.abandoned != nil {
		if err = c.connect(ctx); err != nil && !errors.Is(err, ErrStillRunning) {
			return stillRunning(err)
		}
		return err
	}
	if !c.outdated {
		return nil
	}
	c.closeShell()
	c.outdated = false
	if c.pool.OneCommand {
		return nil
	}
	if err = c.reconnect(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("the step changed what a login depends on, and a new login to %s fails: %w", c.name, err)
	}
	return orCause(ctx, err)
}

// RemoteShell returns the command by which a program such as rsync shares the login. The host's name must follow it.
func (c *Connection) RemoteShell(ctx context.Context) ([]string, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	return c.transport.remoteShell(), nil
}

// Run returns a command's exit status once it has ended and its output is written.
// When the context ends first, so does the command, with all its children.
func (c *Connection) Run(ctx context.Context, command Command) (int, error) {
	command.last = c.pool.OneCommand && c.name != "" && command.canBeLast()
	statuses, err := c.RunAll(ctx, []Command{command})
	if err != nil {
		return -1, err
	}
	return statuses[0], nil
}

// RunAll runs commands in order, in as few round trips as it can, until one fails.
// It returns the status of each that ended. An error belongs to the command after those.
func (c *Connection) RunAll(ctx context.Context, commands []Command) (statuses []int, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for len(commands) > 0 {
		if commands[0].NeedsCurrentLogin && c.outdated {
			break
		}
		if ctx.Err() != nil {
			return statuses, context.Cause(ctx)
		}
		if err := c.connect(ctx); err != nil {
			return statuses, err
		}
		ended, err := c.runWithSudo(ctx, commands[:batchLength(commands)])
		statuses = append(statuses, ended...)
		if last := len(ended) - 1; err != nil || last >= 0 && !commands[last].succeeded(ended[last]) {
			return statuses, err
		}
		commands = commands[len(ended):]
	}
	return statuses, nil
}

// batchLength counts the first commands that can be sent together.
func batchLength(commands []Command) int {
	listener := slices.IndexFunc(commands, Command.listens)
	for at, command := range commands {
		// A listener would take streamed input for its line.
		disturbsListener := listener >= 0 && (command.streamsInput() || command.listens() && at > listener)
		if command.needsOwnRoundTrip() || disturbsListener {
			return max(at, 1)
		}
	}
	return len(commands)
}

// roundTrip sends commands together. It may end early with no failure, when the shell has to start anew.
func (c *Connection) roundTrip(ctx context.Context, commands []Command) (statuses []int, err error) {
	s := c.shell
	if first := commands[0]; first.Attached != nil || first.Terminal && c.name != "" {
		if s, err = c.transport.open(ctx, first.Terminal); err != nil {
			return nil, err
		}
		defer s.close()
		if err := c.ensureLocked(ctx, s); err != nil {
			return nil, err
		}
	}
	before := s.loginState
	statuses, err = s.run(ctx, commands, func() error { return inFlight{shell: s, commands: commands}.stop(ctx, c.transport) })
	if s.loginState != before && c.name != "" {
		c.outdated = true
		if err == nil && c.shell.restart(ctx) != nil {
			c.closeShell()
		}
	}
	if errors.Is(err, ErrLost) {
		c.transport.retire()
		c.outdated = false // any next command logs in anyway
		// A command that counts on losing the link, as a reboot does, is left to its work.
		if len(statuses) < len(commands) && !commands[len(statuses)].succeeded(-1) {
			c.abandoned = &inFlight{shell: s, commands: commands, lost: true}
		}
	}
	if err != nil {
		// A command that was stopped has not said what it changed.
		if ctx.Err() != nil && (errors.Is(err, ErrStillRunning) || c.transport.isOutdated(ctx, c.shell.loginState)) {
			c.transport.retire()
		}
		err = c.transport.explain(err)
		c.closeShell()
	}
	if len(statuses) == len(commands) {
		return statuses, nil // the last of them may have restarted the machine
	}
	return statuses, err
}
