package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/model/host"
	"nopy/store"
)

type logCommand struct {
	Run  string `arg:"" optional:"" help:"A run's id or number, or last."`
	Cube string `arg:"" optional:"" help:"Show only this cube's steps."`
	Host string `placeholder:"HOST" help:"Show only this host's steps."`
	JSON bool   `short:"j" help:"Print the runs, or the one run, as JSON."`
}

func (logCommand) Help() string {
	return `Examples:

    nopy log
    nopy log last
    nopy log 17 caddy:spa --host web-01`
}

func (c *logCommand) run(a *app) error {
	switch {
	case c.Run != "":
		return c.showRun(a)
	case c.Host != "":
		return usageErrorf("--host needs a run, as in `nopy log last --host %s`", c.Host)
	}
	switch runs := a.history().Log(); {
	case c.JSON:
		a.out.LogJSON(runs)
	case len(runs) == 0:
		a.console.Say("No runs are recorded in this folder.")
	default:
		a.out.Log(runs)
	}
	return nil
}

func (c *logCommand) showRun(a *app) error {
	logged, err := a.history().Logged(c.Run)
	if err != nil {
		return err
	}
	var names []string
	hosts := host.NewSet([]string{c.Host})
	steps := slices.DeleteFunc(slices.Clone(logged.Steps), func(step store.StepState) bool {
		names = append(names, step.Cube, step.Host)
		return c.Cube != "" && step.Cube != c.Cube || c.Host != "" && step.Host != a.place.Abs(c.Host) && !hosts.Covers(step.Host)
	})
	if len(steps) == 0 {
		return fmt.Errorf("run %s has no such step: %s\n%s", logged.ID, strings.TrimSpace(c.Cube+" "+c.Host), suggest.Hint(c.Cube+c.Host, names, "`nopy log "+logged.ID+"` shows its steps"))
	}
	var lost []error
	outputOf := func(step store.StepState) []byte {
		text, err := a.history().Output(logged, step)
		lost = append(lost, err)
		return text
	}
	if c.JSON {
		a.out.RunJSON(logged, steps, outputOf)
	} else {
		a.out.Run(logged, steps, outputOf)
	}
	if err := errors.Join(lost...); err != nil {
		a.console.Error(err)
		return errReported
	}
	return nil
}
