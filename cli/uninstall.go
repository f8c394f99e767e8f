package cli

type uninstallCommand struct {
	Words []string `arg:"" optional:"" sep:"none" name:"cube" help:"Cubes and targets to remove, and values as KEY=value or CUBE.KEY=value."`

	HostFlags
	PartFlags
	History string `short:"H" placeholder:"ID" help:"With --resume: the run to continue."`
	Force   bool   `short:"f" help:"With --resume: go on although a later run has overtaken this one."`
	RunFlags
}

func (uninstallCommand) Help() string {
	return `It runs the remove.py of each cube, the last named first. Dependencies and hooks do not run. A required value is needed only if remove.py reads it.

Examples:

    nopy uninstall caddy:spa DOMAIN=example.com --host web-01
    nopy uninstall user:add USER=ada PURGE=true --host web --check
    nopy uninstall app:release APP=shop --host old-web-03`
}

func (c *uninstallCommand) run(a *app) error {
	request, err := a.splitWords(c.Words)
	if err != nil {
		return err
	}
	request.Removal = true
	switch {
	case !c.Resume && c.History != "":
		return usageErrorf("-H needs --resume, as a removal is never replayed")
	case !c.Resume && c.Force:
		return usageErrorf("--force needs --resume")
	case !c.Resume && request.Cubes == nil:
		return usageErrorf("uninstall needs the cubes to remove")
	}
	return (&installCommand{Selection: Selection{HostFlags: c.HostFlags, PartFlags: c.PartFlags, History: c.History}, Force: c.Force, RunFlags: c.RunFlags}).execute(a, request)
}
