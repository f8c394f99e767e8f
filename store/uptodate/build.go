package uptodate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nopy/internal/fileset"
	"nopy/internal/stamp"
	"nopy/model/plan"
)

// build is one run of a task with products.
type build struct {
	step *plan.Step
	tree *fileset.Tree
	done chan struct{}

	// The rest is set when it ends. left has the products' stamps, and touched the paths of those that it wrote or removed.
	ended   time.Time
	left    fileset.Snapshot
	touched map[string]bool
}

// build runs a local task's script, if the products that it needs are sound, and notes what the script does to its own.
func (p *Products) build(ctx context.Context, step *plan.Step, script func() error) (*build, error) {
	b := &build{step: step, tree: p.fingerprints.Tree(step), done: make(chan struct{})}
	p.begin(b)
	began := time.Now()
	before := p.stamps(ctx, step)
	err := p.check(ctx, step)
	if err == nil {
		p.markBuilder(step)
		awaitClockTick(before)
		err = script()
	}
	p.end(b, before, p.stamps(ctx, step))
	if err != nil {
		return b, err
	}
	return b, cmp.Or(b.checkGenerated(ctx, p.fingerprints.Tree(step)), p.checkAfter(ctx, step, began))
}

// begin first waits for other tasks that generate in the same place, so that it is known who wrote what.
func (p *Products) begin(b *build) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for {
		i := slices.IndexFunc(p.running, b.overlaps)
		if i < 0 {
			break
		}
		done := p.running[i].done
		p.mutex.Unlock()
		<-done // a signal ends that one too
		p.mutex.Lock()
	}
	p.generation++
	p.scripts++
	if b.step.Files.Generates != nil {
		p.builds = append(p.builds, b)
		p.running = append(p.running, b)
	}
}

func (b *build) overlaps(other *build) bool {
	return other.step.Cube != b.step.Cube && (b.covers(other) || other.covers(b))
}

// covers reports whether the task's patterns cover one of another's.
func (b *build) covers(other *build) bool {
	return slices.ContainsFunc(other.step.Files.Generates, func(pattern string) bool {
		return pattern[0] != '!' && b.tree.Covers(b.step.Files.Generates, other.tree.Path(pattern))
	})
}

// awaitClockTick waits out the tick of the file clock in which a product was last written, so that another write shows in its stamp.
func awaitClockTick(files fileset.Snapshot) {
	var latest int64
	for _, file := range files {
		latest = max(latest, file.Stamp.Changed)
	}
	time.Sleep(min(stamp.Tick, stamp.Tick-time.Since(time.Unix(0, latest))))
}

func (p *Products) end(b *build, before, after fileset.Snapshot) {
	touched := map[string]bool{}
	for _, file := range slices.Concat(before, after) {
		if before.Find(file.Name) != after.Find(file.Name) {
			touched[b.pathOf(file.Name)] = true
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	b.ended = time.Now()
	b.left, b.touched = after, touched
	p.running = slices.DeleteFunc(p.running, func(other *build) bool { return other == b })
	p.generation++
	p.scripts--
	close(b.done)
}

func (b *build) pathOf(name string) string { return filepath.Clean(b.tree.Path(name)) }

func (b *build) markWritten(files fileset.Snapshot) fileset.Snapshot {
	for i, file := range files {
		files[i].Written = file.Written || b.touched[b.pathOf(file.Name)]
	}
	return files
}

// endsAfter is also true while the build runs.
func (b *build) endsAfter(moment time.Time) bool { return b.ended.IsZero() || b.ended.After(moment) }

// mayHaveTouched is exact once the build has ended. Until then it is true of all that the patterns cover.
func (b *build) mayHaveTouched(path string) bool {
	if b.ended.IsZero() {
		return b.tree.Covers(b.step.Files.Generates, path)
	}
	return b.touched[filepath.Clean(path)]
}

func (b *build) checkGenerated(ctx context.Context, tree *fileset.Tree) error {
	for _, pattern := range b.step.Files.Generates {
		if pattern[0] == '!' {
			continue
		}
		files, err := tree.Products(ctx, []string{pattern})
		if err != nil {
			return fmt.Errorf("cannot read what it generates: %w", err)
		}
		if len(files) == 0 {
			return fmt.Errorf("it has run, but no file in %s matches %s\nmend the script, or its generates", tree.Dir, pattern)
		}
	}
	return nil
}

// markBuilder writes this run's token beside the task's record, so that other runs can tell who built it last.
func (p *Products) markBuilder(step *plan.Step) {
	if step.Files.Generates != nil && makeRecordsFolder(step) {
		_ = os.WriteFile(builderPath(step), []byte(p.token), 0o600) // the others still see the files change
	}
}
