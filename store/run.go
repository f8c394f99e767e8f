package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nopy/internal/jsonfile"
	"nopy/run"
)

// Run is what a journal says of a deploy.
type Run struct {
	// Entry is the id of the run's entry in the history, and Resumes that of the run which this one continues.
	ID, Entry, Resumes string
	PID                int
	Began              time.Time
	RunInfo
	// Result is how the run ended, as its last line says.
	Result run.Status
	// Session holds this run's hosts and values, which may differ from those of its entry.
	Session *Session
	Steps   []StepState
	// Images holds the latest container image of each host that builds one.
	Images map[string]string

	positions map[string]int
	// firstSteps holds the position of the first step of each cube on each host, less those of onFailure hooks.
	firstSteps map[cubeOnHost]int
	// lastEvent is when the run stopped, if it has.
	lastEvent time.Time
}

// StepState is how far one step of a run has got.
type StepState struct {
	ID, Cube, Host string
	// Distinction tells it from the other steps of its cube on that host.
	Distinction string
	// The outcome's Digests cover all that the step runs with. A run from before the journal has none.
	run.Outcome
	// Local marks a local task, and OnFailure a step that runs only if another fails.
	Local, OnFailure bool
	// Outdated marks a finished step that has to run again.
	Outdated bool
	// Began is zero unless the step has started in this very run.
	Began       time.Time
	Duration    time.Duration
	OutputBytes int64
}

// Status is run.Changed or run.Unchanged when every step is done, and else run.Failed or run.Interrupted.
// An onFailure step does not count: where it was needed, another step is not done.
func (r *Run) Status() run.Status {
	has := func(status run.Status) bool {
		return slices.ContainsFunc(r.Steps, func(step StepState) bool { return step.Status == status && !step.OnFailure })
	}
	switch {
	case has(run.Interrupted) && !has(run.Failed):
		return run.Interrupted
	case slices.ContainsFunc(r.Steps, func(step StepState) bool { return !step.Status.Done() && !step.OnFailure }):
		return run.Failed
	case has(run.Changed):
		return run.Changed
	default:
		return run.Unchanged
	}
}

// IsOver reports whether no step was unfinished or outdated when the run ended.
func (r *Run) IsOver() bool {
	return r.Status().Done() && !slices.ContainsFunc(r.Steps, func(step StepState) bool { return step.Outdated })
}

// Step returns the state of the step with the id, or the zero state.
func (r *Run) Step(id string) StepState {
	if position, known := r.positions[id]; known {
		return r.Steps[position]
	}
	return StepState{}
}

// FirstOf returns the state of the first step of a cube on a host, whatever its parameters, or the zero state.
func (r *Run) FirstOf(cube, host string) StepState {
	if position, known := r.firstSteps[cubeOnHost{cube, host}]; known {
		return r.Steps[position]
	}
	return StepState{}
}

func (r *Run) index() {
	r.positions = make(map[string]int, len(r.Steps))
	r.firstSteps = map[cubeOnHost]int{}
	for position, step := range r.Steps {
		r.positions[step.ID] = position
		place := cubeOnHost{step.Cube, step.Host}
		if _, known := r.firstSteps[place]; !known && !step.OnFailure {
			r.firstSteps[place] = position
		}
	}
	if r.Images == nil {
		r.Images = map[string]string{}
	}
}

// apply brings the run up to date with one event, as it is written or as it is read back.
func (r *Run) apply(event line) {
	position, known := r.positions[event.Step]
	if event.Event == finished {
		r.Result = event.Status
	}
	if event.Time.After(r.lastEvent) {
		r.lastEvent = event.Time
	}
	if !known {
		return
	}
	step := &r.Steps[position]
	switch event.Event {
	case run.Started:
		step.Status, step.Began = run.Running, event.Time
		return
	case outdated:
		step.Outdated = true
		return
	}
	step.Duration, step.OutputBytes = time.Duration(event.DurationMs)*time.Millisecond, event.OutputBytes
	step.Outcome = run.Outcome{
		Status: event.Status, Reason: event.Reason, Operations: event.Operations, Hosts: event.Hosts, Image: event.Image,
		Place: event.Place, LastLines: event.LastLines, ExitStatus: event.ExitStatus, Digests: step.Digests, ReadNames: event.Read,
		Untouched: event.Untouched,
	}
	if event.Image != "" {
		r.Images[step.Host] = event.Image
	}
	if step.Digests != nil {
		maps.Copy(step.Digests, event.Digests)
	}
}

// readJournal hands the events of a run to read, and says what is wrong with a journal that is damaged.
func (f Folder) readJournal(id string, read func(lines *lineReader, path string) error) error {
	path := filepath.Join(f.runsDir(), id, eventsName)
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		lines := &lineReader{text: bufio.NewReader(file), filesByDigest: map[string][]string{}}
		if err = read(lines, path); err == nil {
			return nil
		}
		err = fmt.Errorf("%s:%d: %w", path, lines.number, err)
	}
	return fmt.Errorf("the journal of run %s cannot be read: %w\nit is unknown which steps are done; `nopy history` lists the runs, and -H ID repeats all of one", id, err)
}

// readHead returns a run as far as its first line tells.
func (f Folder) readHead(id string) (head *Run, err error) {
	err = f.readJournal(id, func(lines *lineReader, _ string) error {
		event, err := lines.expect(began)
		head = runOf(id, event)
		return err
	})
	return head, err
}

func runOf(id string, first line) *Run {
	return &Run{ID: id, Entry: first.Entry, Resumes: first.Resumes, PID: first.PID, Began: first.Time, Images: first.Images, RunInfo: first.RunInfo, lastEvent: first.Time}
}

func (f Folder) readRun(id string) (*Run, error) { return f.readEvents(id, true) }

func (f Folder) readEvents(id string, withSession bool) (whole *Run, err error) {
	err = f.readJournal(id, func(lines *lineReader, path string) error {
		first, err := lines.expect(began)
		if err != nil {
			return err
		}
		whole = runOf(id, first)
		if whole.Session, err = readSessionLine(lines, path, withSession); err != nil {
			return err
		}
		if err := whole.readPlan(lines, first.Steps); err != nil {
			return err
		}
		for {
			event, err := lines.next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			whole.apply(event)
		}
	})
	return whole, err
}

func readSessionLine(lines *lineReader, path string, wanted bool) (*Session, error) {
	event, err := lines.expect(sessionSaved)
	if err != nil || !wanted {
		return nil, err
	}
	node, err := jsonfile.Parse(path, slices.Concat([]byte("\n"), event.Session)) // it stands on the second line
	if err != nil {
		return nil, err
	}
	return ReadSession(node)
}

func (r *Run) readPlan(lines *lineReader, steps int) error {
	for range steps {
		event, err := lines.expect(planned)
		if err != nil {
			return err
		}
		r.Steps = append(r.Steps, StepState{
			ID: event.Step, Cube: event.Cube, Host: event.Host, Distinction: event.Distinction, Local: event.Local, OnFailure: event.OnFailure,
			Outcome: run.Outcome{Status: event.Status, Digests: event.Digests, ReadNames: event.Read, Hosts: event.Hosts},
		})
	}
	r.index()
	return nil
}
