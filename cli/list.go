package cli

type listCommand struct {
	JSON bool `short:"j" help:"Print the cubes as JSON."`
}

func (c *listCommand) run(a *app) error {
	project, err := a.configure()
	if err == nil {
		err = a.findCubes(&project)
	}
	switch {
	case err != nil:
		return err
	case c.JSON:
		a.out.ListJSON(project.Catalog)
	case len(project.Catalog) == 0:
		a.console.Say("This project has no cubes. `nopy create-cube --id ID` writes one.")
	default:
		a.out.List(project.Catalog, project.Config)
	}
	return nil
}
