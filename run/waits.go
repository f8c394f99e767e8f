package run

import (
	"slices"

	"nopy/dag"
	"nopy/model/plan"
)

// waits tracks what the steps of a run wait for. Its nodes are the steps, by their
// position in the plan, and then the joins, the idle steps, the ends of batches and the beginning of each turn.
type waits struct {
	steps    []*plan.Step
	frontier *dag.Frontier
	// needed holds the edges along which a failure holds a step back. The others only give an order.
	needed map[[2]int]bool
	// blockedBy holds, for a node that is held back, the step whose failure is the cause.
	blockedBy map[int]*plan.Step
	onReady   func(position int)
	passed    map[int]bool
	turns     map[*plan.Turn]*turnState
	stages    map[*plan.Stage]*stageState
}

// newWaits calls onReady for each step once it has nothing left to wait for, for some of them before it returns.
// With overlap, the local tasks of one batch keep no order.
func newWaits(resolved *plan.Plan, overlap bool, open map[*plan.Turn]bool, window func(*plan.Stage) int, onReady func(position int)) *waits {
	w := &waits{
		steps: resolved.Steps, needed: map[[2]int]bool{}, blockedBy: map[int]*plan.Step{}, onReady: onReady, passed: map[int]bool{},
		turns: map[*plan.Turn]*turnState{}, stages: map[*plan.Stage]*stageState{},
	}
	joins := make([]plan.Join, 0, len(resolved.Steps)+len(resolved.Idle)+len(resolved.Joins))
	for _, step := range slices.Concat(resolved.Steps, resolved.Idle) {
		joins = append(joins, plan.Join{ID: step.ID, Needs: step.Needs})
	}
	joins = append(joins, resolved.Joins...)
	nodes := make(map[string]int, len(joins))
	for node, join := range joins {
		nodes[join.ID] = node
	}
	order, batchEnds := plan.LaneOrder(resolved.Steps, overlap, len(joins))
	w.frontier = dag.NewFrontier(w.listTurns(len(joins)+batchEnds, open))
	for _, edge := range order {
		w.frontier.Connect(edge[0], edge[1])
	}
	for node, join := range joins {
		for _, id := range join.Needs {
			w.frontier.Connect(nodes[id], node)
			w.needed[[2]int{nodes[id], node}] = !join.OrderOnly
		}
	}
	w.connectTurns(nodes)
	for node := range joins {
		w.passIfReady(node)
	}
	for stage, state := range w.stages {
		for range window(stage) {
			if !w.admitNext(state) {
				break
			}
		}
	}
	return w
}

// connectTurns has each step wait for its turns to begin, and for the steps whose failure it handles.
func (w *waits) connectTurns(nodes map[string]int) {
	for position, step := range w.steps {
		for _, watched := range step.OnFailure {
			w.frontier.Connect(nodes[watched.ID], position)
		}
		for turn := range step.Turns() {
			w.frontier.Connect(w.turns[turn].beginning, position)
		}
	}
}

func (w *waits) passIfReady(node int) {
	if !w.frontier.Ready(node) || w.passed[node] {
		return
	}
	w.passed[node] = true
	if node < len(w.steps) {
		w.onReady(node)
	} else {
		w.release(node)
	}
}

func (w *waits) release(node int) {
	following := w.frontier.Finish(node)
	for _, next := range following {
		if w.blockedBy[next] == nil && w.blockedBy[node] != nil && w.needed[[2]int{node, next}] {
			w.blockedBy[next] = w.blockedBy[node]
		}
	}
	for _, next := range following {
		w.passIfReady(next)
	}
}

// noteEnd lets go of what waited for a step. If the step holds others back, they will be skipped.
func (w *waits) noteEnd(position int, holdsBack bool) {
	step := w.steps[position]
	if !holdsBack {
		delete(w.blockedBy, position)
	} else if w.blockedBy[position] == nil {
		w.blockedBy[position] = step
	}
	w.release(position)
	for turn := range step.Turns() {
		w.turns[turn].left--
		if w.turns[turn].left == 0 {
			w.admitNext(w.stages[turn.Stage])
		}
	}
}
