// Package resolve turns named cubes into a plan. For each host and each cube it
// settles the variables (settle.go), then follows the before hooks, the
// dependencies and the after hooks (expand.go), evaluating only the manifests
// that it reaches. A replay is resolved the same way, with the session's values
// as one more origin (replay.go). Every problem is found here, before any deploy.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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

// Only Deploy needs every required value and reads secret sources. The others are previews.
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
}

// resolver holds what the hosts of one request share.
type resolver struct {
	Project
	Request
	ctx context.Context
	// saysNamed is true in the replay of a session that says which cubes were named.
	saysNamed bool
	// secretKeys are declared by the config or by any manifest, planned or not.
	secretKeys map[string]bool
	hookKeys   []string
	forms      map[*plan.Cube][]*form
	shared     map[vars.Value]vars.Value
	problems   []error
	reported   map[string]bool
	// halted is set by a problem after which going on would be slow or pointless.
	halted bool
	// waited is the time spent on prompts and secret sources, which no limit counts.
	waited time.Duration
}

// Plan resolves a request. Its error lists every problem that was found.
func (p Project) Plan(ctx context.Context, request Request) (*plan.Plan, error) {
	r := &resolver{Project: p, Request: request, ctx: ctx, forms: map[*plan.Cube][]*form{}, shared: map[vars.Value]vars.Value{}, reported: map[string]bool{}}
	r.saysNamed = request.Replay != nil && request.Replay.SaysNamed()
	r.learnSecrets()
	r.scopeOverrides()
	r.checkTargets()
	r.checkRecords()
	var roots []root
	for _, id := range request.Cubes {
		roots = append(roots, r.rootsOf(id)...)
	}
	if len(r.problems) > 0 && r.Purpose != Validate {
		return nil, errors.Join(r.problems...)
	}
	r.preload(roots)

	result := &plan.Plan{}
	for _, target := range request.Hosts {
		state := r.stateOf(target)
		if request.Replay != nil {
			result.Hosts = append(result.Hosts, state.replay())
		} else {
			result.Hosts = append(result.Hosts, state.build(roots, nil).finish())
		}
	}
	if len(r.problems) == 0 {
		r.checkOverridesUsed(result)
	}
	if len(r.problems) > 0 {
		return nil, errors.Join(r.problems...)
	}
	r.markDerivedSecrets(result)
	return result, nil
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

func (r *resolver) warn(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !r.reported[message] {
		r.reported[message] = true
		r.Warn(message)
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
	for _, named := range roots[:min(len(roots), manifestsAtOnce)] {
		if cube := r.Catalog[named.Cube]; cube != nil {
			paths = append(paths, cube.ManifestPath())
		}
	}
	r.Engine.Preload(paths)
}
