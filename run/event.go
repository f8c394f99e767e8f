package run

import (
	"time"

	"nopy/model/plan"
)

// EventKind says what happened to a step.
type EventKind string

// A step that runs has one Started event, any number of Printed ones, and one Ended. A skipped one has only the last.
const (
	Started EventKind = "started"
	Printed EventKind = "printed"
	Ended   EventKind = "ended"
)

// Event is one thing that happened in a run. The journal, the progress lines and the results are all made from these.
type Event struct {
	Kind EventKind
	// Result has only its Step until the step has ended.
	Result
	Time time.Time
	// Text is what was printed. It is valid only during the call.
	Text    []byte
	Channel Channel
	// Alone is set in a Started event if no other step runs until this one has ended.
	Alone bool
}

// Listener follows a run. The events of one step come in order, those of different steps at the same time.
type Listener func(Event)

// Results returns a listener that notes how each step ends, and the results in the order of the steps.
func Results(steps []*plan.Step) (Listener, []Result) {
	results, positions := make([]Result, len(steps)), make(map[*plan.Step]int, len(steps))
	for i, step := range steps {
		positions[step] = i
		results[i] = Result{Step: step, Outcome: Outcome{Status: Pending}}
	}
	return func(event Event) {
		if event.Kind == Ended {
			results[positions[event.Step]] = event.Result
		}
	}, results
}
