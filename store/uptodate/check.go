package uptodate

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"nopy/internal/fileset"
	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run/fingerprint"
)

// check fails if a task that the step depends on has other products now than the step is meant to get.
func (p *Products) check(ctx context.Context, step *plan.Step) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.results) == 0 || step.OnFailure != nil {
		return nil
	}
	// A local task looks no further than the nearest products, so that a long chain stays cheap.
	looksThrough := func(needed *plan.Step) bool { return !step.Cube.IsLocalTask() || needed.Files.Generates == nil }
	for _, task := range step.Prerequisites(looksThrough) {
		if err := p.checkNotChangedFromOutside(ctx, task); err != nil {
			return err
		}
	}
	suppliers := step.Suppliers()
	for _, task := range suppliers.All {
		if err := p.checkNotOverwritten(step, suppliers, task, p.results[task.ID].seen); err != nil {
			return err
		}
	}
	return nil
}

// checkAfter fails if another task has written over the step's supplies while the step ran.
func (p *Products) checkAfter(ctx context.Context, step *plan.Step, began time.Time) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	ranBeside := func(other *build) bool { return other.step != step && other.endsAfter(began) }
	if step.OnFailure != nil || !slices.ContainsFunc(p.builds, ranBeside) {
		return nil
	}
	suppliers := step.Suppliers()
	for _, task := range suppliers.All {
		files, err := p.currentProducts(ctx, task)
		if err != nil {
			return err
		}
		if err := p.checkNotOverwritten(step, suppliers, task, files); err != nil {
			return err
		}
	}
	return nil
}

// currentProducts returns the products of a task as they are now, if it is done.
func (p *Products) currentProducts(ctx context.Context, task *plan.Step) (fileset.Snapshot, error) {
	earlier, isDone := p.results[task.ID]
	if !isDone {
		return nil, nil
	}
	tree := p.fingerprints.Tree(task)
	files, err := tree.Products(ctx, task.Files.Generates)
	if err != nil {
		return nil, fmt.Errorf("cannot read what %s generates: %w", task.Cube.ID, err)
	}
	_ = tree.Read(ctx, files, earlier.seen) // a file that cannot be read has no sum
	return files, context.Cause(ctx)
}

func (p *Products) checkNotChangedFromOutside(ctx context.Context, task *plan.Step) error {
	earlier, isDone := p.results[task.ID]
	files, err := p.currentProducts(ctx, task)
	if err != nil || !isDone {
		return err
	}
	tree := p.fingerprints.Tree(task)
	for name, how := range files.Differences(earlier.seen) {
		if !p.isOwnChange(stamp.OfNearest(tree.Path(name))) || p.isBuiltByAnother(task, earlier.when) {
			return fmt.Errorf("what %s generates was changed from outside this run: %s %s\nlet the other build end, then run or resume this one again", task.Cube.ID, name, how)
		}
	}
	earlier.seen = files
	p.results[task.ID] = earlier
	return nil
}

// checkNotOverwritten fails if a file that a supplier has made is by now another task's product.
func (p *Products) checkNotOverwritten(user *plan.Step, suppliers plan.Suppliers, maker *plan.Step, files fileset.Snapshot) error {
	earlier, hasProducts := p.results[maker.ID]
	if !hasProducts { // a cube has none
		return nil
	}
	tree := p.fingerprints.Tree(maker)
	for name := range files.Differences(earlier.left) {
		// A folder or a wildcard may also match what other tasks keep there.
		file := earlier.left.Find(name)
		if !file.Written && !slices.Contains(maker.Files.Generates, name) || file.IsEmptyFolder() {
			continue
		}
		for _, other := range slices.Backward(p.builds) {
			if other.step == user || !other.endsAfter(earlier.when) || !other.mayHaveTouched(tree.Path(name)) {
				continue
			}
			if suppliers.AcceptsReplacement(maker, other.step) {
				break
			}
			return fmt.Errorf("it needs the %s that %s generates, and %s has written over it\ngive each task its own files", name, maker.Cube.ID, other.step.Cube.ID)
		}
	}
	return nil
}

// builderPath is the file that holds the token of the run that last began a task, with whatever values.
func builderPath(step *plan.Step) string {
	return pathOf(step, fingerprint.Short(step.Cube.NameInFolder(), 16)) + ".builder"
}

func (p *Products) isBuiltByAnother(task *plan.Step, since time.Time) bool {
	token, err := os.ReadFile(builderPath(task))
	return err == nil && string(token) != p.token && !stamp.Of(builderPath(task)).Settled(since)
}
