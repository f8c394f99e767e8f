package cli

import "github.com/alecthomas/kong"

const completeWord = "__complete"

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (c *completionCommand) run(a *app) error { return nil }

func (a *app) complete(model *kong.Application, words []string) {}
