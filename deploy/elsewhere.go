package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"nopy/connection"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run/hoststate"
	"nopy/store"
)

// countsSince returns the time from which other runs overtake this one: that of its start, or of its last forced resume.
func (d *Deployment) countsSince() time.Time {
	if d.Resumes == nil || d.Forced {
		return time.Now().UTC()
	}
	return d.resumedSince()
}

func (d *Deployment) resumedSince() time.Time { return cmp.Or(d.Resumes.Since, d.Resumes.Began) }

// laterRuns is what one machine's record says of the runs since the resumed one.
type laterRuns struct {
	// steps are the resumed run's on the machine.
	steps []*plan.Step
	namedConnection
	runs []hoststate.Run
	// turns has come with them, which spares the run asking again.
	turns *hoststate.Listing
	// unknown says why there may be more.
	unknown error
}

// addDeploysFromHosts notes what other runs have deployed since the resumed one, from whatever folder or machine.
func (d *Deployment) addDeploysFromHosts(ctx context.Context) error {
	machines, err := d.readLaterRuns(ctx)
	if err != nil {
		return err
	}
	d.listedTurns = map[*connection.Connection]*hoststate.Listing{}
	for _, machine := range machines {
		d.listedTurns[machine.Connection] = machine.turns
		if machine.unknown != nil && !d.Forced {
			cause, _, _ := strings.Cut(machine.unknown.Error(), "\n")
			return fmt.Errorf("cannot tell whether another run has overtaken run %s on %s: %s\n"+
				"nothing was changed; start a new run, or pass --resume --force to go on and repeat that host's steps", d.Resumes.ID, machine.name, cause)
		}
		for _, step := range machine.steps {
			deployed := func(other hoststate.Run) bool { return hasDeployed(other, step.Cube) }
			if i := slices.IndexFunc(machine.runs, deployed); i >= 0 {
				d.later.Add(describeRun(machine.runs[i]), step.Cube.ID, step.Host.Spec)
			} else if machine.unknown != nil {
				d.later.Add("an unknown run", step.Cube.ID, step.Host.Spec)
			}
		}
	}
	return nil
}

func hasDeployed(other hoststate.Run, cube *plan.Cube) bool {
	for id := range other.Cubes {
		if store.Subject(id) == store.Subject(cube.ID) {
			return true
		}
	}
	return false
}

func describeRun(other hoststate.Run) string {
	return fmt.Sprintf("run %s of %s (%s - %s)", other.Journal, other.User, other.Time.UTC().Format("2006-01-02 15:04 UTC"), strings.Join(other.Named, ", "))
}

// readLaterRuns reads the records of the resume's hosts. Those that --limit leaves out are read only under --force, which overrules them too.
func (d *Deployment) readLaterRuns(ctx context.Context) ([]*laterRuns, error) {
	known := knownNames(d.project.Config, d.Whole.Hosts)
	busy := map[host.Host]bool{}
	for _, step := range d.Remaining.Steps {
		busy[step.Host] = true
	}
	var machines []*laterRuns
	var readers errgroup.Group
	readers.SetLimit(d.hostsAtOnce())
	for _, share := range d.Whole.ByHost() {
		steps := slices.DeleteFunc(share.Steps, func(step *plan.Step) bool {
			return !touchesHost(step) || step.OnFailure != nil || d.counterpart(step).ID == "" || step.LeftOut && !d.Forced
		})
		logins := d.loginsOf(ctx, steps)
		for _, login := range logins {
			machine := &laterRuns{steps: steps, namedConnection: login}
			machines = append(machines, machine)
			readers.Go(func() error {
				err := d.readLater(ctx, machine, known)
				if err != nil && !busy[share.Host] && ctx.Err() == nil { // else its steps report the trouble
					d.folder.Warn(fmt.Sprintf("cannot tell whether another run has deployed to %s meanwhile: %v", machine.name, err))
				}
				if !busy[share.Host] && len(logins) == 1 {
					d.Shell.Pool.Leave(share.Host)
				}
				return context.Cause(ctx)
			})
		}
	}
	return machines, readers.Wait()
}

// readLater reads one machine's record. An error means that the login failed.
func (d *Deployment) readLater(ctx context.Context, machine *laterRuns, known hoststate.Names) error {
	c := machine.Connection
	if err := c.Connect(ctx); err != nil {
		return err
	}
	listing, err := storeOf(d.project.Config).Do(ctx, c, hoststate.ShowRuns, hoststate.ShowTurns)
	if err == nil {
		machine.turns = &hoststate.Listing{Turns: listing.Turns}
		machine.runs = listing.Of(machine.steps[0].Host.NameOf(c.Name()), known).Since(d.runID(), d.resumedSince())
		err = (&hoststate.Listing{Runs: machine.runs}).Problem()
	}
	machine.unknown = err
	return nil
}

// loginsOf returns the connections to each account and machine that some steps of one host reach.
func (d *Deployment) loginsOf(ctx context.Context, steps []*plan.Step) (logins []namedConnection) {
	for _, step := range steps {
		if step.Host.IsMany() {
			members, _ := d.members(ctx, step) // without pyinfra its steps fail
			for _, name := range slices.Sorted(maps.Keys(members)) {
				logins = append(logins, namedConnection{members[name], name})
			}
			return logins
		}
		if !step.Host.HasShell() || step.TakesData && logins != nil { // asking pyinfra takes a process
			break
		}
		c, err := d.reach(ctx, step)
		if login := (namedConnection{c, step.Host.Spec}); err == nil && !slices.Contains(logins, login) {
			logins = append(logins, login)
		}
	}
	return logins
}
