package deploy

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"nopy/internal/pausable"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/resolve"
	"nopy/run/hoststate"
)

// HostStatus is what one host says of itself.
type HostStatus struct {
	Host host.Host
	hoststate.Listing
	// Cubes holds the run that last deployed, or removed, each cube.
	Cubes map[string]hoststate.Run
	// Err says why the host's state is not known, and Damage which older files cannot be read.
	Err, Damage error
}

// NeedsAttention reports whether the host's last run did not succeed, or anything is open or owed.
func (s HostStatus) NeedsAttention() bool {
	return len(s.Runs) > 0 && !s.Runs[0].Result.Done() || len(s.Turns) > 0 || len(s.Marks) > 0
}

// Status reads the records of hosts, side by side. If capped, the config's Parallel bounds that.
func (d *Deployment) Status(ctx context.Context, hosts []host.Host, auth host.Auth, capped bool) ([]HostStatus, error) {
	if err := d.PlanCommand(resolve.Command{Words: []string{":"}}, hosts, auth); err != nil { // its steps say how to log in
		return nil, err
	}
	known := knownNames(d.project.Config, hosts)
	statuses := make([]HostStatus, len(hosts))
	var readers errgroup.Group
	readers.SetLimit(d.hostsAtOnce())
	if capped {
		readers.SetLimit(d.project.Config.Parallel)
	}
	for i, step := range d.Whole.Steps {
		readers.Go(func() error {
			defer d.Shell.Pool.Leave(step.Host)
			listing, err := d.readState(ctx, step)
			statuses[i] = HostStatus{Host: step.Host, Err: err}
			if err == nil {
				statuses[i] = statusOf(step.Host, listing.Of(step.Host.Name, known))
			}
			return context.Cause(ctx)
		})
	}
	return statuses, readers.Wait()
}

func (d *Deployment) readState(ctx context.Context, step *plan.Step) (*hoststate.Listing, error) {
	switch {
	case step.Host.IsMany():
		return nil, errors.New("only pyinfra can list its hosts\nname them with --host")
	case !step.Host.HasShell():
		return nil, errors.New("only SSH hosts and @local keep a record")
	}
	conf := d.project.Config
	c, err := d.Shell.ConnectionOf(step)
	if err != nil {
		return nil, err
	}
	ctx, cancel := pausable.WithLimit(ctx, conf.Timeout)
	defer cancel()
	return storeOf(conf).Do(ctx, c, hoststate.ShowRuns, hoststate.ShowTurns, hoststate.ShowMarks, hoststate.ShowActivity(conf.Lock))
}

func statusOf(target host.Host, listing *hoststate.Listing) HostStatus {
	listing.Marks = slices.DeleteFunc(listing.Marks, func(mark hoststate.Mark) bool { return mark.Receipt != "" })
	status := HostStatus{Host: target, Listing: *listing, Cubes: listing.LastRunOfEachCube()}
	status.Runs = listing.Runs[:min(len(listing.Runs), hoststate.KeptRuns)]
	latest := min(1, len(status.Runs))
	status.Err = (&hoststate.Listing{Runs: status.Runs[:latest], Turns: listing.Turns, Marks: listing.Marks}).Problem()
	status.Damage = (&hoststate.Listing{Runs: status.Runs[latest:]}).Problem()
	return status
}
