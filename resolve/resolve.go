// Package resolve turns named cubes into a plan. Every problem is found here, before any deploy.
//
// For each host and each request, it settles the cube's variables (settle.go) and
// decides whether a planned step meets it (merge.go). A new step runs its hooks
// and its dependencies (requests.go), whose requests are planned in turn (graph.go).
// A request with `on` goes on in another host's graph, and adds edges between them (stages.go).
// Last, the local tasks that several hosts have asked for become one step each (localtasks.go).
//
// A replay is resolved the same way. The session says what was named (replay.go),
// and each request looks up its record by id (records.go) as one more origin of values.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"nopy/internal/suggest"
	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/project/supply"
	"nopy/store"
)

// Project is what a plan is made from.
type Project struct {
	Config  *config.Config
	Catalog catalog.Catalog
	Engine  *js.Engine
	Supply  *supply.Supply
	Masker  *secret.Masker
	Warn    func(message string)
}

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

// Request is what the user asked for.
type Request struct {
	// Cubes holds ids of cubes and targets. It is empty in a replay.
	Cubes  []string
	Replay *store.Session
	Hosts  []host.Host
	// Port is the SSH port of the hosts that name none.
	Port      int
	Overrides []Override
	Asker     Asker
	Purpose   Purpose
	// Limit holds the patterns of --limit.
	Limit []string
	// Arguments are the words after --, for the last of the Cubes.
	Arguments []string
	// Force has the named tasks run even if they are up to date, and NoDeps leaves out all that is not named.
	Force, NoDeps bool
	// Removal asks for the named cubes alone, the last one first, from a catalogue whose scripts remove them.
	Removal bool
	// Sampler tells that the cubes are only looked at side by side, so one need not be given what another outputs.
	Sampler bool
}

// Planner makes the plan of one request, as often as needed. It asks, warns and fetches each thing only once.
type Planner struct {
	Project
	Request
	// secretKeys are declared by the config or by any manifest, planned or not. Of them, no schema names the hookKeys.
	secretKeys map[string]bool
	hookKeys   []string
	forms      map[*plan.Cube][]*form
	warned     map[string]bool
	// fetched holds the keys whose secret source has been read.
	fetched  map[string]bool
	envFiles map[string][]supply.Setting
	// completing lets steps that start at the same time share the engine.
	completing *sync.Mutex
}

// Planner returns the planner of a request.
func (p Project) Planner(request Request) *Planner {
	planner := &Planner{Project: p, Request: request, forms: map[*plan.Cube][]*form{}, warned: map[string]bool{}, fetched: map[string]bool{}, completing: &sync.Mutex{}}
	planner.learnSecrets()
	planner.scopeOverrides()
	return planner
}

// Plan resolves a request. Its error lists every problem that was found.
func (p Project) Plan(ctx context.Context, request Request) (*plan.Plan, error) {
	return p.Planner(request).Plan(ctx, nil)
}

// Plan resolves the request. spared holds the ids of recorded steps that are
// not expected to run: a secret of theirs that is not at hand stays vars.Unknown.
func (p *Planner) Plan(ctx context.Context, spared map[string]bool) (*plan.Plan, error) {
	for {
		fetched := len(p.fetched)
		r := p.newResolver(ctx, spared)
		result := r.resolve()
		if len(r.problems) > 0 {
			return nil, errors.Join(r.problems...)
		}
		// A secret that a later step has fetched is at hand for the spared ones too.
		if len(spared) == 0 || len(p.fetched) == fetched {
			p.Engine.Remember()
			return result, nil
		}
	}
}

// resolver holds what the hosts of one plan share.
type resolver struct {
	*Planner
	ctx      context.Context
	spared   map[string]bool
	shared   map[vars.Value]vars.Value
	problems []error
	reported map[string]bool
	// halted is set by a problem after which going on would be slow or pointless.
	halted bool
	// waited is the time spent on prompts and secret sources, which no limit counts.
	waited time.Duration
	// recordsForNewHosts serve each host of the run that the replayed session does not know.
	recordsForNewHosts []*record
	// scouting is true in the preview that finds out which entries of a session others reach.
	scouting bool

	selector   *config.Selector
	selections map[string][]host.Host
	// groupData tells, by folder, whether it holds one of that name.
	groupData map[string]bool
	// graphs holds the hosts so far, and reached lists them: those of the run first.
	graphs  map[host.Host]*graph
	reached []*graph
	// made lists every node in the order in which they were made.
	made         []*node
	nodesOfSteps map[*plan.Step]*node
	withOutputs  map[*plan.Cube][]*node
	lastPosition int
	// open holds the steps whose hooks and dependencies are being planned, the outermost first. afterHooks counts those in their after hooks.
	open       []*node
	afterHooks int
	scope
	loose          []member
	implicitStages map[*plan.Cube]*plan.Stage
	narrowable     []narrowable
	namedStages    []plan.NamedStage
	roots          []plan.Root
	usesRunHosts   bool
	// placed counts the requests under way that `on` has sent to other hosts, and turnsOpen those that take turns.
	placed, turnsOpen int
	// localValues holds each way to ask for a local task, which is settled once for all hosts.
	localValues map[string]*settled
	// batch changes wherever local tasks must keep their order.
	batch int
}

func (p *Planner) newResolver(ctx context.Context, spared map[string]bool) *resolver {
	run := slices.DeleteFunc(specsOf(p.Hosts), func(spec string) bool { return spec == "" })
	return &resolver{
		Planner: p, ctx: ctx, spared: spared, shared: map[vars.Value]vars.Value{}, reported: map[string]bool{},
		selector: &config.Selector{Config: p.Config, Run: run, SpelledOut: run}, selections: map[string][]host.Host{}, groupData: map[string]bool{}, graphs: map[host.Host]*graph{},
		nodesOfSteps: map[*plan.Step]*node{}, withOutputs: map[*plan.Cube][]*node{}, implicitStages: map[*plan.Cube]*plan.Stage{},
		localValues: map[string]*settled{},
	}
}

func (r *resolver) nodeOf(step *plan.Step) *node { return r.nodesOfSteps[step] }

func (r *resolver) resolve() *plan.Plan {
	r.checkTargets()
	r.checkRecords()
	named := r.namedRoots()
	if len(r.problems) > 0 && r.Purpose != Validate {
		return nil
	}
	r.preload(named)
	if r.Replay != nil {
		r.planSegments(r.recordedSegments())
	} else {
		r.planSegments(segmentsOf(named))
	}
	if len(r.problems) == 0 {
		r.checkHostsUsed()
	}
	if len(r.problems) > 0 {
		return nil
	}
	result := r.finish()
	if len(r.problems) == 0 {
		r.checkOverridesUsed(result)
		r.applyLimit(result)
		r.markNamed(result)
		if result = r.shareLocalTasks(result); r.Purpose == Deploy {
			r.checkNoProductIsOverwritten(result.Limited().Steps)
		}
	}
	return result
}

// report notes a problem once, however many hosts and steps meet it.
func (r *resolver) report(problem error) {
	if problem != nil && !r.reported[problem.Error()] {
		r.reported[problem.Error()] = true
		r.problems = append(r.problems, problem)
	}
}

// waiting starts to count time as waited, until the function it returns is called.
func (r *resolver) waiting() (done func()) {
	started := time.Now()
	return func() { r.waited += time.Since(started) }
}

func (p *Planner) warn(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !p.warned[message] {
		p.warned[message] = true
		p.Warn(message)
	}
}

// halt reports a manifest's own failure. Only Validate goes on, until runaway manifests have used up its time.
func (r *resolver) halt(problem error) {
	r.report(problem)
	r.halted = r.halted || r.Purpose != Validate || r.ctx.Err() != nil || r.Engine.Overruns() > 1
}

// Find returns the cube with the id, or an error that helps to find it.
func (p Project) Find(id string) (*plan.Cube, error) {
	if cube := p.Catalog[id]; cube != nil {
		return cube, nil
	}
	hint := suggest.Hint(id, slices.AppendSeq(p.Catalog.IDs(), maps.Keys(p.Config.Targets)), "`nopy list` shows the cubes of this project")
	if !p.Config.BuiltinCubes && catalog.IsBuiltin(id) {
		hint = fmt.Sprintf(`it is a built-in cube: turn the library on with "builtinCubes": true in %s`, config.FileName)
	}
	return nil, fmt.Errorf("Cube not found: %s\n%s", id, hint) //nolint:staticcheck // scripts match the TypeScript nopy's wording
}

// manifestsAtOnce bounds the memory that a preview of a whole catalogue takes.
const manifestsAtOnce = 100

func (r *resolver) preload(roots []root) {
	var paths []string
	for _, named := range roots {
		for _, entry := range named.list[:min(len(named.list), manifestsAtOnce-len(paths))] {
			if cube := r.Catalog[entry.Cube]; cube.Task == nil {
				paths = append(paths, cube.ManifestPath())
			}
		}
	}
	r.Engine.Preload(paths)
}
