package uptodate

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"nopy/internal/fileset"
	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
)

// Products follows what the local tasks of one run generate, and keeps its steps from getting what someone else has made of that.
type Products struct {
	fingerprints *fingerprint.Taker
	isOwnChange  func(stamp.Stamp) bool
	// token tells this run's builds from another's.
	token string

	mutex sync.Mutex
	// made holds the products of each task that is done, and readings their latest contents, by the step's id.
	made     map[string]made
	readings map[string]reading
	// unbuilt holds the tasks that a check has found outdated.
	unbuilt map[string]bool
	// builds lists the runs of tasks with products, as they began, and running those that have not ended.
	builds, running []*build
	// moment goes up when a script starts or ends, and scripts counts those in between.
	moment, scripts int
}

type made struct {
	// left is how the task left its products, and seen how they were at the last check.
	left, seen fileset.Snapshot
	when       time.Time
}

// reading is a task's products with their sums.
type reading struct {
	files  fileset.Snapshot
	digest func() string
	moment int
}

// unsteady is the moment while a script runs.
const unsteady = -1

func (r reading) isCurrent(moment int) bool {
	return r.digest != nil && moment != unsteady && r.moment == moment
}

// NewProducts returns the guard of one run. isOwnChange tells whether one of that run's tasks was at work when a file last changed.
func NewProducts(fingerprints *fingerprint.Taker, isOwnChange func(stamp.Stamp) bool) *Products {
	return &Products{
		fingerprints: fingerprints, isOwnChange: isOwnChange, token: rand.Text(),
		made: map[string]made{}, readings: map[string]reading{}, unbuilt: map[string]bool{},
	}
}

func (p *Products) lastReading(task *plan.Step) (last reading, moment int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.scripts > 0 {
		return p.readings[task.ID], unsteady
	}
	return p.readings[task.ID], p.moment
}

func (p *Products) keepReading(task *plan.Step, files fileset.Snapshot, moment int) reading {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.readings[task.ID] = reading{files, sync.OnceValue(func() string { return digestOf(files) }), moment}
	return p.readings[task.ID]
}

// note takes the products of a task that is done, as they were just read.
func (p *Products) note(step *plan.Step, files fileset.Snapshot) {
	if step.Files.Generates != nil {
		_, moment := p.lastReading(step)
		p.keepReading(step, files, moment)
		p.noteUnread(step, files)
	}
}

// noteUnread also takes files with no sums. Any write to one of those then counts as a change.
func (p *Products) noteUnread(step *plan.Step, files fileset.Snapshot) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.made[step.ID] = made{left: files, seen: files, when: time.Now()}
}

// noteSkipped serves a task that is done although the Ledger has not seen it.
func (p *Products) noteSkipped(ctx context.Context, step *plan.Step) {
	p.mutex.Lock()
	_, noted := p.made[step.ID]
	p.mutex.Unlock()
	if !noted && step.Files.Generates != nil {
		p.noteUnread(step, p.stamps(ctx, step))
	}
}

func (p *Products) stamps(ctx context.Context, step *plan.Step) fileset.Snapshot {
	tree := p.fingerprints.Tree(step)
	files, _ := tree.Products(ctx, step.Files.Generates) // the check reports what cannot be read
	tree.Stamp(files)
	return files
}

func (p *Products) noteUnbuilt(step *plan.Step) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.unbuilt[step.ID] = step.Files.Generates != nil
}

// awaitedBy says which products a check would have to make before it could judge a task, or is "".
func (p *Products) awaitedBy(step *plan.Step) string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	suppliers := step.DirectSuppliers()
	if i := slices.IndexFunc(suppliers, func(task *plan.Step) bool { return p.unbuilt[task.ID] }); i >= 0 {
		return "what " + suppliers[i].Cube.ID + " generates may change"
	}
	return ""
}

// Around returns an executor that checks the products for each step on a host. The Ledger does it for each local task that has to run.
func (p *Products) Around(ctx context.Context, inner run.Executor, resolved *plan.Plan) run.Executor {
	for _, step := range resolved.Idle {
		p.noteSkipped(ctx, step)
	}
	return guarded{inner, p}
}

type guarded struct {
	run.Executor
	products *Products
}

func (g guarded) Run(ctx context.Context, step *plan.Step, output *run.Output) (outcome run.Outcome) {
	if step.Cube.IsLocalTask() {
		outcome = g.Executor.Run(ctx, step, output)
		if outcome.Status.Done() {
			g.products.noteSkipped(ctx, step)
		}
		return outcome
	}
	began := time.Now()
	if err := g.products.check(ctx, step); err != nil {
		return run.Failure(ctx, err)
	}
	outcome = g.Executor.Run(ctx, step, output)
	if outcome.Status.Done() {
		if err := g.products.checkAfter(ctx, step, began); err != nil {
			outcome.Status, outcome.Reason = run.Failed, run.OneLine(err)
		}
	}
	return outcome
}
