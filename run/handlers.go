package run

import (
	"context"
	"slices"

	"nopy/model/plan"
)

// isNeeded reports whether a step of an onFailure hook has to run. All the steps of a cube's hooks get one answer.
func (s *schedule) isNeeded(ctx context.Context, handler *plan.Step) bool {
	if len(handler.OnFailure) == 0 {
		return false
	}
	own := handler.OnFailure[0]
	if _, decided := s.handled[own]; !decided {
		hasFailed := slices.ContainsFunc(handler.OnFailure, func(watched *plan.Step) bool { return s.failed[watched] })
		s.handled[own] = hasFailed || ctx.Err() != nil && s.isHalfDone(handler.OnFailure)
	}
	return s.handled[own]
}

// isHalfDone reports whether a cube's own step, which comes first, has started, and it or one of its after steps is not done.
func (s *schedule) isHalfDone(watched []*plan.Step) bool {
	own := watched[0]
	_, runsNow := s.statuses[own]
	hasStarted := s.started[own] || !runsNow && !own.LeftOut
	return hasStarted && slices.ContainsFunc(watched, func(step *plan.Step) bool {
		status, runsNow := s.statuses[step]
		return runsNow && !status.Done()
	})
}

// awaitsStop reports whether the step is a handler that has to wait for the steps that a signal is stopping.
func (s *schedule) awaitsStop(ctx context.Context, step *plan.Step) bool {
	return step.OnFailure != nil && ctx.Err() != nil && s.running > s.runningHandlers
}

// explainDelay tells the user, once, why a run does not end at a signal.
func (s *schedule) explainDelay(ctx context.Context) {
	if ctx.Err() != nil && s.runningHandlers > 0 && !s.hasExplained && s.Notify != nil {
		s.hasExplained = true
		s.Notify("The run was stopped, and its onFailure steps are running. A second signal ends nopy at once.")
	}
}
