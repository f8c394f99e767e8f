package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nopy/cli/report"
	"nopy/model/plan"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/resolve"
)

type listCommand struct {
	All  bool `short:"a" help:"Also list the ids that start with _, and the built-in cubes beside the project's own."`
	JSON bool `short:"j" help:"Print all the cubes and tasks as JSON."`
}

func (c *listCommand) run(a *app) error {
	project, err := a.loadProject()
	switch {
	case err != nil:
		return err
	case c.JSON:
		a.out.ListJSON(project.Catalog)
	case len(project.Catalog) == 0:
		a.console.Say("This project has no cubes. `nopy create-cube --id ID` writes one.")
	default:
		c.list(a, project)
	}
	return nil
}

func (c *listCommand) list(a *app, project resolve.Project) {
	cubes, targets := project.Catalog, project.Config.Targets
	builtins := 0
	if !c.All {
		builtins = dropBuiltins(cubes)
		maps.DeleteFunc(cubes, func(id string, _ *plan.Cube) bool { return catalog.IsHidden(id) })
		maps.DeleteFunc(targets, func(name string, _ config.Target) bool { return catalog.IsHidden(name) })
	}
	here := a.taskFileHere(project)
	a.out.List(cubes, targets, here.NameFor)
	_ = a.stdout.Flush() // the list comes first; the writer keeps its error for the end
	if here.Prefix() != "" {
		a.console.Say(fmt.Sprintf("In this folder, the prefix %s can be left out.", strings.TrimSuffix(here.Prefix(), ":")))
	}
	if builtins > 0 {
		a.console.Say(fmt.Sprintf("`nopy list --all` also shows %s.", report.Count(builtins, "built-in cube")))
	}
}

// dropBuiltins takes the library out of a catalogue that has anything else, and returns how many cubes that was.
func dropBuiltins(cubes catalog.Catalog) int {
	all := len(cubes)
	if slices.ContainsFunc(slices.Collect(maps.Values(cubes)), func(cube *plan.Cube) bool { return !cube.Source.Builtin }) {
		maps.DeleteFunc(cubes, func(_ string, cube *plan.Cube) bool { return cube.Source.Builtin })
	}
	return all - len(cubes)
}
