package cli

import (
	"strings"

	"nopy/cli/scaffold"
)

type initCommand struct {
	Force bool `short:"f" help:"Overwrite files that exist."`
}

func (c *initCommand) run(a *app) error {
	written, err := scaffold.Project(a.place.Dir, c.Force)
	if err == nil {
		a.console.Say("Wrote " + strings.Join(written, ", ") + ".\nNext: nopy list, or nopy create-cube --id hello --name 'My first cube'")
	}
	return err
}
