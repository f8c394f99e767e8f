package connection

import (
	"context"
	"os/exec"
)

const localShell = "sh"

// thisMachine is the route that needs no login.
type thisMachine struct{ pool *Pool }

func (m thisMachine) open(ctx context.Context, terminal bool) (*shell, error) {
	return m.pool.startShell(ctx, m.pool.command(localShell, "-c", readLoop), terminal, false)
}

func (thisMachine) remoteShell() []string { return nil }

func (thisMachine) explain(err error) error { return err }

func (thisMachine) isOutdated(context.Context, string) bool { return false }

func (thisMachine) retire() {}

func (thisMachine) close() {}

// command starts in a session of its own, where it has no terminal to ask on and gets none of its signals.
func (p *Pool) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Dir, command.Env, command.SysProcAttr = p.Dir, p.Env, detached()
	return command
}
