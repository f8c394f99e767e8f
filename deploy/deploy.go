// Package deploy is the life of a run: it has the request planned, works out
// what a resume has left to do (resume.go), starts the journal (record.go), and
// sends the scheduler's events, masked, to the journal and to whoever watches.
package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"nopy/connection"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/run/hoststate"
	"nopy/run/late"
	"nopy/run/owed"
	"nopy/run/service"
	"nopy/run/shell"
	"nopy/store"
	"nopy/store/uptodate"
)

// Deployment is one request on its way from a plan to a report.
type Deployment struct {
	// Entry is the id of the history's entry that is replayed, and Resumes the run that is continued. Set them before Plan.
	Entry   string
	Resumes *store.Run
	// Forced lets a resume go on although other runs have overtaken it.
	// SkipsLocalHost leaves out the cubes on @local, which --limit cannot express.
	Forced, SkipsLocalHost bool
	// Shell reaches the hosts. Without one, as in a dry run, a resume takes outputs to be as they were.
	Shell *shell.Runner
	// Services holds those that the run starts. Set it before Run, and call Serve or stop them afterwards.
	Services *service.Supervisor
	// HostData returns what pyinfra has for each of a step's hosts. Set it before Run.
	HostData func(context.Context, *plan.Step) map[string]vars.Values
	// Remaining is Whole, less the steps that are left out or that the resumed run has finished.
	Whole, Remaining *plan.Plan

	project      resolve.Project
	folder       store.Folder
	fingerprints *fingerprint.Hasher
	request      resolve.Request
	auth         host.Auth
	planner      *resolve.Planner
	late         *late.Values
	// revision returns the project's commit, and whether its files differ from that.
	revision func() (commit string, dirty bool)
	// later holds what other runs have deployed since the resumed one stopped.
	later store.Deploys
	// spared holds the finished steps whose secrets a resume does not fetch. deferred holds those that it leaves to the next resume.
	spared, deferred map[string]bool
	tasks            taskTimes
	products         *uptodate.Products
	// readNames holds the files behind each digest of what a step has read. The journal has their names masked.
	readNames sync.Map
	// isCommand is true for `nopy exec`.
	isCommand bool
	// members is that of the Locking which Claim was given.
	members func(context.Context, *plan.Step) (map[string]*connection.Connection, error)
	// listedTurns holds the open turns that Claim has read.
	listedTurns map[*connection.Connection]*hoststate.Listing
	// newRunID serves unless a run is resumed.
	newRunID string
}

// New returns a deployment with an empty plan. stateDir is the user's own folder, outside the project.
func New(project resolve.Project, folder store.Folder, stateDir string) *Deployment {
	folder.MaxEntries, folder.MaxRuns = project.Config.MaxSessions, project.Config.MaxRuns
	d := &Deployment{
		Whole: &plan.Plan{}, Remaining: &plan.Plan{}, project: project, folder: folder, newRunID: newRunID(), Services: service.New(nil),
		fingerprints: &fingerprint.Hasher{
			Key: sync.OnceValue(func() []byte { return store.DigestKey(stateDir) }), Dir: project.Config.Pyinfra.Dir, Config: project.Config.Pyinfra.Config,
			BelongsToOther: project.Catalog.BelongsToOther, IsState: store.Owns,
		},
		late:     &late.Values{Masker: project.Masker},
		tasks:    taskTimes{running: map[*plan.Step]*span{}},
		revision: sync.OnceValues(func() (string, bool) { return gitRevision(project.Config.ProjectDir, project.Supply.Environ) }),
	}
	d.products = uptodate.NewProducts(d.fingerprints, d.tasks.made)
	return d
}

// PlanCommand plans one command for each host.
func (d *Deployment) PlanCommand(command resolve.Command, hosts []host.Host, auth host.Auth) (err error) {
	d.Whole, err = d.project.Command(command, hosts, auth.Port)
	d.Remaining, d.isCommand = d.Whole, true
	return err
}

// Transient reports whether the run is no deploy: it takes no lock and leaves no record, and -R and --resume go on meaning the one before it.
func (d *Deployment) Transient() bool {
	return d.isCommand || d.Resumes == nil && !d.Remaining.Deploys()
}

// Ledger returns what knows which tasks are up to date.
func (d *Deployment) Ledger(readOnly bool) uptodate.Ledger {
	return uptodate.Ledger{
		Fingerprints: d.fingerprints, Products: d.products, ReadOnly: readOnly, Resumable: !readOnly && !d.Transient(),
		FinishedWith: func(step *plan.Step) string { return d.earlierState(step).Digests[fingerprint.Sources] },
	}
}

// Marks returns what knows which tasks with unless have not finished.
func (d *Deployment) Marks() uptodate.Marks {
	conf := d.project.Config
	known := sync.OnceValue(func() hoststate.Names { return knownNames(conf, d.Whole.Hosts) })
	return uptodate.Marks{Shell: d.Shell, Store: storeOf(conf), Known: known}
}

// Plan resolves the request. After resolve.ErrNeedsHosts it may be called again with hosts, and asks nothing twice.
func (d *Deployment) Plan(ctx context.Context, request resolve.Request, auth host.Auth) (err error) {
	if d.planner == nil {
		request.Resumes = d.Resumes != nil
		d.planner = d.project.Planner(request)
	}
	d.request, d.auth = request, auth
	d.planner.Request.Hosts, d.planner.Request.Port = request.Hosts, auth.Port
	d.forgetOutputs()
	if d.Resumes != nil {
		return d.planResume(ctx)
	}
	if err = d.planWhole(ctx); err == nil {
		d.Remaining = d.Whole.Limited()
	}
	return err
}

// forgetOutputs has each output read from its host when it is next wanted.
func (d *Deployment) forgetOutputs() {
	d.late = &late.Values{Planner: d.planner, Masker: d.project.Masker, Shell: d.Shell, Digest: d.fingerprints.Keyed}
	d.fingerprints.Awaited = d.late.DigestOfAwaited
}

// WithHostData returns a step as it is for a host to which pyinfra gives data.
func (d *Deployment) WithHostData(ctx context.Context, step *plan.Step, name string, data vars.Values) (*plan.Step, error) {
	return d.late.WithHostData(ctx, step, name, data)
}

// Session returns the session that replays the whole plan.
func (d *Deployment) Session() *store.Session {
	session := d.planner.Session(d.auth, time.Now())
	session.NoDeps, session.Removal = d.request.NoDeps, d.request.Removal
	return session
}

// Images returns the container image that each host of a resumed run has reached.
func (d *Deployment) Images() map[string]string {
	images := map[string]string{}
	if d.Resumes != nil {
		maps.Copy(images, d.Resumes.Images)
	}
	return images
}

// RunOptions says how the steps are run.
type RunOptions struct {
	Executor run.Executor
	// Listener gets every event, with its secrets masked.
	Listener run.Listener
	// Check tells that the executor applies nothing. That is no run, so it is not recorded.
	Check      bool
	Unrecorded bool
	// Capped makes the config's Parallel bound each stage's window too.
	Capped bool
	// User returns who runs the deploy.
	User func() string
	// Within is the id of the run whose step has started this one, if any.
	Within string
	// Say tells the user something in passing.
	Say func(message string)
	// Distinctions tell the steps of one cube on one host apart in the log. They hold no secret.
	Distinctions map[*plan.Step]string
}

// Run carries out the remaining steps, after Claim. An error means that the run could not be recorded, and that nothing was deployed.
func (d *Deployment) Run(ctx context.Context, options RunOptions) (Report, error) {
	conf := d.project.Config
	ended := Report{Plan: d.Remaining, Check: options.Check, Removal: d.request.Removal, Transient: d.Transient(), Profile: conf.Profile, Images: d.Images()}
	var collect run.Listener
	collect, ended.Results = run.Results(d.Remaining.Steps)
	listeners := []run.Listener{d.tasks.note, collect, options.Listener}
	if !options.Check {
		options.Executor = d.products.Around(ctx, options.Executor, d.Remaining)
	}
	options.Executor = owed.Around(options.Executor, d.Remaining, owed.Settings{Shell: d.Shell, Store: storeOf(conf), Lock: conf.Lock, Check: options.Check})
	d.late.HostData = d.HostData
	options.Executor = d.late.Around(options.Executor, d.Remaining, options.Check)
	options.Executor = withServices{options.Executor, d.Services}
	finish := func() {}
	switch {
	case options.Check:
		options.Executor = run.Checking(options.Executor)
	case ended.Transient:
	case options.Unrecorded || !conf.AutoSave:
		deploys := slices.DeleteFunc(slices.Clone(d.Remaining.Steps), func(step *plan.Step) bool { return !touchesHost(step) || step.OnFailure != nil })
		if err := d.folder.BeginUnrecorded(deploys); err != nil {
			d.folder.Warn(fmt.Sprintf("cannot note that this run is not recorded: %v\ndo not use --resume after it, which would continue an older run", err))
		}
	default:
		started := d.startedRun(options)
		journal, err := d.folder.Begin(started, d.addGains(started.Session))
		if err != nil {
			return ended, fmt.Errorf("%w\nnothing was deployed; mend that, or pass --no-save-history", err)
		}
		defer journal.Close()
		finish = func() {
			ended.Outdated = d.outdatedAtEnd(started)
			for _, step := range ended.Outdated {
				journal.Outdate(step.ID)
			}
			ended.HasStepsLeft = !started.IsOver()
		}
		ended.Entry = started.Entry
		ended.Run = started.ID
		listeners = slices.Insert(listeners, 0, d.notingReads(journal.Record))
	}

	began := time.Now()
	ended.OpenTurns = d.schedule(ctx, options, ended.Run, masked(d.project.Masker, func(event run.Event) {
		for _, listener := range listeners {
			listener(event)
		}
	}))
	finish()
	ended.Duration = time.Since(began)
	ended.Err = cmp.Or(context.Cause(ctx), firstFailure(ended.Results))
	for _, result := range ended.Results {
		if result.Image != "" {
			ended.Images[result.Step.Host.Spec] = result.Image
		}
	}
	return ended, nil
}
