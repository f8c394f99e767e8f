package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"nopy/cli/report"
	"nopy/connection"
	"nopy/model/plan"
	"nopy/project/catalog"
	"nopy/run/pyinfra"
)

type doctorCommand struct {
	Install bool `help:"Set up nopy's own pyinfra now, if none on PATH will do."`
}

func (c *doctorCommand) run(a *app) error {
	project, configErr := a.configure()
	cubesErr := a.findCubes(&project)
	rows := [][]string{{"nopy", versionText()}}
	pyinfraRows, pyinfraErr := c.examine(a, a.machine(project))
	rows = append(append(rows, pyinfraRows...), []string{"ssh", sshVersion(a)}, []string{"cache", cmp.Or(string(a.cache()), "none that can be written")})
	for _, requirement := range project.Config.Pyinfra.Requirements {
		rows = append(rows, []string{"requires", requirement})
	}
	for _, file := range project.Config.Files {
		rows = append(rows, []string{"config", file})
	}
	if project.Config.Files == nil {
		rows = append(rows, []string{"config", "none"})
	}
	counts := map[plan.Source]int{}
	for _, cube := range project.Catalog {
		counts[*cube.Source]++
	}
	sources, _ := catalog.Sources(project.Config, a.place.Dir, a.cache()) // cubesErr holds its error
	for _, source := range sources {
		where := source.Dir
		if source.Label != where && !strings.HasPrefix(source.Label, ".") {
			where = source.Label + ", " + where
		}
		rows = append(rows, []string{"cubes", where + ": " + report.Count(counts[source], "cube")})
	}
	if file := project.Config.TaskFile; file != "" {
		rows = append(rows, []string{"tasks", file})
	}
	a.out.Facts(rows)
	return errors.Join(configErr, cubesErr, pyinfraErr)
}

// sshVersion gives no error for a missing ssh, since a project may deploy only to this machine or to containers.
func sshVersion(a *app) string {
	program, err := connection.Program()
	if err != nil {
		return err.Error()
	}
	version, _ := exec.CommandContext(a.ctx, program, "-V").CombinedOutput() // what it says is the finding
	return strings.TrimSpace(string(version)) + ": " + program
}

func (c *doctorCommand) examine(a *app, machine pyinfra.Machine) (rows [][]string, err error) {
	installation, passedOver := machine.OnPath(a.ctx)
	if passedOver != "" {
		rows = append(rows, []string{"not used", passedOver})
	}
	installation = cmp.Or(installation, machine.Pinned())
	if installation == nil && c.Install {
		if installation, err = machine.Install(a.ctx); err != nil {
			return rows, err
		}
	}
	if installation == nil {
		return append(rows, []string{"pyinfra", "none yet: the first deploy, or `nopy doctor --install`, sets up " + machine.Wanted()}), nil
	}
	found, err := machine.Examine(a.ctx, installation)
	if err = cmp.Or(err, found.Unsupported()); err != nil { // only nopy's own copy gets this far with a fault
		return rows, fmt.Errorf("%s %w\ndelete %s, and nopy sets it up again", installation.Executable, err, filepath.Join(installation.Executable, "..", ".."))
	}
	origin := "from PATH"
	if installation.Pinned {
		origin = "nopy's own copy"
	}
	return append(rows,
		[]string{"pyinfra", fmt.Sprintf("%s, %s: %s", found.Pyinfra, origin, installation.Executable)},
		[]string{"Python", found.Python + ": " + installation.Python},
	), nil
}
