package cli

import (
	"context"
	"os"
	"sync"

	"nopy/connection"
	"nopy/deploy"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/resolve"
	"nopy/run"
	"nopy/run/pyinfra"
	"nopy/run/shell"
)

// executors gets ready to run steps while the plan is still being made.
type executors struct {
	*app
	project resolve.Project
	cancel  context.CancelFunc
	pool    *connection.Pool
	// sshPassword asks at most once.
	sshPassword func() (string, error)
	// server waits for the worker to be started. It returns nil when pyinfra has yet to be set up.
	server func() (*pyinfra.Server, error)
}

// warmUp starts the worker in the background. Close the result after use.
func (a *app) warmUp(project resolve.Project) *executors {
	ctx, cancel := context.WithCancel(a.ctx)
	machine := a.machine(project)
	pool := &connection.Pool{Dir: machine.Dir, Env: machine.Env, Ask: newPasswords(a).answer, Say: a.console.Say}
	e := &executors{app: a, project: project, cancel: cancel, pool: pool, server: sync.OnceValues(func() (*pyinfra.Server, error) {
		installation, err := machine.Find(ctx)
		if installation == nil {
			return nil, err
		}
		a.console.Debugf("pyinfra: %s, run by %s", installation.Executable, installation.Python)
		return machine.Start(installation, os.Stdin)
	})}
	go e.server() //nolint:errcheck // open asks again, and gets the same answer
	return e
}

// shell returns what runs nopy's own commands on the hosts.
func (e *executors) shell(auth host.Auth) *shell.Runner {
	e.sshPassword = sync.OnceValues(func() (string, error) { return sshPassword(e.app, auth) })
	return &shell.Runner{Pool: e.pool, Auth: auth, Password: e.sshPassword, Home: e.place.Home, Timeout: e.project.Config.Timeout}
}

// open returns the executor for the steps that are to run.
func (e *executors) open(steps []*plan.Step, settings pyinfra.Settings, check bool, prepared *deploy.Deployment) (run.Executor, error) {
	executor := &pyinfra.Executor{
		Settings: settings, Check: check, Timeout: e.project.Config.Timeout, Pool: e.pool, Steps: len(steps),
		Images: prepared.Images(), Complete: prepared.WithHostData,
	}
	var err error
	if settings.Auth != (host.Auth{}) {
		if executor.SSHPassword, err = e.sshPassword(); err != nil {
			return nil, err
		}
	}
	if executor.Server, err = e.server(); err != nil || executor.Server != nil {
		return executor, err
	}
	machine := e.machine(e.project)
	installation, err := machine.Install(e.ctx)
	if err != nil {
		return nil, err
	}
	executor.Server, err = machine.Start(installation, os.Stdin)
	e.server = func() (*pyinfra.Server, error) { return executor.Server, nil }
	return executor, err
}

func (e *executors) close() {
	e.cancel()
	e.pool.Close()
	if server, _ := e.server(); server != nil {
		server.Close()
	}
}
