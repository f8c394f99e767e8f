package prompt

import (
	"context"
	"strings"

	"charm.land/huh/v2"
)

// Auth says how to log in. An empty User leaves the name to the host or to ssh's configuration.
type Auth struct {
	UsePassword bool
	User        string
}

// Auth asks whether to log in by key or by password and, for a password, as whom.
func (t *Terminal) Auth(ctx context.Context) (Auth, error) {
	options := []huh.Option[bool]{huh.NewOption("SSH key or agent", false), huh.NewOption("Password", true)}
	usePassword := newMenu(caption{title: "How to log in?"}, options, false, func(bool) error { return nil })
	if err := t.ask(ctx, "", usePassword); err != nil || !usePassword.value {
		return Auth{}, err
	}
	user := newInput(caption{title: "User name", description: "Leave it empty for the one in user@host or ~/.ssh/config, or else your own."}, "", anything)
	if err := t.ask(ctx, "", user); err != nil {
		return Auth{}, err
	}
	return Auth{UsePassword: true, User: strings.TrimSpace(user.text())}, nil
}

// Password asks for a text without showing it.
func (t *Terminal) Password(ctx context.Context, title string) (string, error) {
	password := newInput(caption{title: title}, "", anything).hide()
	if err := t.ask(ctx, "", password); err != nil {
		return "", err
	}
	return password.text(), nil
}
