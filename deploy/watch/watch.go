// Package watch says when a plan of local tasks has to run again.
//
// An event only says where to look. What counts is whether the files differ from those that the last
// run began with, or were written while a task ran, which may then have read anything.
package watch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"nopy/internal/fileset"
	"nopy/internal/notify"
	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run"
	"nopy/store/uptodate"
)

const (
	// quietTime ends a burst of changes, and longestBurst one that goes on and on.
	quietTime, longestBurst = 40 * time.Millisecond, 2 * time.Second
	// mostRepeats bounds the runs in a row that only follow a write during the one before. A task may write its own source each time.
	mostRepeats = 2
)

// Watch follows the files of one run after another. Call Project, Tasks, During and Next for each.
type Watch struct {
	notifier *notify.Notifier
	// dir is where paths are shown from.
	dir  string
	warn func(message string)

	project *input
	ledger  uptodate.Ledger
	// inputs holds each input once, the project's first, and sources holds that of each task with sources.
	inputs    []*input
	sources   map[*plan.Step]*input
	producers []producer
	// isSettled tells that all events from the time of the run have been heard.
	isSettled bool
	repeats   int

	mutex sync.Mutex
	// written holds a source that was written since the task began, by the task. Under nil it is a file of the project.
	written map[*plan.Step]string
	// begun holds the tasks that have started, and for each whether its script has run.
	begun map[*plan.Step]bool
}

// producer is a task with products.
type producer struct {
	tree      *fileset.Tree
	generates []string
}

// New returns a watch for the project in root, which shows paths from dir. Close it after use.
func New(root, dir string, warn func(message string)) (*Watch, error) {
	notifier, err := notify.New(root)
	return &Watch{notifier: notifier, dir: dir, warn: warn, project: inputOf(nil)}, err
}

// Close ends all watches.
func (w *Watch) Close() { w.notifier.Close() }

// Project follows the files that a plan was made from, and if that has failed the earlier ones too.
// It reports whether they are still as they were when planning began.
func (w *Watch) Project(ctx context.Context, paths []string, began time.Time, hasFailed bool) (areAsRead bool, err error) {
	earlier := w.project
	w.project = inputOf(paths)
	if hasFailed {
		w.project.patterns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.project.patterns, earlier.patterns))))
	}
	w.project.latest = earlier.latest
	if err := w.project.scan(ctx, w.notifier); err != nil {
		return false, err
	}
	w.inputs = append([]*input{w.project}, slices.DeleteFunc(w.inputs, func(other *input) bool { return other == earlier })...)
	for name := range w.project.latest.files.Differences(earlier.latest.files) {
		// A clock that is ahead must not have it plan for ever: a second scan finds no difference.
		if !stamp.OfNearest(name).Settled(began) {
			return false, nil
		}
	}
	return true, nil
}

// Tasks follows the sources of a plan, in the place of the last one's.
func (w *Watch) Tasks(ctx context.Context, resolved *plan.Plan, ledger uptodate.Ledger) error {
	earlier := w.inputs[1:]
	w.ledger = ledger
	w.inputs = []*input{w.project}
	w.sources = map[*plan.Step]*input{}
	w.producers = nil
	for _, step := range resolved.Steps {
		tree := ledger.Fingerprints.Tree(step)
		if step.Files.Generates != nil {
			w.producers = append(w.producers, producer{tree, step.Files.Generates})
		}
		if step.Files.Sources == nil {
			continue
		}
		wanted := &input{tree: *tree, patterns: step.Files.Sources, isDirty: true}
		known := slices.Concat(w.inputs[1:], earlier)
		if i := slices.IndexFunc(known, wanted.isSame); i >= 0 {
			wanted = known[i]
		} else {
			wanted.latest.files = ledger.Known(step).Sources // their stamps spare reading them
		}
		w.sources[step] = wanted
		if !slices.Contains(w.inputs, wanted) {
			w.inputs = append(w.inputs, wanted)
		}
	}
	return w.scanDirty(ctx)
}

// HasSources reports whether any task has some.
func (w *Watch) HasSources() bool { return len(w.sources) > 0 }

func (w *Watch) isProduct(path string) bool {
	return slices.ContainsFunc(w.producers, func(task producer) bool { return task.tree.Covers(task.generates, path) })
}

func (w *Watch) scanDirty(ctx context.Context) error {
	for _, files := range w.inputs {
		if !files.isDirty {
			continue
		}
		if err := files.scan(ctx, w.notifier); err != nil {
			return err
		}
	}
	return nil
}

// During follows the events while a run goes on. The run must tell the listener of its steps.
func (w *Watch) During(ctx context.Context, work func(run.Listener)) (err error) {
	w.isSettled = false
	w.written = map[*plan.Step]string{}
	w.begun = map[*plan.Step]bool{nil: false}
	for _, files := range w.inputs {
		files.before = files.latest
	}
	over := make(chan time.Time, 1)
	go func() {
		work(w.note)
		over <- time.Now()
	}()
	for {
		event, came := w.await(context.WithoutCancel(ctx), over)
		if !came {
			return err
		}
		// A new folder may be gone again before the run ends.
		if event.Has(fsnotify.Create) && isFolderOrLink(event.Name) {
			err = cmp.Or(err, w.scanDuringRun(ctx))
		}
	}
}

func (w *Watch) note(event run.Event) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if event.Kind != run.Printed && event.Status != run.Skipped {
		w.begun[event.Step] = event.Status == run.Changed
	}
}

func (w *Watch) scanDuringRun(ctx context.Context) error {
	for _, files := range w.inputs {
		if !files.isDirty {
			continue
		}
		earlier := files.latest.files
		if err := files.scan(ctx, w.notifier); err != nil {
			return err
		}
		for name := range files.latest.files.Differences(earlier) {
			if path := files.tree.Path(name); !w.isProduct(path) {
				w.noteWritten(files, path)
				break
			}
		}
	}
	return nil
}

func (w *Watch) noteWritten(files *input, path string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for step := range w.begun {
		if !w.isSettled && (w.sources[step] == files || step == nil && files == w.project) {
			w.written[step] = path
		}
	}
}

// await returns the next event that concerns an input, unless the time or the context ends first.
func (w *Watch) await(ctx context.Context, until <-chan time.Time) (_ fsnotify.Event, came bool) {
	for {
		select {
		case <-ctx.Done():
			return fsnotify.Event{}, false
		case <-until:
			return fsnotify.Event{}, false
		case event := <-w.notifier.Events:
			if w.handle(event) {
				return event, true
			}
		case <-w.notifier.Errors: // events were lost, so anything may have happened
			w.notifier.DropAll()
			for _, files := range w.inputs {
				files.isDirty = true
				w.noteWritten(files, files.tree.Dir)
			}
			return fsnotify.Event{}, true
		}
	}
}

func (w *Watch) handle(event fsnotify.Event) (concerns bool) {
	hasDropped := w.notifier.Drop(event)
	for _, files := range w.inputs {
		written, concernsThese := files.handle(event, w.isProduct)
		if written != "" {
			w.noteWritten(files, written)
		}
		files.isDirty = files.isDirty || hasDropped
		concerns = concerns || concernsThese
	}
	return concerns || hasDropped
}

// awaitQuiet reports whether an event has come before it was quiet.
func (w *Watch) awaitQuiet(ctx context.Context) (anyCame bool) {
	for began := time.Now(); time.Since(began) < longestBurst; anyCame = true {
		if _, came := w.await(ctx, time.After(quietTime)); !came {
			break
		}
	}
	return anyCame
}

// Next returns, with the reason, when the plan has to run again. It calls idle once if it has to wait for that.
func (w *Watch) Next(ctx context.Context, idle func()) (why string, _ error) {
	for hasLooked := false; ; hasLooked = true {
		if came := w.awaitQuiet(ctx); hasLooked && !came && !w.isSettled {
			w.isSettled, w.repeats = true, 0
			idle()
		}
		rewritten := w.outdateWritten()
		if err := cmp.Or(w.scanDirty(ctx), context.Cause(ctx)); err != nil {
			return "", err
		}
		if why := w.reason(rewritten); why != "" {
			return why, nil
		}
		if w.isSettled {
			w.await(ctx, nil)
		}
	}
}

// outdateWritten outdates each task that may have read what is no longer there, and returns one such path.
func (w *Watch) outdateWritten() (rewritten string) {
	for step, path := range w.written {
		if w.begun[step] {
			w.ledger.Forget(step)
		}
		rewritten = path
	}
	clear(w.written)
	return rewritten
}

// reason says why a run is due, or is "".
func (w *Watch) reason(rewritten string) string {
	for _, files := range w.inputs {
		if path, how := files.change(w.isProduct); path != "" {
			w.repeats = 0
			return describe(path, how, w.dir)
		}
	}
	if rewritten == "" {
		return ""
	}
	w.repeats++
	if w.repeats > mostRepeats {
		w.repeats = 0
		w.warn(describe(rewritten, "is written during each run, so nopy takes that for a task's doing\nname it in that task's generates, or leave it out of sources", w.dir))
		return ""
	}
	return describe(rewritten, "was written during the run", w.dir)
}
