package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"nopy/connection"
	"nopy/model/host"
	"nopy/model/plan"
)

// loginsAtOnce stays below the ten at which sshd, as a jump host, begins to drop them.
const loginsAtOnce = 8

// Locking says how a run locks its hosts.
type Locking struct {
	// Lock is taken on the hosts unless it is nil, and Wait is how long to wait for it.
	Lock *connection.Lock
	Wait time.Duration
	// Members returns the connections to the hosts of a step's inventory.
	Members func(context.Context, *plan.Step) (map[string]*connection.Connection, error)
}

// lock takes the run's lock on all its hosts, or on none. It never waits while it has some, so two runs cannot wait for each other.
// A host that takes no login yet is locked when a step first reaches it.
func (d *Deployment) lock(ctx context.Context, locking Locking) error {
	if !slices.ContainsFunc(d.Remaining.Steps, func(step *plan.Step) bool { return touchesHost(step) && !d.Shell.Pool.RequiresLock(step.Host) }) {
		return nil
	}
	d.Shell.Pool.ReleaseLocks() // a resume has found that it needs more hosts than it has locked
	owners, all, err := d.toLock(ctx, locking)
	if err != nil {
		return err
	}
	for deadline, waited := time.Now().Add(locking.Wait), false; ; waited = true {
		err := d.tryLock(ctx, locking.Lock, all)
		if err == nil {
			err = d.checkRoomToRun(len(all))
		}
		if err == nil {
			d.Shell.Pool.RequireLock(locking.Lock, owners)
			if waited {
				_ = d.onEach(all, func(one namedConnection) error { return one.refreshLogin(ctx) }) // a host's first step reports its trouble
			}
			return nil
		}
		_ = d.onEach(all, func(one namedConnection) error { one.Unlock(ctx); return nil })
		switch {
		case !errors.Is(err, connection.ErrLocked):
			return err
		case !waited && locking.Wait > 0:
			d.Shell.Pool.Notify(fmt.Sprintf("Waiting up to %s: %v", locking.Wait, err))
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

func touchesHost(step *plan.Step) bool { return !step.Cube.IsLocalTask() }

type namedConnection struct {
	*connection.Connection
	name string
}

// toLock returns the hosts that the run may change, and the connections to them that are known before it begins.
func (d *Deployment) toLock(ctx context.Context, locking Locking) (owners []host.Host, all []namedConnection, err error) {
	for _, share := range d.Remaining.ByHost() {
		i := slices.IndexFunc(share.Steps, touchesHost)
		if i < 0 {
			continue
		}
		owners = append(owners, share.Host)
		switch {
		case share.Host.IsMany():
			members, err := locking.Members(ctx, share.Steps[i])
			if err != nil {
				return nil, nil, fmt.Errorf("cannot list the hosts of %s to lock them: %w\nnothing was changed", share.Host.Spec, err)
			}
			for _, name := range slices.Sorted(maps.Keys(members)) {
				all = append(all, namedConnection{members[name], name})
			}
		case share.Host.HasShell():
			c, err := d.Shell.ConnectionOf(share.Steps[i])
			if err != nil {
				return nil, nil, err
			}
			all = append(all, namedConnection{c, share.Host.Spec})
		}
	}
	return owners, all, nil
}

func (d *Deployment) tryLock(ctx context.Context, lock *connection.Lock, all []namedConnection) error {
	return d.onEach(all, func(one namedConnection) error {
		switch err := one.TryLock(ctx, lock); {
		case errors.Is(err, connection.ErrLocked):
			return fmt.Errorf("%s %w", one.name, err)
		case errors.Is(err, connection.ErrCannotLock):
			return fmt.Errorf("%s: %w\nnothing was changed; a host needs flock or perl, and a /tmp that it can write to", one.name, err)
		case isShortage(err):
			return errShortage(len(all), err)
		}
		return context.Cause(ctx)
	})
}

// isShortage tells this machine's limits from a host that takes no login yet.
func isShortage(err error) bool {
	code, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.EAGAIN, syscall.ENOMEM, syscall.ENOSPC}, code)
}

func errShortage(hosts int, err error) error {
	return fmt.Errorf("this machine cannot hold the locks of %d hosts at once: %w\n"+
		"nothing was changed; raise its limits, as with `ulimit -n`, or deploy to fewer hosts at a time with --limit", hosts, err)
}

// checkRoomToRun fails if the locks have left too few descriptors for the journal and the steps, which would stop the run half way.
func (d *Deployment) checkRoomToRun(hosts int) error {
	const forTheRun, forEachStep = 8, 8
	for range forTheRun + forEachStep*min(hosts, d.project.Config.Parallel) {
		spare, err := os.Open(os.DevNull)
		if err != nil {
			return errShortage(hosts, errors.Unwrap(err))
		}
		defer spare.Close()
	}
	return nil
}

// refreshLogin renews the login if the run that held the lock has changed what it depends on. Any command finds that out.
func (c namedConnection) refreshLogin(ctx context.Context) error {
	if _, err := c.Run(ctx, connection.Command{Script: ":", Contained: true}); err != nil {
		return err
	}
	return c.Refresh(ctx)
}

// onEach works on several hosts at a time, and returns the first error when all have ended.
func (d *Deployment) onEach(all []namedConnection, work func(namedConnection) error) error {
	var hosts errgroup.Group
	hosts.SetLimit(d.hostsAtOnce())
	for _, one := range all {
		hosts.Go(func() error { return work(one) })
	}
	return hosts.Wait()
}
