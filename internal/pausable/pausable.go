// Package pausable gives timeouts that stand still while a person is being asked something.
package pausable

import (
	"context"
	"fmt"
	"sync"
	"time"
)

type clockKey struct{}

type clock struct {
	outer *clock
	timer *time.Timer

	mutex    sync.Mutex
	deadline time.Time
	left     time.Duration
	pauses   int
}

// WithTimeout returns a context that ends with cause after limit, less its pauses. Zero means no limit.
func WithTimeout(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	outer, _ := ctx.Value(clockKey{}).(*clock)
	ctx, cancel := context.WithCancelCause(ctx)
	c := &clock{outer: outer, deadline: time.Now().Add(limit), timer: time.AfterFunc(limit, func() { cancel(cause) })}
	return context.WithValue(ctx, clockKey{}, c), func() {
		c.timer.Stop()
		cancel(nil)
	}
}

// Pause stops every timeout of the context until resume is called.
func Pause(ctx context.Context) (resume func()) {
	innermost, _ := ctx.Value(clockKey{}).(*clock)
	innermost.addPauses(1)
	return func() { innermost.addPauses(-1) }
}

func (c *clock) addPauses(count int) {
	for ; c != nil; c = c.outer {
		c.mutex.Lock()
		if c.pauses == 0 {
			c.timer.Stop()
			c.left = time.Until(c.deadline)
		}
		c.pauses += count
		if c.pauses == 0 {
			c.deadline = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
		c.mutex.Unlock()
	}
}

// WithLimit is WithTimeout for a limit that the user has set, which the cause names.
func WithLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return WithTimeout(ctx, limit, fmt.Errorf("timed out after %s", limit))
}

// WithLimitForEach is WithLimit for work in several parts. Each call of next gives the next part the whole limit.
func WithLimitForEach(ctx context.Context, limit time.Duration) (_ context.Context, next func(), _ context.CancelFunc) {
	ctx, cancel := WithLimit(ctx, limit)
	if limit <= 0 {
		return ctx, func() {}, cancel
	}
	c := ctx.Value(clockKey{}).(*clock)
	return ctx, func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.deadline, c.left = time.Now().Add(limit), limit
		if c.pauses == 0 {
			c.timer.Reset(limit)
		}
	}, cancel
}
