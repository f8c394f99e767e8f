// Package resolve turns named cubes into a plan. It is a pipeline:
//
//   - the command line, or package replay, gives the roots
//   - expand grows them into a tree, with values settling each step and hooks running its code
//   - order makes a plan of the tree
//   - the checks refuse a plan that would do something else than was meant (checks.go)
//
// What becomes known only in the deploy comes back here, to be settled and checked in the same way (late.go).
package resolve

import (
	"context"
	"errors"
	"sync"
	"time"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/resolve/expand"
	"nopy/resolve/hooks"
	"nopy/resolve/order"
	"nopy/resolve/replay"
	"nopy/resolve/values"
	"nopy/store"
)

// Purpose says how complete a plan has to be.
type Purpose int

// Only Deploy needs every required value and reads secret sources. The others are previews, whose values may be vars.Unknown.
const (
	Deploy Purpose = iota
	Graph
	// Explain also evaluates the defaults that lose.
	Explain
	// Validate goes on after a manifest has thrown, and warns of stray parameters.
	Validate
)

// ErrNeedsHosts says that a task has asked for a cube, and that the request has no host to put it on.
var ErrNeedsHosts = expand.ErrNeedsHosts

// Request is what the user asked for.
type Request struct {
	// Cubes holds ids of cubes and targets. It is empty in a replay.
	Cubes  []string
	Replay *store.Session
	// Resumes tells that the replayed run is continued.
	Resumes bool
	// Hosts are those that --host names, unless HostsAreRecorded.
	Hosts            []host.Host
	HostsAreRecorded bool
	// Port is the SSH port of the hosts that name none.
	Port      int
	Overrides []values.Override
	Prompter  values.Prompter
	Purpose   Purpose
	// Limit holds the patterns of --limit.
	Limit []string
	Part  plan.Part
	// Arguments are the words after --, for the last of the Cubes.
	Arguments []string
	// Force has the named tasks run even if they are up to date, and NoDeps leaves out all that is not named.
	Force, NoDeps bool
	// Removal asks for the named cubes alone, the last one first, from a catalogue whose scripts remove them.
	Removal bool
	// InspectOnly is set when the cubes are only inspected, so that a missing output is no error.
	InspectOnly bool
}

// Planner makes the plan of one request, as often as needed. It asks, warns and fetches each thing only once.
type Planner struct {
	// Request may get other hosts between two plans.
	Request Request

	project Project
	settler *values.Settler
	warned  map[string]bool
	// hooks and latest belong to the latest plan.
	hooks  *hooks.Runner
	latest *order.Ordered
	// engineInUse lets steps that start at the same time share the engine.
	engineInUse sync.Mutex
}

// Planner returns the planner of a request.
func (p Project) Planner(request Request) *Planner {
	settler := values.NewSettler(values.Options{
		Config: p.Config, Supply: p.Supply, Masker: p.Masker, Secrets: p.secrets(),
		Overrides: values.Scoped(request.Overrides, p.Catalog), Prompter: request.Prompter,
		Explains: request.Purpose == Explain, Replays: request.Replay != nil, Removal: request.Removal,
	})
	for _, override := range settler.Overrides {
		if settler.Secrets.Keys[override.Key] {
			p.Masker.Add(override.Text)
		}
	}
	return &Planner{Request: request, project: p, settler: settler, warned: map[string]bool{}}
}

// Plan resolves a request. Its error lists every problem that was found.
func (p Project) Plan(ctx context.Context, request Request) (*plan.Plan, error) {
	return p.Planner(request).Plan(ctx, nil)
}

// Plan resolves the request. spared holds the ids of recorded steps that are
// not expected to run: a secret of theirs that is not at hand stays vars.Unknown.
func (p *Planner) Plan(ctx context.Context, spared map[string]bool) (*plan.Plan, error) {
	for {
		fetched := p.settler.Fetched()
		resolved, err := p.resolve(ctx, spared)
		if err != nil {
			return nil, dedupe(err)
		}
		// A secret that a later step has fetched is at hand for the spared ones too.
		if len(spared) == 0 || p.settler.Fetched() == fetched {
			p.project.Engine.SaveTranscripts()
			return resolved, nil
		}
	}
}

// Session returns the session that replays the latest plan.
func (p *Planner) Session(auth host.Auth, now time.Time) *store.Session {
	return replay.SessionOf(p.latest, p.settler, auth, now)
}

func (p *Planner) resolve(ctx context.Context, spared map[string]bool) (*plan.Plan, error) {
	options := p.expandOptions(spared)
	var replayed *replay.Replay
	var err error
	if session := p.Request.Replay; session != nil {
		replayed, err = replay.Open(ctx, session, &options)
	} else {
		options.Segments, err = p.project.commandLine(p.Request)
	}
	rootsErr := errors.Join(p.project.checkTargetNames(), err)
	if rootsErr != nil && p.Request.Purpose != Validate {
		return nil, rootsErr
	}
	tree, err := expand.Expand(ctx, options)
	if err := errors.Join(rootsErr, err); err != nil {
		return nil, err
	}
	ordered, err := order.Order(tree, p.orderOptions())
	if err != nil {
		return nil, err
	}
	if replayed != nil {
		ordered.Plan.Differences = replayed.Differences(ordered)
	}
	p.latest = ordered
	return ordered.Plan, p.check()
}

func (p *Planner) expandOptions(spared map[string]bool) expand.Options {
	request, names := p.Request, p.project.names()
	p.hooks = &hooks.Runner{Settler: p.settler, Hosts: newSelection(p.project.Config, request).choose, InRun: p.hostsInRun, Exists: names.Exists}
	return expand.Options{
		Names: names, Engine: p.project.Engine, Hooks: p.hooks, Warn: p.warn, RunHosts: request.hostsOrStandIn(), Port: request.Port, Spared: spared,
		Preview: request.Purpose != Deploy, Validate: request.Purpose == Validate, InspectOnly: request.InspectOnly, NoDeps: request.NoDeps, Removal: request.Removal,
	}
}

func (p *Planner) orderOptions() order.Options {
	request := p.Request
	options := order.Options{Config: p.project.Config, RunHosts: len(request.Hosts), Limit: request.Limit, Part: request.Part, Force: request.Force, NoDeps: request.NoDeps}
	if request.Replay != nil {
		options.LeftOut = request.Replay.LeftOut
		options.Within, options.Resumes = request.Replay.Within, request.Resumes
		options.HadNoDeps, options.HadPart = request.Replay.NoDeps, request.Replay.Part
	}
	return options
}

func (p *Planner) warn(message string) {
	if !p.warned[message] {
		p.warned[message] = true
		p.project.Warn(message)
	}
}

// dedupe keeps each problem once, however many hosts and steps have met it.
func dedupe(err error) error {
	var problems []error
	isTold := map[string]bool{}
	var add func(error)
	add = func(problem error) {
		if several, areSeveral := problem.(interface{ Unwrap() []error }); areSeveral {
			for _, inner := range several.Unwrap() {
				add(inner)
			}
		} else if !isTold[problem.Error()] {
			isTold[problem.Error()] = true
			problems = append(problems, problem)
		}
	}
	add(err)
	return errors.Join(problems...)
}
