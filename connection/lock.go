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

// Lock is a named lock that a run holds on each of its hosts. Each of the run's logins
// shares it, and keeps it until the pool is closed and that login's last command has ended.
type Lock struct {
	Name string
	// Holder tells others who has it.
	Holder func() string
	// Tokens tell the run's own lock from another's. The last is its own, and the others are those of the runs that started it.
	Tokens []string
}

// NewToken returns a token that no other run has.
func NewToken() string { return rand.Text()[:12] }

// oldLogin is a login that stays open only until the next one has the lock.
type oldLogin struct {
	transport transport
	shell     *shell
}

// TryLock takes the lock, in such a way that Unlock can give it up again.
func (c *Connection) TryLock(ctx context.Context, lock *Lock) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := c.connect(ctx); err != nil {
		return err
	}
	return c.takeLock(ctx, c.shell, lock)
}

// Unlock gives up what TryLock has taken, and keeps the login.
func (c *Connection) Unlock(ctx context.Context) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.shell != nil && c.shell.lockedAs != "" {
		_, _ = c.shell.eval(ctx, "exec 9<&-", Command{}) // a shell that is gone holds nothing
		c.shell.lockedAs = ""
	}
}

// takeLock tries a few times, since the host may not have noticed yet that the last holder has gone.
func (c *Connection) takeLock(ctx context.Context, s *shell, lock *Lock) error {
	inherited, own := lock.Tokens[:len(lock.Tokens)-1], lock.Tokens[len(lock.Tokens)-1]
	call := "nopy_lock " + shellescape.QuoteCommand([]string{lock.Name, own + " " + lock.Holder(), strings.Join(lock.Tokens, " ")})
	for tries := 1; s.lockedAs == ""; tries++ {
		var stdout, stderr tail
		status, err := s.eval(ctx, define(lockFunction)+call, Command{Stdout: &stdout, Stderr: &stderr})
		token, holder, _ := strings.Cut(strings.TrimSpace(stdout.String()), " ")
		switch {
		case err != nil:
			return c.transport.explain(err)
		case status == 0:
			s.lockedAs = shellName(token)
		case status != 1:
			return fmt.Errorf("%w: %s", ErrCannotLock, oneLine(stderr.String()))
		case slices.Contains(inherited, token): // the run that started this one has it, and is too old to share it
			s.lockedAs, s.secured = shellName(token), true
		case tries == 4:
			return lockedError(lock, holder, s.commandOf(ctx, shellName(token)))
		default:
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

// shellName is on the command line of each shell that has a run's lock, where another run can find it.
func shellName(token string) string { return "nopy-run-" + token }

func lockedError(lock *Lock, holder string, command int) error {
	if command == 0 {
		return fmt.Errorf("%w: %q is held by %s", ErrLocked, lock.Name, holder)
	}
	return fmt.Errorf("%w: %q is held by %s, whose command runs there as process %d", ErrLocked, lock.Name, holder, command)
}

// ErrCannotLock marks a host on which the lock cannot be made.
var ErrCannotLock = errors.New("cannot take the lock")

// ensureLocked gives a shell the run's lock before it runs a command.
func (c *Connection) ensureLocked(ctx context.Context, s *shell) error {
	lock := c.lock()
	if lock == nil || s.secured {
		return nil
	}
	if err := c.takeLock(ctx, s, lock); errors.Is(err, ErrLocked) {
		return fmt.Errorf("the host %w", err)
	} else if err != nil {
		return err
	}
	if !s.secured {
		s.secured = true
		s.queueSetup("nopy_secure " + shellescape.QuoteCommand([]string{readLoop, s.lockedAs}))
	}
	return nil
}

// closeOldLogin ends the login that has kept the lock.
func (c *Connection) closeOldLogin() {
	if c.oldLogin != nil {
		c.oldLogin.shell.close()
		c.oldLogin.transport.close()
		c.oldLogin = nil
	}
}

// eval runs a line in the shell itself, and returns its status.
func (s *shell) eval(ctx context.Context, line string, output Command) (int, error) {
	defer context.AfterFunc(ctx, s.kill)()
	statuses, err := s.exchange(line+"; nopy_mark end $?; nopy_mark done", []Command{output})
	if err != nil {
		return -1, orCause(ctx, err)
	}
	return statuses[0], nil
}
