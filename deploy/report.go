package deploy

import (
	"fmt"
	"time"

	"nopy/model/plan"
	"nopy/run"
)

// Report is a run that has ended.
type Report struct {
	Plan           *plan.Plan
	Results        []run.Result
	Duration       time.Duration
	Check, Removal bool
	// Transient marks a run of local tasks alone.
	Transient bool
	// Drift is nil unless it has been judged.
	Drift   *bool
	Profile string
	// Entry and Run are the ids under which it was recorded, if it was.
	Entry, Run string
	// Images holds the last container image of each host that builds one.
	Images map[string]string
	// Outdated lists the finished steps that have read a file which has changed since.
	Outdated []*plan.Step
	// HasStepsLeft tells that the run is not over, as after a resume that has left hosts out.
	HasStepsLeft bool
	// OpenTurns are the turns that have begun, in this run or an earlier one, and not ended.
	OpenTurns []*plan.Turn
	// Err is why the run did not succeed.
	Err error
}

// Count returns the number of steps that ended in that way.
func (r Report) Count(status run.Status) (count int) {
	for _, result := range r.Results {
		if result.Status == status {
			count++
		}
	}
	return count
}

func firstFailure(results []run.Result) (err error) {
	for _, result := range results {
		if !result.Status.Done() && (err == nil || result.Status == run.Failed) {
			err = fmt.Errorf("%s on %s %s: %s", result.Step.Cube.ID, result.Step.Host.Spec, result.Status, result.Reason)
		}
		if result.Status == run.Failed {
			break
		}
	}
	return err
}
