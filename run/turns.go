package run

import (
	"cmp"

	"nopy/model/plan"
)

type stageState struct {
	// waiting holds the turns that the window has not let in yet, in order.
	waiting  []*turnState
	failedBy *plan.Step
}

type turnState struct {
	// beginning is the node that the turn's steps wait for, and left counts those that have not ended.
	beginning, left int
	// visited is true once a step of the turn has started on another host.
	started, visited, failed bool
}

// listTurns numbers the beginning of each turn from firstNode on, and returns the number of nodes.
func (w *waits) listTurns(firstNode int) int {
	for _, step := range w.steps {
		for turn := range step.Turns() {
			if w.stages[turn.Stage] == nil {
				w.stages[turn.Stage] = &stageState{}
			}
			if w.turns[turn] == nil {
				w.turns[turn] = &turnState{beginning: firstNode + len(w.turns)}
				w.stages[turn.Stage].waiting = append(w.stages[turn.Stage].waiting, w.turns[turn])
			}
			w.turns[turn].left++
		}
	}
	return firstNode + len(w.turns)
}

// admitNext reports whether the stage had another turn to let in.
func (w *waits) admitNext(stage *stageState) bool {
	if len(stage.waiting) == 0 {
		return false
	}
	next := stage.waiting[0]
	stage.waiting = stage.waiting[1:]
	w.release(next.beginning)
	return true
}

func (w *waits) noteStart(step *plan.Step) {
	visits := false
	for turn := range step.Turns() {
		state := w.turns[turn]
		state.started, state.visited = true, state.visited || visits
		visits = visits || turn.Visit
	}
}

func (w *waits) noteFailure(step *plan.Step) {
	for turn := range step.Turns() {
		w.turns[turn].failed = true
		w.stages[turn.Stage].failedBy = cmp.Or(w.stages[turn.Stage].failedBy, step)
	}
}

// failureBeforeTurnOf returns the step whose failure keeps a turn of this one from starting, or nil.
func (w *waits) failureBeforeTurnOf(step *plan.Step) *plan.Step {
	for turn := range step.Turns() {
		if failed := w.stages[turn.Stage].failedBy; failed != nil && !w.turns[turn].started {
			return failed
		}
	}
	return nil
}

// mustFinishTurn reports whether the step's turn has begun on a second host, which it must not leave half done.
func (w *waits) mustFinishTurn(step *plan.Step) bool {
	for turn := range step.Turns() {
		if state := w.turns[turn]; state.visited && !state.failed {
			return true
		}
	}
	return false
}
