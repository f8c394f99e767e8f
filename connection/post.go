package connection

import (
	"context"
	"io"
)

type onConnectKey struct{}

// OnConnect returns a context under which each Connect that succeeds calls the callback before it returns.
// Often only a step's executor knows which machines the step reaches, and as whom.
func OnConnect(ctx context.Context, callback func(*Connection)) context.Context {
	return context.WithValue(ctx, onConnectKey{}, callback)
}

func (c *Connection) notifyConnected(ctx context.Context) {
	if callback, wanted := ctx.Value(onConnectKey{}).(func(*Connection)); wanted {
		callback(c)
	}
}

// Name returns the name by which the connection reaches its machine. For this machine it is empty.
func (c *Connection) Name() string { return c.name }

// Login identifies a login on its machine. The shell has that parent for as long as the login lasts.
type Login struct{ Shell, Parent int }

// Login returns the latest login, or the zero Login if the connection has none.
func (c *Connection) Login() Login {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.shell == nil {
		return Login{}
	}
	return Login{Shell: c.shell.first.pid, Parent: c.shell.first.parent}
}

// Post has a short script run ahead of all later commands, and costs no round trip: nobody learns how it ended.
// It does nothing without a login.
func (c *Connection) Post(script string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.shell == nil {
		return
	}
	line := "nopy_contained " + quoteOnOneLine(script) + " </dev/null >/dev/null 2>&1\n"
	_, _ = io.WriteString(c.shell.stdin, line) // the next command finds out that the login has ended
}
