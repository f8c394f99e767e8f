package connection

import (
	"context"
	"os/exec"
)

const localShell = "sh"

// localTransport is the transport that needs no login.
type localTransport struct{ pool *Pool }

func (t localTransport) open(ctx context.Context, terminal bool) (*shell, error) {
	return t.pool.startShell(ctx, t.pool.command(localShell, "-c", readLoop), terminal, false)
}

func (localTransport) remoteShell() []string { return nil }

func (localTransport) explain(err error) error { return err }

func (localTransport) isOutdated(context.Context, string) bool { return false }

func (localTransport) retire() {}

func (localTransport) close() {}

// command starts in a session of its own, where it has no terminal to ask on and gets none of its signals.
func (p *Pool) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir, command.Env, command.SysProcAttr = p.Dir, p.Env, detached()
	return command
}
