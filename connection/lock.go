package connection

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

//go:embed lock.sh
var lockFunction string

// ErrLocked marks a host whose lock another run holds.
var ErrLocked = errors.New("is locked")

// Lock is a named lock that a run holds on each of its hosts. The login that has taken it stays
// open until the pool is closed, so the lock outlasts a new login and ends with nopy.
type Lock struct {
	Name string
	// Holder tells others who has it.
	Holder func() string
	// Tokens tell the run's own lock from another's. The last is its own, and the others are those of the runs that started it.
	Tokens []string
}

// NewToken returns a token that no other run has.
func NewToken() string { return rand.Text()[:12] }

// holding is a login that has a lock.
type holding struct {
	route route
	shell *shell
	// secured is true once no command can keep the lock from ending with nopy.
	secured bool
}

// TryLock takes the lock, in such a way that Unlock can give it up again.
func (c *Connection) TryLock(ctx context.Context, lock *Lock) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := c.connect(ctx); err != nil {
		return err
	}
	return c.take(ctx, lock)
}

// Unlock gives up what TryLock has taken, and keeps the login.
func (c *Connection) Unlock(ctx context.Context) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.holding != nil {
		_, _ = c.holding.shell.say(ctx, "nopy_unlock", Command{}) // a shell that is gone holds nothing
	}
	c.holding, c.covered = nil, false
}

// take tries a few times, since the host may not have noticed yet that the last holder has gone.
func (c *Connection) take(ctx context.Context, lock *Lock) error {
	call := "nopy_lock " + shellescape.QuoteCommand([]string{lock.Name, lock.Tokens[len(lock.Tokens)-1] + " " + lock.Holder()})
	for tries := 1; ; tries++ {
		var said, complaint tail
		status, err := c.shell.say(ctx, "eval "+quoteOnOneLine(lockFunction)+"; "+call, Command{Stdout: &said, Stderr: &complaint})
		token, holder, _ := strings.Cut(strings.TrimSpace(said.String()), " ")
		switch {
		case err != nil:
			return c.route.explain(err)
		case status == 0:
			c.holding = &holding{route: c.route, shell: c.shell}
			return nil
		case status != 1:
			return fmt.Errorf("%w: %s", ErrCannotLock, oneLine(complaint.String()))
		case slices.Contains(lock.Tokens, token):
			c.covered = true
			return nil
		case tries == 4:
			return fmt.Errorf("%w: %q is held by %s", ErrLocked, lock.Name, holder)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// ErrCannotLock marks a host on which the lock cannot be made.
var ErrCannotLock = errors.New("cannot take the lock")

// keepLocked sees to it that the connection has the run's lock before it runs a command.
func (c *Connection) keepLocked(ctx context.Context, loggedInAnew bool) error {
	lock := c.lock()
	if lock == nil {
		return nil
	}
	c.covered = c.covered && !loggedInAnew
	if c.holding != nil && (!c.holding.shell.alive() || loggedInAnew && !c.holding.answers(ctx)) { // the machine may have restarted
		c.release()
	}
	if c.holding == nil && !c.covered {
		if err := c.take(ctx, lock); errors.Is(err, ErrLocked) {
			return fmt.Errorf("the host %w", err)
		} else if err != nil {
			return err
		}
	}
	if c.holding != nil && !c.holding.secured {
		c.holding.secured = true
		c.holding.shell.introduce("nopy_secure " + shellescape.Quote(readLoop))
	}
	return nil
}

func (h *holding) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, stopTime)
	defer cancel()
	_, err := h.shell.say(ctx, "true", Command{})
	return err == nil
}

// release ends the login that has the lock.
func (c *Connection) release() {
	if held := c.holding; held != nil {
		if c.holding = nil; held.shell != c.shell {
			held.shell.close()
			held.route.close()
		}
	}
}

// say runs a line in the shell itself, and returns its status.
func (s *shell) say(ctx context.Context, line string, output Command) (int, error) {
	defer context.AfterFunc(ctx, s.kill)()
	statuses, err := s.exchange(line+"; nopy_mark end $?; nopy_mark done", []Command{output})
	if err != nil {
		return -1, orCause(ctx, err)
	}
	return statuses[0], nil
}
