package run

import (
	"context"
	"fmt"
	"io"
	"sync"

	"nopy/model/plan"
)

// Checking wraps an executor that applies nothing. Once a step would change its
// host, the later ones are judged against a host that a deploy would not show them.
func Checking(executor Executor) Executor { return &checker{Executor: executor} }

type checker struct {
	Executor
	// unapplied holds, for each host, the cube of the first step that would change it.
	unapplied sync.Map
}

func (c *checker) Run(ctx context.Context, step *plan.Step, output io.Writer) Outcome {
	outcome := c.Executor.Run(ctx, step, output)
	switch earlier, behindChange := c.unapplied.Load(step.Host); {
	case behindChange && outcome.Status == Failed && !outcome.Unreachable:
		outcome.Status, outcome.Reason = Skipped, fmt.Sprintf("could not be judged, because %s has not been applied (%s)", earlier, outcome.Reason)
	case behindChange && outcome.Status.Done():
		outcome.Reason = fmt.Sprintf("could not be judged in full, because %s has not been applied", earlier)
	case outcome.Status == Changed:
		c.unapplied.Store(step.Host, step.Cube.ID)
	}
	return outcome
}
