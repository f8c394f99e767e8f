package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"nopy/connection"
	"nopy/deploy"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
	"nopy/resolve"
	"nopy/run"
	"nopy/run/pyinfra"
	"nopy/run/shell"
	"nopy/run/task"
)

// executors gets ready to run steps while the plan is still being made.
type executors struct {
	*app
	project resolve.Project
	// json tells that standard output is reserved for the JSON document.
	json   bool
	cancel context.CancelFunc
	pool   *connection.Pool
	// sshPassword asks at most once.
	sshPassword func() (string, error)
	// server starts the worker, once. It returns nil when pyinfra has yet to be set up.
	server func() (*pyinfra.Server, error)
	warm   bool
	// deploys is the executor that open has made for pyinfra.
	deploys *pyinfra.Executor
}

// executors starts no process yet. Close the result after use.
func (a *app) executors(project resolve.Project, json bool) *executors {
	ctx, cancel := context.WithCancel(a.ctx)
	machine := a.machine(project)
	pool := &connection.Pool{Dir: machine.Dir, Env: machine.Env, Ask: a.passwords.answer, Notify: a.console.Say}
	return &executors{app: a, project: project, json: json, cancel: cancel, pool: pool, server: sync.OnceValues(func() (*pyinfra.Server, error) {
		installation, err := machine.Find(ctx)
		if installation == nil {
			return nil, err
		}
		a.console.Debugf("pyinfra: %s, run by %s", installation.Executable, installation.Python)
		return machine.Start(installation, os.Stdin)
	})}
}

// warmUp has pyinfra imported in the background.
func (e *executors) warmUp() {
	e.warm = true
	go e.server() //nolint:errcheck // open asks again, and gets the same answer
}

// shell returns what runs shell commands on the hosts.
func (e *executors) shell(auth host.Auth) *shell.Runner {
	e.sshPassword = sync.OnceValues(func() (string, error) { return sshPassword(e.app, auth) })
	return &shell.Runner{Pool: e.pool, Auth: auth, Password: e.sshPassword, Home: e.place.Home, Timeout: e.project.Config.Timeout}
}

func pyinfraSettings(conf *config.Config) pyinfra.Settings {
	return pyinfra.Settings{Verbosity: conf.Verbosity, Debug: conf.Debug, Dir: conf.Pyinfra.Dir, Config: conf.Pyinfra.Config, PythonPath: conf.Pyinfra.PythonPath}
}

// open returns the executor for the steps that are to run.
func (e *executors) open(prepared *deploy.Deployment, settings pyinfra.Settings, check bool) (_ run.Executor, err error) {
	deploys := &pyinfra.Executor{
		Settings: settings, Check: check, Timeout: e.project.Config.Timeout, Pool: e.pool,
		Images: prepared.Images(), Complete: prepared.WithHostData, MarkScripts: prepared.Marks().Scripts,
		ProjectEnv: sync.OnceValue(prepared.ProjectEnvironment),
	}
	if !e.project.Engine.CacheIsReadOnly() {
		deploys.Memory = &pyinfra.Memory{Cache: e.cache(), Masker: e.masker}
	}
	e.deploys = deploys
	prepared.HostData = deploys.HostData
	if settings.Auth != (host.Auth{}) {
		if deploys.SSHPassword, err = e.sshPassword(); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(prepared.Remaining.Steps, pyinfra.Runs) {
		deploys.Settings.PythonPath = e.withKit(settings.PythonPath)
		if deploys.Server, err = e.startServer(); err != nil {
			return nil, err
		}
		deploys.Server.Expect(prepared.Remaining.Steps)
		if err := deploys.CheckLimits(e.ctx, prepared.Whole.Steps); err != nil {
			return nil, err
		}
	}
	env := e.pool.Env
	if !prepared.Transient() {
		env = append(slices.Clip(env), deployDirVariable+"="+e.place.Dir)
	}
	return &task.Executor{
		Executor: deploys, Shell: prepared.Shell, Ledger: prepared.Ledger(check), Marks: prepared.Marks(), Services: prepared.Services, Check: check,
		Env: env, HostEnv: e.lockEnvironment(e.project.Config), Streams: e.streams(prepared), Interrupt: e.interrupt, Warn: e.console.Warn,
	}, nil
}

// interrupt passes on to nopy a Ctrl-C that only a task has received, so that a second one ends nopy.
func (e *executors) interrupt(cause error) {
	isSecond := errors.As(context.Cause(e.ctx), new(run.Interruption))
	e.app.cancel(cause)
	_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // a process can always signal itself
	if isSecond {
		select {} // no further step may start while the process ends
	}
}

// withKit lets deploy scripts import cubekit. Without a cache to unpack it into, one that does so fails.
func (a *app) withKit(pythonPath []string) []string {
	if kit, err := a.kit(); err == nil {
		return append(slices.Clone(pythonPath), kit)
	}
	return pythonPath
}

func (e *executors) startServer() (*pyinfra.Server, error) {
	e.warm = true
	if server, err := e.server(); err != nil || server != nil {
		return server, err
	}
	machine := e.machine(e.project)
	installation, err := machine.Install(e.ctx)
	if err != nil {
		return nil, err
	}
	server, err := machine.Start(installation, os.Stdin)
	e.server = func() (*pyinfra.Server, error) { return server, nil }
	return server, err
}

// streams returns which of nopy's own streams a task gets directly. An attached task gets them all.
// Another gets an output stream only if it has no secret, and the stream is a terminal or nothing is masked or recorded.
func (e *executors) streams(prepared *deploy.Deployment) func(*plan.Step) (stdin, stdout, stderr *os.File) {
	stdin, stdout := os.Stdin, os.Stdout
	attaches := prepared.Remaining.Attaches()
	if attaches && !isTerminal(stdin) {
		stdin = nil
	}
	if attaches || e.json {
		stdout = os.Stderr
	}
	return func(step *plan.Step) (*os.File, *os.File, *os.File) {
		if step.Cube.IsAttached() {
			return os.Stdin, os.Stdout, os.Stderr
		}
		direct := func(file *os.File) *os.File {
			if !step.HasSecret() && !step.HasSecretOutput() && (isTerminal(file) || prepared.Transient() && e.masker.IsEmpty()) {
				return file
			}
			return nil
		}
		return stdin, direct(stdout), direct(os.Stderr)
	}
}

func (e *executors) close() {
	e.cancel()
	e.pool.Close()
	if !e.warm {
		return
	}
	if server, _ := e.server(); server != nil {
		server.Close()
	}
}

// resultStream is standard output for text that comes while steps run. A failure to write it stops the run.
type resultStream struct{ cancel context.CancelCauseFunc }

func (a *app) resultStream() resultStream { return resultStream{a.cancel} }

func (r resultStream) Write(text []byte) (int, error) {
	n, err := os.Stdout.Write(text)
	if err != nil {
		r.cancel(fmt.Errorf("cannot write to standard output: %w", err))
	}
	return n, err
}
