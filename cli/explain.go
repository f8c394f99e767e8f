package cli

import (
	"fmt"

	"nopy/internal/suggest"
	"nopy/resolve"
)

type explainCommand struct {
	Cube  string   `arg:"" help:"The id of a cube or a target."`
	Words []string `arg:"" optional:"" sep:"none" name:"key" help:"One variable to explain, and any KEY=value."`
	Selection
}

func (explainCommand) Help() string {
	return `Examples:

    nopy explain user:add
    nopy explain caddy:spa PORT --host web-01`
}

func (c *explainCommand) run(a *app) error {
	request, err := a.splitWords(c.Words)
	if err != nil {
		return err
	}
	if len(request.Cubes) > 1 || request.Arguments != nil {
		return usageErrorf("explain takes one cube and at most one key")
	}
	key := append(request.Cubes, "")[0]
	request.Cubes, request.Purpose = []string{c.Cube}, resolve.Explain
	request.InspectOnly = true
	if c.replays() {
		request.Cubes = nil
	}
	project, resolved, err := c.preview(a, request)
	if err != nil {
		return err
	}
	id := a.taskFileHere(project).Lookup(c.Cube)
	_, isTarget := project.Config.Targets[id]
	var keys []string
	shown := false
	for _, step := range resolved.Steps {
		if !isTarget && step.Cube.ID != id {
			continue
		}
		keys = append(keys, step.Cube.Keys...)
		if key == "" || step.Variable(key).Key != "" {
			a.out.Explain(step, key)
			shown = true
		}
	}
	switch {
	case shown:
		return nil
	case key == "":
		return fmt.Errorf("%s has no step in that run\n`nopy graph` with the same flags shows its cubes", c.Cube)
	default:
		return fmt.Errorf("%s has no variable %s\n%s", c.Cube, key, suggest.Hint(key, keys, "leave the key out to see them all"))
	}
}
