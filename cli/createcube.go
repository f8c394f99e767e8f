package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"nopy/cli/report"
	"nopy/cli/scaffold"
	"nopy/project/config"
	"nopy/resolve"
)

type createCubeCommand struct {
	Dir   string `arg:"" optional:"" help:"The cube's folder. Default: one named after the id, in the project's cube folder."`
	ID    string `required:"" help:"The id, such as shop:site."`
	Name  string `help:"A line that says what the cube does."`
	From  string `placeholder:"ID" help:"Copy this cube. With the id of a built-in cube as --id, the copy takes its place."`
	Force bool   `short:"f" help:"Overwrite files that exist."`
}

func (createCubeCommand) Help() string {
	return `Examples:

    nopy create-cube --id shop:site --name 'The shop'
    nopy create-cube cubes/backup --id backup --name 'Nightly backup'
    nopy create-cube --from caddy:spa --id shop:site`
}

func (c *createCubeCommand) run(a *app) error {
	if !regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*([:/][\pL\pN_][\pL\pN_.-]*)*$`).MatchString(c.ID) {
		return usageErrorf("--id %q must be letters, digits, dots, dashes and underscores, in parts joined by colons", c.ID)
	}
	project, err := a.configure()
	if err != nil {
		return err
	}
	withLibrary := *project.Config // a built-in cube can be copied while the library is off
	withLibrary.BuiltinCubes = withLibrary.BuiltinCubes || c.From != ""
	project.Config = &withLibrary
	_ = a.findCubes(&project) // a broken cube elsewhere is no reason to refuse a new one
	dir := filepath.Join(homeOfCubes(project.Config, a.place.Dir), strings.ReplaceAll(c.ID, ":", "/"))
	if c.Dir != "" {
		dir = a.place.Abs(c.Dir)
	}
	if other := project.Catalog[c.ID]; other != nil && other.Dir != dir && !other.Source.Builtin {
		return fmt.Errorf("the id %q is taken by the cube in %s (from %s)\nchoose another", c.ID, other.Dir, other.Source.Label)
	}
	written, err := c.write(project, dir)
	if err != nil {
		return err
	}
	a.console.Say(fmt.Sprintf("Wrote %s in %s.", strings.Join(written, ", "), dir))
	_ = a.findCubes(&project)
	if project.Catalog[c.ID] == nil || project.Catalog[c.ID].Source.Builtin {
		a.console.Warn(fmt.Sprintf("nopy does not search that folder\nadd it to cubeDirs in %s; `nopy init` writes that file", config.FileName))
	} else if c.From == "" {
		a.console.Say("Try it: " + report.CommandLine("nopy", "install", c.ID, "--host", "@local", "--check"))
	}
	return nil
}

func (c *createCubeCommand) write(project resolve.Project, dir string) (names []string, err error) {
	if c.From == "" {
		return scaffold.Cube(dir, c.ID, cmp.Or(c.Name, c.ID), c.Force)
	}
	original, err := project.Find(c.From)
	if err != nil {
		return nil, err
	}
	if original.Task != nil {
		return nil, fmt.Errorf("%s is a task, which has no folder to copy\ncopy its entry in %s", c.From, original.ManifestPath())
	}
	return scaffold.Copy(original, project.Catalog.BelongsToOther(original), dir, c.ID, c.Name, c.Force)
}

// homeOfCubes returns the first cube folder of the nearest config file that names one.
func homeOfCubes(conf *config.Config, workingDir string) string {
	home := filepath.Join(workingDir, "cubes")
	if len(conf.MarkedDirs) > 0 {
		home = conf.MarkedDirs[len(conf.MarkedDirs)-1]
	}
	for i, entry := range conf.CubeDirs {
		if i == 0 || entry.Dir != conf.CubeDirs[i-1].Dir {
			home = entry.Text
		}
	}
	return home
}
