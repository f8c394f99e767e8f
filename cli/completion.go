package cli

import "embed"

//go:embed shells
var shells embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (completionCommand) Help() string {
	return `Add the line for your shell to its start-up file:

    eval "$(nopy completion bash)"
    source <(nopy completion zsh)
    nopy completion fish | source`
}

func (c *completionCommand) run(a *app) error {
	script, err := shells.ReadFile("shells/nopy." + c.Shell)
	_, _ = a.stdout.Write(script) // the writer keeps its error for the end
	return err
}
