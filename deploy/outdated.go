package deploy

import (
	"slices"
	"sync"
	"time"

	"nopy/internal/stamp"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/fingerprint"
	"nopy/store"
)

// taskTimes knows when the run's local tasks were at work. What changed on this machine then is the run's own doing.
type taskTimes struct {
	mutex sync.Mutex
	spans []*span
	// running holds the span of each task that has not ended.
	running map[*plan.Step]*span
}

// span has no end while its task runs.
type span struct{ began, ended time.Time }

// note is a run.Listener.
func (o *taskTimes) note(event run.Event) {
	if event.Kind == run.Printed || touchesHost(event.Step) || event.Step.Cube.OnlyGathers() {
		return
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	switch current := o.running[event.Step]; {
	case event.Kind == run.Started:
		o.running[event.Step] = &span{began: event.Time}
		o.spans = append(o.spans, o.running[event.Step])
	case current != nil:
		current.ended = event.Time
	}
}

// made reports whether a file's last change came while one of the tasks ran.
func (o *taskTimes) made(change stamp.Stamp) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.ContainsFunc(o.spans, func(s *span) bool {
		return !change.Settled(s.began) && (s.ended.IsZero() || change.Changed <= s.ended.UnixNano())
	})
}

// outdatedAtEnd returns the finished steps that have read a file which someone else has changed since.
func (d *Deployment) outdatedAtEnd(ended *store.Run) (outdated []*plan.Step) {
	// Many hosts get the same files.
	verdicts := map[string]bool{}
	for _, step := range d.Whole.Steps {
		state := ended.Step(step.ID)
		digest := state.Digests[fingerprint.Read]
		if digest == "" || !state.Status.Done() || state.Outdated || step.OnFailure != nil {
			continue
		}
		if _, judged := verdicts[digest]; !judged {
			names := state.ReadNames
			if unmasked, isOfThisRun := d.readNames.Load(digest); isOfThisRun {
				names = unmasked.([]string)
			}
			verdicts[digest] = d.fingerprints.ReadDiffers(step, state.Digests, names) && !d.tasks.made(d.fingerprints.LastChange(names))
		}
		if verdicts[digest] {
			outdated = append(outdated, step)
		}
	}
	return outdated
}
