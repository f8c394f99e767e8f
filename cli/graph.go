package cli

import (
	"nopy/model/plan"
	"nopy/resolve"
)

type graphCommand struct {
	Words  []string `arg:"" optional:"" sep:"none" name:"cube" help:"Cubes, targets and KEY=value. With no cube: the whole catalogue."`
	Format string   `enum:"tree,dot,mermaid,json" default:"tree" help:"One of ${enum}."`
	JSON   bool     `short:"j" help:"The same as --format json."`
	Selection
}

func (graphCommand) Help() string {
	return `It asks nothing and needs no host. Required values that are unset are marked.

Examples:

    nopy graph caddy:spa DOMAIN=example.com
    nopy graph --format dot | dot -Tsvg > cubes.svg
    nopy graph -R --format json`
}

func (c *graphCommand) run(a *app) error {
	request, err := a.splitWords(c.Words)
	if err != nil {
		return err
	}
	request.Purpose = resolve.Graph
	_, resolved, err := c.preview(a, request)
	if err != nil {
		return err
	}
	if c.JSON {
		c.Format = "json"
	}
	map[string]func(*plan.Plan){"tree": a.out.Tree, "dot": a.out.DOT, "mermaid": a.out.Mermaid, "json": a.out.GraphJSON}[c.Format](resolved)
	return nil
}
