package hostrecord

import (
	"slices"
	"time"

	"nopy/connection"
	"nopy/model/plan"
	"nopy/run"
	"nopy/run/hoststate"
)

// bySeverity lists the ways in which a step can end, the worst last.
var bySeverity = []run.Status{run.Unchanged, run.Changed, run.Interrupted, run.Failed}

func worse(a, b run.Status) run.Status {
	return bySeverity[max(0, slices.Index(bySeverity, a), slices.Index(bySeverity, b))]
}

func (h *hostRecord) nameOn(c *connection.Connection) string { return h.host.NameOf(c.Name()) }

func (h *hostRecord) keyOn(c *connection.Connection) string { return h.key + h.nameOn(c) }

func (h *hostRecord) emptyRun(c *connection.Connection) hoststate.Run {
	recorded := h.settings.Run
	recorded.Host = hoststate.Digest(h.nameOn(c))
	recorded.Time = h.began
	recorded.Cubes = map[string]run.Status{}
	return recorded
}

// unfinishedRun is what stays true if nothing more is ever written.
func (h *hostRecord) unfinishedRun(c *connection.Connection) hoststate.Run {
	recorded := h.emptyRun(c)
	recorded.Result = run.CutShort
	for _, step := range h.steps {
		if h.deploys(step) {
			recorded.Cubes[step.Cube.ID] = run.CutShort
		}
	}
	return recorded
}

func (h *hostRecord) finishedRun(c *connection.Connection, interrupted bool) hoststate.Run {
	recorded := h.emptyRun(c)
	recorded.Ended = time.Now().UTC()
	recorded.Result = run.Unchanged
	for _, step := range h.steps {
		status, ran := h.statusOn(c, step)
		switch {
		case ran:
			recorded.Result = worse(recorded.Result, status)
		case step.OnFailure != nil:
		case interrupted:
			recorded.Result = worse(recorded.Result, run.Interrupted)
		default:
			recorded.Result = run.Failed
		}
		if ran && h.deploys(step) && !h.outcomes[step].Untouched && h.outcomes[step].Reason != run.NotNeeded {
			recorded.Cubes[step.Cube.ID] = worse(recorded.Cubes[step.Cube.ID], status)
		}
	}
	return recorded
}

// statusOn returns how a step has ended on one machine. Where an inventory knows that by another name, the step's status stands for it.
func (h *hostRecord) statusOn(c *connection.Connection, step *plan.Step) (status run.Status, ran bool) {
	outcome, ran := h.outcomes[step]
	for _, member := range outcome.Hosts {
		if member.Name == c.Name() && slices.Contains(bySeverity, member.Status) {
			return member.Status, true
		}
	}
	return outcome.Status, ran
}

func (h *hostRecord) hasFailed() bool {
	return slices.ContainsFunc(h.steps, func(step *plan.Step) bool { return h.outcomes[step].Status == run.Failed })
}

// deploys reports whether the step brings its cube to the host. One of an onFailure hook leaves no version behind.
func (h *hostRecord) deploys(step *plan.Step) bool {
	return h.recorder.hostOf(step) == h && step.OnFailure == nil
}
