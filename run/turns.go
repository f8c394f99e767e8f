package run

import (
	"cmp"
	"slices"

	"nopy/model/plan"
)

type stageState struct {
	// waiting holds the turns that the window has not let in yet, in order.
	waiting []*turnState
	// open holds those that an earlier run has left open, and room counts the free places in the window.
	open     []*turnState
	room     int
	failedBy *plan.Step
}

type turnState struct {
	// beginning is the node that the turn's steps wait for, and left counts those that have not ended.
	beginning, left int
	// visited is true once a step of the turn has started on another host.
	started, visited, failed bool
	// wasOpen marks one that an earlier run has left open, and admitted one that the window has let in.
	wasOpen, admitted bool
}

// listTurns numbers the beginning of each turn from firstNode on, and returns the number of nodes.
func (w *waits) listTurns(firstNode int, open map[*plan.Turn]bool) int {
	for _, step := range w.steps {
		for turn := range step.Turns() {
			if w.stages[turn.Stage] == nil {
				w.stages[turn.Stage] = &stageState{}
			}
			if w.turns[turn] == nil {
				w.turns[turn] = &turnState{beginning: firstNode + len(w.turns), wasOpen: open[turn]}
				w.stages[turn.Stage].enqueue(w.turns[turn])
			}
			w.turns[turn].left++
		}
	}
	return firstNode + len(w.turns)
}

// enqueue puts a turn that is open behind the others that are, and any other last.
func (s *stageState) enqueue(turn *turnState) {
	if !turn.wasOpen {
		s.waiting = append(s.waiting, turn)
		return
	}
	s.waiting = slices.Insert(s.waiting, len(s.open), turn)
	s.open = append(s.open, turn)
}

// mayAdmit reports whether the next turn may begin. One that is not open waits for all that are.
func (s *stageState) mayAdmit() bool {
	if s.room <= 0 || len(s.waiting) == 0 {
		return false
	}
	return s.waiting[0].wasOpen || !slices.ContainsFunc(s.open, func(turn *turnState) bool { return turn.left > 0 })
}

// admitNext frees one place in the stage's window. It reports whether turns are still waiting.
func (w *waits) admitNext(stage *stageState) bool {
	stage.room++
	for stage.mayAdmit() {
		next := stage.waiting[0]
		stage.waiting = stage.waiting[1:]
		stage.room--
		next.admitted = true
		w.release(next.beginning)
	}
	return len(stage.waiting) > 0
}

// startOneEarly breaks a deadlock: an open turn goes first, but may need a step of a turn that the plan has before it.
// The plan's next step then runs ahead of its turn. It reports whether any step was left.
func (w *waits) startOneEarly() bool {
	for position := range w.steps {
		if !w.passed[position] {
			w.passed[position] = true
			w.onReady(position)
			return true
		}
	}
	return false
}

func (w *waits) isAheadOfTurn(step *plan.Step) bool {
	for turn := range step.Turns() {
		if !w.turns[turn].admitted {
			return true
		}
	}
	return false
}

func (w *waits) noteStart(step *plan.Step) {
	if w.isAheadOfTurn(step) {
		return
	}
	visits := false
	for turn := range step.Turns() {
		state := w.turns[turn]
		state.started = true
		state.visited = state.visited || visits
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
