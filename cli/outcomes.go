package cli

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"nopy/model/plan"
	"nopy/resolve"
	"nopy/run"
	"nopy/store"
)

// recordedPositions finds, among the replayed entry's outcomes, each step that has exactly the recorded values.
func (d *deployment) recordedPositions() map[*plan.Step]int {
	byHost := map[string][]int{}
	for position, outcome := range d.entry.Outcomes {
		byHost[outcome.Host] = append(byHost[outcome.Host], position)
	}
	positions := map[*plan.Step]int{}
	for _, hostPlan := range d.whole.Hosts {
		own := byHost[hostPlan.Host.Spec]
		if own == nil {
			continue
		}
		records, _ := d.request.Replay.RecordsOf(hostPlan.Host)
		for _, step := range hostPlan.Steps {
			if i := step.Recorded; i >= 0 && len(own) == len(records) && d.entry.Outcomes[own[i]].Cube == step.Cube.ID && resolve.Repeats(step, records[i]) {
				positions[step] = own[i]
			}
		}
	}
	return positions
}

// recorder writes each step's outcome to the history before the next step starts.
type recorder struct {
	run.Observer
	ledger    *store.Ledger
	positions map[*plan.Step]int
	warn      func(error)
}

// record puts the run in the history before it starts. A faithful replay takes
// over the outcomes of the entry it repeats; a resume that differs is a new run.
func (d *deployment) record() (*recorder, error) {
	var once sync.Once
	r := &recorder{positions: d.recordedPositions(), warn: func(err error) {
		once.Do(func() {
			d.console.Warn(fmt.Sprintf("%v\nthe deploy goes on, but --resume may repeat finished steps", err))
		})
	}}
	steps := d.whole.Steps()
	faithful := len(r.positions) == len(steps)
	if d.flags.Check || d.flags.NoSaveHistory || !faithful && (!d.project.Config.AutoSave || d.entry.ID != "" && !d.flags.Resume) {
		return r, nil
	}
	outcomes := slices.Clone(d.entry.Outcomes)
	if !faithful {
		outcomes = make([]store.Outcome, len(steps))
	}
	for i, step := range steps {
		outcome := outcomeOf(step, store.Pending, "")
		if d.finished[step] {
			outcome.Status = d.entry.Outcomes[r.positions[step]].Status
		}
		if !faithful {
			r.positions[step] = i
		}
		outcomes[r.positions[step]] = outcome
	}
	for i, hostPlan := range d.whole.Hosts {
		if len(hostPlan.Steps) > 0 {
			outcomes[r.positions[hostPlan.Steps[0]]].Image = d.plan.Hosts[i].Image
		}
	}
	var err error
	if d.recordedAs = d.entry.ID; !faithful {
		d.recordedAs, err = d.history().Add(d.project.Record(d.whole, d.settings.Auth, time.Now()), outcomes, d.project.Config.MaxSessions)
	}
	if r.ledger = d.history().Ledger(d.recordedAs, outcomes); faithful {
		for _, position := range r.positions {
			r.ledger.Set(position, outcomes[position])
		}
		err = r.ledger.Save()
	}
	return r, err
}

func outcomeOf(step *plan.Step, status run.Status, image string) store.Outcome {
	return store.Outcome{Host: step.Host.Spec, Cube: step.Cube.ID, Status: string(status), Image: image}
}

// Ended records an outcome. Skipped steps come in floods, so they wait for the next write.
func (r *recorder) Ended(result run.Result) {
	if r.ledger != nil {
		r.ledger.Set(r.positions[result.Step], outcomeOf(result.Step, result.Status, result.Image))
	}
	if result.Status != run.Skipped {
		r.save()
	}
	r.Observer.Ended(result)
}

func (r *recorder) save() {
	if r.ledger == nil {
		return
	}
	if err := r.ledger.Save(); err != nil {
		r.warn(err)
	}
}
