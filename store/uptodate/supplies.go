package uptodate

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"nopy/internal/fileset"
	"nopy/model/plan"
	"nopy/run/fingerprint"
)

// supply is what one of a task's dependencies generates. A record holds only the digest, which is "" if the files are not known.
type supply struct {
	digest string
	task   *plan.Step
	files  fileset.Snapshot
}

// suppliesOf returns the products that count among a task's sources. Its own are none of them.
func (l Ledger) suppliesOf(ctx context.Context, step *plan.Step, own fileset.Snapshot) (supplies []supply, err error) {
	for _, task := range step.DirectSuppliers() {
		if task.Files.Generates == nil {
			// The patterns of a task that the run leaves out may be made from a value that it lacks.
			if task.Cube.IsLocalTask() && !task.Cube.OnlyGathers() && task.Files.Sources == nil && !task.Known() {
				supplies = append(supplies, supply{task: task})
			}
			continue
		}
		read, err := l.productsOf(ctx, task)
		if err != nil {
			return nil, fmt.Errorf("cannot read what %s generates: %w\nmake it readable, or add a pattern that leaves it out", task.Cube.ID, err)
		}
		files := read.files.Without(relativeTo(task, step, own))
		if len(files) == len(read.files) {
			supplies = append(supplies, supply{read.digest(), task, files})
		} else {
			supplies = append(supplies, supply{digestOf(files), task, files})
		}
	}
	return supplies, nil
}

func digestOf(files fileset.Snapshot) string { return fingerprint.Declared{Generated: files}.Digest() }

// relativeTo renames the owner's files so that their paths start at the viewer's folder.
func relativeTo(viewer, owner *plan.Step, files fileset.Snapshot) fileset.Snapshot {
	if viewer.Cube.TaskDir() == owner.Cube.TaskDir() {
		return files
	}
	renamed := slices.Clone(files)
	for i, file := range files {
		if !filepath.IsAbs(file.Name) {
			renamed[i].Name, _ = filepath.Rel(viewer.Cube.TaskDir(), filepath.Join(owner.Cube.TaskDir(), file.Name)) // both are absolute
		}
	}
	renamed.Sort()
	return renamed
}

// productsOf returns what a task's generates match now. While no script runs, all callers share one scan.
func (l Ledger) productsOf(ctx context.Context, task *plan.Step) (scan, error) {
	last, generation := l.Products.lastScan(task)
	if last.isCurrent(generation) {
		return last, nil
	}
	known := last.files
	if last.digest == nil {
		known = l.Known(task).Generated
	}
	tree := l.Fingerprints.Tree(task)
	files, err := tree.Products(ctx, task.Files.Generates)
	if err != nil {
		return scan{}, err
	}
	if err := tree.Read(ctx, files, known); err != nil {
		return scan{}, err
	}
	// A task with no sources has a record only so that the next run need not read its products.
	if task.Files.Sources == nil && !l.ReadOnly && !slices.Equal(files, known) && makeRecordsFolder(task) {
		stamps := record{Declared: fingerprint.Declared{Generated: files}}
		stamps.save(recordPath(task, l.Fingerprints.Exported(task)))
	}
	return l.Products.keepScan(task, files, generation), nil
}

// suppliesDifference says how the supplies differ from earlier ones, or is "" if they do not. Their order does not count.
func suppliesDifference(now, earlier []supply) string {
	wasSupplied, isSupplied := digestsOf(earlier), digestsOf(now)
	for _, supplied := range now {
		if supplied.digest == "" {
			return "what " + supplied.task.Cube.ID + " generates is not known without its values"
		}
		if !wasSupplied[supplied.digest] {
			return "what " + supplied.task.Cube.ID + " generates has changed"
		}
	}
	if len(isSupplied) != len(wasSupplied) {
		return "it had other dependencies"
	}
	return ""
}

func digestsOf(supplies []supply) map[string]bool {
	digests := map[string]bool{}
	for _, supplied := range supplies {
		digests[supplied.digest] = true
	}
	return digests
}
