package cli

import (
	"errors"
	"fmt"

	"nopy/cli/report"
	"nopy/js"
	"nopy/run/pyinfra"
)

type historyCommand struct {
	JSON bool `short:"j" help:"Print the entries as JSON."`
}

func (c *historyCommand) run(a *app) error {
	switch entries := a.history().Entries(); {
	case c.JSON:
		a.out.HistoryJSON(entries)
	case len(entries) == 0:
		a.console.Say("No runs are recorded in this folder.")
	default:
		a.out.History(entries)
	}
	return nil
}

type clearHistoryCommand struct{}

func (clearHistoryCommand) run(a *app) error {
	count, err := a.history().Clear()
	if cacheErr := errors.Join(js.DeleteTranscripts(a.cache()), pyinfra.DeleteMemory(a.cache())); cacheErr != nil {
		err = errors.Join(err, fmt.Errorf("cannot delete the values in the cache: %w\ndelete %s by hand", cacheErr, a.cache()))
	}
	if err == nil {
		a.console.Say("Deleted " + report.Count(count, "recorded run") + ".")
	}
	return err
}
