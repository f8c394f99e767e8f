package cli

import (
	"path/filepath"

	"nopy/cli/report"
	"nopy/internal/textfile"
	"nopy/model/vars"
	"nopy/resolve"
)

type showCommand struct {
	Cube string `arg:"" help:"The cube's id."`
}

func (c *showCommand) run(a *app) error {
	project, err := a.loadProject()
	if err != nil {
		return err
	}
	resolved, planErr := Selection{}.previewIn(a, project, resolve.Request{Cubes: []string{c.Cube}, Purpose: resolve.Graph, InspectOnly: true})
	id := a.taskFileHere(project).Lookup(c.Cube)
	if _, isTarget := project.Config.Targets[id]; isTarget {
		if planErr == nil {
			a.out.Tree(resolved)
		}
		return planErr
	}
	cube, err := project.Find(id)
	if err != nil {
		return err
	}
	manifest, err := project.Engine.ManifestOf(cube)
	if err != nil {
		return err
	}
	sheet := report.CubeSheet{Cube: cube, Fields: manifest.Fields, Defaults: vars.Values{}, Secrets: project.SecretKeys()}
	for _, field := range manifest.Fields {
		sheet.Defaults[field.Key], _, _ = manifest.Default(field.Key) // the plan reports a default that fails
	}
	// Errors about a value send people here, so the sheet is shown even when the cube cannot be planned.
	if planErr == nil {
		sheet.Step, sheet.Files = resolved.Roots[0].Step, resolved.Roots[0].Step.Files
	} else {
		a.console.Warn("its dependencies are unknown, because it cannot be planned: " + planErr.Error())
	}
	if !cube.InTaskFile() {
		readme, _ := textfile.Read(filepath.Join(cube.Dir, "README.md")) // a cube need not have one
		sheet.Readme = string(readme)
	}
	a.out.Show(sheet)
	return nil
}
