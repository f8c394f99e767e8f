package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// Retries says how often to try again while a host is not reached, and how many seconds to wait in between.
// The names and the defaults are pyinfra's.
type Retries struct {
	Count    int      `json:"ssh_connect_retries"`
	MinDelay *float64 `json:"ssh_connect_retry_min_delay"`
	MaxDelay *float64 `json:"ssh_connect_retry_max_delay"`
}

func (r Retries) delay() time.Duration {
	least, most := *cmp.Or(r.MinDelay, new(0.1)), *cmp.Or(r.MaxDelay, new(0.5))
	return time.Duration((least + rand.Float64()*(most-least)) * float64(time.Second))
}

// connect logs in, unless that is done, with as many tries as the target allows.
func (c *Connection) connect(ctx context.Context) error {
	retries := c.retries.Load()
	err := c.connectOnce(ctx)
	for retry := 0; retry < retries.Count && errors.Is(err, ErrUnreachable); retry++ {
		if retry == 0 {
			c.pool.Notify(fmt.Sprintf("%s cannot be reached; trying again (ssh_connect_retries is %d)", c.name, retries.Count))
		}
		err = c.connectAfter(ctx, retries.delay())
	}
	return err
}

// loginPauses let sshd restart, and then outlast the 30 seconds for which `ufw limit` counts logins.
var loginPauses = []time.Duration{250 * time.Millisecond, time.Second, 31 * time.Second}

// reconnect is connect for a host that a step has just changed.
func (c *Connection) reconnect(ctx context.Context) error {
	err := c.connect(ctx)
	for _, pause := range loginPauses {
		if !errors.Is(err, ErrUnreachable) {
			break
		}
		if pause > time.Second {
			c.pool.Notify(fmt.Sprintf("%s takes no new login; trying again in %s, in case a firewall limits them", c.name, pause))
		}
		err = c.connectAfter(ctx, pause)
	}
	return err
}

func (c *Connection) connectAfter(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return c.connectOnce(ctx)
	}
}
