package shell

import (
	"context"
	"errors"

	"nopy/connection"
	"nopy/internal/pausable"
	"nopy/model/plan"
)

// Batch is the queries that share a command's round trip.
type Batch struct {
	// Before, if set, must succeed for the command to start.
	Before *Query
	// After follow a command that succeeds, until one fails. Ask has their answers, and sends those that were left out.
	After []*Query
}

// Run runs a command on the step's host and returns its status. It renews a login that the command has outdated or lost.
func (r *Runner) Run(ctx context.Context, step *plan.Step, command connection.Command, batch Batch) (int, error) {
	c, err := r.ConnectionOf(step)
	if err != nil {
		return -1, err
	}
	sending, stop := context.WithCancel(ctx)
	defer stop()
	var commands []connection.Command
	if batch.Before != nil {
		commands = append(commands, batch.Before.begin(stop))
	}
	own := len(commands)
	commands = append(commands, command)
	for _, query := range batch.After {
		follower := query.begin(stop)
		follower.NeedsCurrentLogin = true
		commands = append(commands, follower)
	}
	statuses, err := r.runAll(sending, c, commands)
	if len(statuses) <= own {
		err = withRefresh(ctx, c, err)
	}
	if before := batch.Before; before != nil {
		endAll([]*Query{before}, statuses[:min(own, len(statuses))], err)
		if before.err != nil {
			return -1, before.err
		}
	}
	if len(statuses) <= own {
		return -1, err
	}
	if errors.Is(err, connection.ErrLost) { // the command may have cut the link, and the rest can have a new one
		endAll(batch.After, statuses[own+1:], nil)
		return statuses[own], nil
	}
	endAll(batch.After, statuses[own+1:], err)
	return statuses[own], c.Refresh(ctx)
}

// Ask returns the standard output of queries, as far as they succeed. An error is that of the next one.
// Those that have no answer yet share a round trip.
func (r *Runner) Ask(ctx context.Context, step *plan.Step, queries ...*Query) (texts []string, _ error) {
	for i, query := range queries {
		if !query.isAnswered {
			r.answer(ctx, step, queries[i:])
		}
		if query.err != nil {
			return texts, query.err
		}
		texts = append(texts, string(query.stdout.text))
	}
	return texts, nil
}

// answer answers at least the first of some queries.
func (r *Runner) answer(ctx context.Context, step *plan.Step, queries []*Query) {
	sending, stop := context.WithCancel(ctx)
	defer stop()
	var commands []connection.Command
	for _, query := range queries {
		commands = append(commands, query.begin(stop))
	}
	c, err := r.ConnectionOf(step)
	if err != nil {
		endAll(queries, nil, err)
		return
	}
	statuses, err := r.runAll(sending, c, commands)
	if err = withRefresh(ctx, c, err); err != nil && len(statuses) == len(queries) {
		statuses = statuses[:len(statuses)-1] // the last one takes the error of the new login
	}
	endAll(queries, statuses, err)
}

// runAll gives each command the whole Timeout.
func (r *Runner) runAll(ctx context.Context, c *connection.Connection, commands []connection.Command) ([]int, error) {
	ctx, next, cancel := pausable.WithLimitForEach(ctx, r.Timeout)
	defer cancel()
	for i := range commands {
		commands[i].Ended = next
	}
	if len(commands) > 1 {
		return c.RunAll(ctx, commands)
	}
	status, err := c.Run(ctx, commands[0]) // it may be the login's last
	if err != nil {
		return nil, err
	}
	return []int{status}, nil
}

// withRefresh renews a login that is outdated or lost, and adds the error of that.
func withRefresh(ctx context.Context, c *connection.Connection, err error) error {
	if err == nil || errors.Is(err, connection.ErrLost) {
		return errors.Join(err, c.Refresh(ctx))
	}
	return err
}
