package uptodate

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"
	"time"

	"nopy/internal/fileset"
	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/store"
)

// Products keeps a run's steps from getting what someone else has made of its local tasks' products.
type Products struct {
	fingerprints *fingerprint.Taker
	isOwnChange  func(stamp.Stamp) bool
	// token tells this run's builds from another's.
	token string

	mutex sync.Mutex
	// made holds the products of each task that is done, by its step's id.
	made map[string]made
}

type made struct {
	files fileset.Snapshot
	when  time.Time
}

// NewProducts returns the guard of one run. isOwnChange tells whether one of that run's tasks was at work when a file last changed.
func NewProducts(fingerprints *fingerprint.Taker, isOwnChange func(stamp.Stamp) bool) *Products {
	return &Products{fingerprints: fingerprints, isOwnChange: isOwnChange, token: rand.Text(), made: map[string]made{}}
}

func (p *Products) note(step *plan.Step, files fileset.Snapshot) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if step.Files.Generates != nil {
		p.made[step.ID] = made{files, time.Now()}
	}
}

// noteStamps serves a task whose products nobody has read. Any write to one of them then counts as a change.
func (p *Products) noteStamps(step *plan.Step) {
	p.mutex.Lock()
	_, noted := p.made[step.ID]
	p.mutex.Unlock()
	if noted || step.Files.Generates == nil {
		return
	}
	tree := p.fingerprints.Tree(step)
	names, _ := tree.Match(step.Files.Generates) // the check reports what cannot be read
	files := make(fileset.Snapshot, len(names))
	for i, name := range names {
		files[i] = fileset.File{Name: name, Stamp: stamp.Of(tree.Path(name))}
	}
	p.note(step, files)
}

// builderPath is the file that holds the token of the run that last began a task, with whatever values.
func builderPath(step *plan.Step) string {
	return pathOf(step, fingerprint.Short(step.Cube.ID, 16)) + ".builder"
}

// sign tells other runs that this one begins a task.
func (p *Products) sign(step *plan.Step) {
	if step.Files.Generates != nil && store.MakeState(step.Cube.Dir, "tasks") == nil {
		_ = os.WriteFile(builderPath(step), []byte(p.token), 0o600) // the others still see the files change
	}
}

func (p *Products) isBuiltByAnother(task *plan.Step, since time.Time) bool {
	token, err := os.ReadFile(builderPath(task))
	return err == nil && string(token) != p.token && !stamp.Of(builderPath(task)).Settled(since)
}

// check fails if a task that the step depends on has other products now than this run has left it.
func (p *Products) check(step *plan.Step) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.made) == 0 || step.OnFailure != nil {
		return nil
	}
	// A local task looks no further than the nearest products, so that a long chain stays cheap.
	looksThrough := func(needed *plan.Step) bool { return !step.Cube.IsLocalTask() || needed.Files.Generates == nil }
	for _, task := range step.Prerequisites(looksThrough) {
		if err := p.checkOne(task); err != nil {
			return err
		}
	}
	return nil
}

func (p *Products) checkOne(task *plan.Step) error {
	earlier, isDone := p.made[task.ID]
	if !isDone {
		return nil
	}
	tree := p.fingerprints.Tree(task)
	names, err := tree.Match(task.Files.Generates)
	if err != nil {
		return fmt.Errorf("cannot read what %s generates: %w", task.Cube.ID, err)
	}
	files, _ := tree.Snapshot(names, earlier.files) // a file that cannot be read has no sum
	for name, how := range files.Differences(earlier.files) {
		if !p.isOwnChange(stamp.OfNearest(tree.Path(name))) || p.isBuiltByAnother(task, earlier.when) {
			return fmt.Errorf("what %s generates was changed from outside this run: %s %s\nlet the other build end, then run or resume this one again", task.Cube.ID, name, how)
		}
	}
	p.made[task.ID] = made{files, earlier.when}
	return nil
}

// Around returns an executor that checks the products for each step on a host. The Ledger does it for each local task that has to run.
func (p *Products) Around(inner run.Executor, resolved *plan.Plan) run.Executor {
	for _, step := range resolved.Idle {
		p.noteStamps(step)
	}
	return guarded{inner, p}
}

type guarded struct {
	run.Executor
	products *Products
}

func (g guarded) Run(ctx context.Context, step *plan.Step, output *run.Output) run.Outcome {
	if !step.Cube.IsLocalTask() {
		if err := g.products.check(step); err != nil {
			return run.Failure(ctx, err)
		}
	}
	outcome := g.Executor.Run(ctx, step, output)
	if outcome.Status.Done() {
		g.products.noteStamps(step)
	}
	return outcome
}
