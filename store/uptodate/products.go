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

// Products tracks the files that a run's local tasks generate. It fails a step whose inputs another task or run has overwritten.
type Products struct {
	fingerprints *fingerprint.Hasher
	isOwnChange  func(stamp.Stamp) bool
	// token tells this run's builds from another's.
	token string

	mutex sync.Mutex
	// results holds the products of each task that is done, and scans their latest contents, by the step's id.
	results map[string]result
	scans   map[string]scan
	// unbuilt holds the tasks that a check has found outdated.
	unbuilt map[string]bool
	// builds lists the runs of tasks with products, as they began, and running those that have not ended.
	builds, running []*build
	// generation goes up when a script starts or ends, and scripts counts those in between.
	generation, scripts int
}

type result struct {
	// left is how the task left its products, and seen how they were at the last check.
	left, seen fileset.Snapshot
	when       time.Time
}

// scan is a task's products with their sums.
type scan struct {
	files      fileset.Snapshot
	digest     func() string
	generation int
}

// noGeneration is the generation of a scan made while a script runs. Such a scan is never current.
const noGeneration = -1

func (r scan) isCurrent(generation int) bool {
	return r.digest != nil && generation != noGeneration && r.generation == generation
}

// NewProducts returns the guard of one run. isOwnChange tells whether one of that run's tasks was at work when a file last changed.
func NewProducts(fingerprints *fingerprint.Hasher, isOwnChange func(stamp.Stamp) bool) *Products {
	return &Products{
		fingerprints: fingerprints, isOwnChange: isOwnChange, token: rand.Text(),
		results: map[string]result{}, scans: map[string]scan{}, unbuilt: map[string]bool{},
	}
}

func (p *Products) lastScan(task *plan.Step) (last scan, generation int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.scripts > 0 {
		return p.scans[task.ID], noGeneration
	}
	return p.scans[task.ID], p.generation
}

func (p *Products) keepScan(task *plan.Step, files fileset.Snapshot, generation int) scan {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.scans[task.ID] = scan{files, sync.OnceValue(func() string { return digestOf(files) }), generation}
	return p.scans[task.ID]
}

// recordResult takes the products of a task that is done, as they were just read.
func (p *Products) recordResult(step *plan.Step, files fileset.Snapshot) {
	if step.Files.Generates != nil {
		_, generation := p.lastScan(step)
		p.keepScan(step, files, generation)
		p.recordStamps(step, files)
	}
}

// recordStamps also takes files with no sums. Any write to one of those then counts as a change.
func (p *Products) recordStamps(step *plan.Step, files fileset.Snapshot) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.results[step.ID] = result{left: files, seen: files, when: time.Now()}
}

// recordSkipped takes the products of a task that is done without the Ledger, as one that a resume skips.
func (p *Products) recordSkipped(ctx context.Context, step *plan.Step) {
	p.mutex.Lock()
	_, noted := p.results[step.ID]
	p.mutex.Unlock()
	if !noted && step.Files.Generates != nil {
		p.recordStamps(step, p.stamps(ctx, step))
	}
}

func (p *Products) stamps(ctx context.Context, step *plan.Step) fileset.Snapshot {
	tree := p.fingerprints.Tree(step)
	files, _ := tree.Products(ctx, step.Files.Generates) // the check reports what cannot be read
	tree.Stamp(files)
	return files
}

func (p *Products) markUnbuilt(step *plan.Step) {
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
		p.recordSkipped(ctx, step)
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
			g.products.recordSkipped(ctx, step)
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
