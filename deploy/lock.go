package deploy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"nopy/connection"
	"nopy/model/host"
	"nopy/model/plan"
)

// loginsAtOnce stays below the ten at which sshd, as a jump host, begins to drop them.
const loginsAtOnce = 8

// lock takes the run's lock on all its hosts, or on none. It never waits while it has some, so two runs cannot wait for each other.
// A host that takes no login yet, or that only an inventory knows, is locked when a step first reaches it.
func (d *Deployment) lock(ctx context.Context, manner Manner) error {
	var owners []host.Host
	var firstSteps []*plan.Step
	for _, share := range d.Remaining.ByHost() {
		if i := slices.IndexFunc(share.Steps, func(step *plan.Step) bool { return !step.Cube.IsLocalTask() }); i >= 0 {
			if owners = append(owners, share.Host); share.Host.HasShell() {
				firstSteps = append(firstSteps, share.Steps[i])
			}
		}
	}
	for deadline, told := time.Now().Add(manner.Wait), false; ; told = true {
		taken, err := d.tryLock(ctx, manner.Lock, firstSteps)
		if err == nil {
			d.Shell.Pool.Hold(manner.Lock, owners)
			return nil
		}
		eachAtOnce(taken, func(c *connection.Connection) { c.Unlock(ctx) })
		switch {
		case !errors.Is(err, connection.ErrLocked):
			return err
		case !told && manner.Wait > 0:
			d.Shell.Pool.Say(fmt.Sprintf("Waiting up to %s: %v", manner.Wait, err))
		case time.Now().After(deadline):
			return fmt.Errorf("%w\nnothing was changed; run it again later, or pass --wait 10m", err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(200*time.Millisecond + rand.N(time.Second)): // by chance, so that two runs fall out of step
		}
	}
}

func (d *Deployment) tryLock(ctx context.Context, lock *connection.Lock, steps []*plan.Step) (taken []*connection.Connection, err error) {
	names := map[*connection.Connection]string{}
	for _, step := range steps {
		c, err := d.Shell.ConnectionOf(step)
		if err != nil {
			return nil, err
		}
		taken, names[c] = append(taken, c), step.Host.Spec
	}
	var attempts errgroup.Group
	attempts.SetLimit(max(loginsAtOnce, d.project.Config.Parallel))
	for _, c := range taken {
		attempts.Go(func() error {
			switch err := c.TryLock(ctx, lock); {
			case errors.Is(err, connection.ErrLocked):
				return fmt.Errorf("%s %w", names[c], err)
			case errors.Is(err, connection.ErrCannotLock):
				return fmt.Errorf("%s: %w\nnothing was changed; a host needs flock or perl, and a /tmp that it can write to", names[c], err)
			}
			return context.Cause(ctx)
		})
	}
	return taken, attempts.Wait()
}

func eachAtOnce(connections []*connection.Connection, work func(*connection.Connection)) {
	var group errgroup.Group
	for _, c := range connections {
		group.Go(func() error {
			work(c)
			return nil
		})
	}
	_ = group.Wait() // none fails
}
