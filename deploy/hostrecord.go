package deploy

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"nopy/connection"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
	"nopy/run"
	"nopy/run/hostrecord"
	"nopy/run/hoststate"
)

// runID returns $NOPY_RUN. A resume keeps that of its run, or makes one of what an older journal has.
func (d *Deployment) runID() string {
	switch {
	case d.isCommand:
		return ""
	case d.Resumes == nil:
		return d.newRunID
	case d.Resumes.UniqueID != "":
		return d.Resumes.UniqueID
	}
	return hoststate.Digest(d.Resumes.ID + d.Resumes.Began.UTC().String())
}

func newRunID() string { return strings.ToLower(rand.Text()[:16]) }

func storeOf(conf *config.Config) hoststate.Store { return hoststate.Store{Dir: conf.HostStateDir} }

// knownNames returns the names of the config's hosts, and of those at hand.
func knownNames(conf *config.Config, atHand []host.Host) hoststate.Names {
	var listed []host.Host
	for _, spellings := range host.NewSet(conf.AllHosts()) {
		listed = append(listed, spellings...)
	}
	return hoststate.Names{}.With(listed).With(atHand)
}

func (d *Deployment) hostsAtOnce() int { return max(loginsAtOnce, d.project.Config.Parallel) }

// schedule runs the remaining steps, and returns the turns that stay open.
func (d *Deployment) schedule(ctx context.Context, options RunOptions, journal string, emit run.Listener) []*plan.Turn {
	conf, recorder := d.project.Config, d.recorder(options, journal)
	scheduler := run.Scheduler{
		Executor: recorder, Slots: conf.Parallel, Capped: options.Capped, Jobs: conf.Jobs, ContinueOnError: conf.ContinueOnError,
		ID: d.runID(), OpenTurns: recorder.FindOpenTurns(ctx, d.hostsAtOnce()), Notify: options.Say,
		EndedService: func() *plan.Step { return d.Services.Failure().Step },
	}
	for _, turn := range recorder.OpenTurns() {
		options.Say(fmt.Sprintf("The turn of %s on %s is open, so it goes first.", turn.Cube.ID, turn.Host.Spec))
	}
	scheduler.Run(ctx, d.Remaining, emit)
	recorder.Close(ctx.Err() != nil)
	if options.Check {
		return nil
	}
	return recorder.OpenTurns()
}

// recorder wraps the executor. For a run with no journal it writes nothing.
func (d *Deployment) recorder(options RunOptions, journal string) *hostrecord.Recorder {
	conf := d.project.Config
	settings := hostrecord.Settings{
		Store: storeOf(conf), Off: journal == "", Lock: conf.Lock, Warn: d.folder.Warn, Reach: d.reach, ListedTurns: d.listedTurns,
	}
	if !settings.Off {
		about := d.about(options.User())
		settings.Known = knownNames(conf, d.Whole.Hosts)
		settings.Run = hoststate.Run{
			ID: d.runID(), Within: options.Within, Journal: journal, User: about.User,
			Commit: about.Commit, Dirty: about.Dirty, Profile: about.Profile, Named: about.Named, Removal: about.Removal,
		}
	}
	return hostrecord.Around(options.Executor, d.Remaining, settings)
}

// reach returns the connection that a step on a single host will use. Only pyinfra knows what group_data says of it.
func (d *Deployment) reach(ctx context.Context, step *plan.Step) (*connection.Connection, error) {
	if step.TakesData && step.Cube.UsesPyinfra() {
		members, err := d.members(ctx, step)
		if err != nil {
			return nil, err
		}
		for _, only := range members {
			return only, nil
		}
	}
	return d.Shell.ConnectionOf(step)
}
