package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"nopy/cli/prompt"
	"nopy/connection"
	"nopy/internal/pausable"
	"nopy/model/host"
	"nopy/model/secret"
	"nopy/resolve"
	"nopy/store"
)

// LoginFlags holds the flags that say how to log in.
type LoginFlags struct {
	SSHUser       string `placeholder:"USER" help:"The user to log in as."`
	SSHPort       uint16 `placeholder:"PORT" help:"The SSH port."`
	SSHKey        string `placeholder:"FILE" help:"The private key to log in with."`
	AuthMethodKey bool   `short:"K" xor:"method" help:"Log in by key or agent, without asking how."`
	AskPassword   bool   `xor:"method" help:"Log in with a password: asked once, or read from NOPY_SSH_PASSWORD."`
}

// auth settles the login: flags first, then the replayed session, then the person who picked the hosts.
func (l LoginFlags) auth(i *interview, request resolve.Request, hostsPicked bool) (host.Auth, error) {
	var recorded store.Auth
	if request.Replay != nil {
		recorded = request.Replay.Auth
	}
	auth := host.Auth{User: cmp.Or(l.SSHUser, recorded.Username), Port: cmp.Or(int(l.SSHPort), recorded.Port), KeyFile: cmp.Or(l.SSHKey, recorded.KeyFile)}
	switch {
	case l.AskPassword || l.AuthMethodKey || l.SSHKey != "":
		auth.UsePassword = l.AskPassword
	case request.Replay != nil:
		auth.UsePassword = recorded.Method == store.MethodPassword
	case os.Getenv(secret.SSHPasswordVariable) != "":
		auth.UsePassword = true
	case hostsPicked:
		chosen, err := i.terminal().Auth(i.ctx)
		if err != nil {
			return auth, err
		}
		auth.UsePassword = chosen.UsePassword
		auth.User = cmp.Or(chosen.User, auth.User)
	}
	if auth.KeyFile != "" {
		auth.KeyFile = i.place.Abs(auth.KeyFile) // pyinfra runs in the cube's folder
	}
	return auth, nil
}

// sshPassword returns the password for a deploy, and checks that its key file is there.
func sshPassword(a *app, auth host.Auth) (string, error) {
	if _, err := os.Stat(auth.KeyFile); auth.KeyFile != "" && err != nil {
		return "", fmt.Errorf("cannot read the SSH key: %w\nname the right file with --ssh-key", err)
	}
	if !auth.UsePassword {
		return "", nil
	}
	return askPassword(a.ctx, a, "SSH password", secret.SSHPasswordVariable)
}

// askPassword takes a password from its environment variable, else from the terminal.
func askPassword(ctx context.Context, a *app, title, variable string) (password string, err error) {
	password = os.Getenv(variable)
	if password != "" {
		return password, nil
	}
	if a.terminal() == nil && variable == "" {
		return "", fmt.Errorf("%q is asked, and there is no terminal to ask on; use a key for a login, or declare a secret for a script", title)
	}
	if a.terminal() == nil {
		return "", fmt.Errorf("the %s is needed, and there is no terminal to ask on: set %s", title, variable)
	}
	a.console.Exclusive(func() { password, err = a.terminal().Password(ctx, title) })
	if errors.Is(err, prompt.ErrCancelled) {
		a.cancel(err)
	}
	a.masker.Add(password)
	return password, err
}

// passwords answers the questions of ssh, sudo and pyinfra, asking for each password once in a run.
type passwords struct {
	app   *app
	mutex sync.Mutex
	known map[connection.Question]string
}

func newPasswords(a *app) *passwords {
	return &passwords{app: a, known: map[connection.Question]string{}}
}

func (p *passwords) answer(ctx context.Context, question connection.Question) (string, error) {
	defer pausable.Pause(ctx)()
	title, variable := question.Subject, ""
	switch question.Kind {
	case connection.Passphrase:
		title = "passphrase of " + question.Subject
		variable = secret.PassphraseVariable
	case connection.SudoPassword:
		title, variable = "sudo password", secret.SudoPasswordVariable
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if password, known := p.known[question]; known {
		return password, nil
	}
	password, err := askPassword(ctx, p.app, title, variable)
	if err == nil && question.Kind != connection.OneTime {
		p.known[question] = password
	}
	return password, err
}
