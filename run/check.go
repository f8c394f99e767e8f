package run

import (
	"context"
	"fmt"
	"sync"

	"nopy/model/host"
	"nopy/model/plan"
)

// Checking wraps an executor that applies nothing. Once a step would change its
// host, the later ones are judged against a host that a deploy would not show them.
func Checking(executor Executor) Executor { return &checker{Executor: executor} }

type checker struct {
	Executor
	// unapplied holds, for each host, the cube of the first step that would change it, or of a local task that it asks for.
	unapplied sync.Map
}

func (c *checker) Run(ctx context.Context, step *plan.Step, output *Output) Outcome {
	outcome := c.Executor.Run(ctx, step, output)
	switch earlier := c.changeBefore(step); {
	case earlier != "" && outcome.Status == Failed && !outcome.Unreachable:
		outcome.Status, outcome.Unjudged, outcome.LastLines = Skipped, true, nil
		outcome.Reason = fmt.Sprintf("could not be judged, because %s has not been applied (%s)", earlier, outcome.Reason)
	case earlier != "" && outcome.Status.Done() && !step.Cube.OnlyGathers() && outcome.Reason != NotNeeded:
		outcome.Reason = fmt.Sprintf("could not be judged in full, because %s has not been applied", earlier)
	case outcome.Status == Changed:
		for _, affected := range append([]host.Host{step.Host}, step.For...) {
			c.unapplied.LoadOrStore(affected, step.Cube.ID)
		}
	}
	return outcome
}

func (c *checker) changeBefore(step *plan.Step) (cube string) {
	for _, affected := range append([]host.Host{step.Host}, step.For...) {
		if earlier, found := c.unapplied.Load(affected); found {
			return earlier.(string)
		}
	}
	return ""
}
