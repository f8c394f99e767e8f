package owed

import (
	"slices"

	"nopy/model/plan"
	"nopy/run/fingerprint"
	"nopy/run/hoststate"
)

// stemOf names a step however its host is spelled, and whichever use of it this is.
func stemOf(step *plan.Step) string {
	stem, _ := plan.SplitName(step.Cube.ID, plan.NameOf(step.Host, step.ID))
	return stem
}

func describe(requester, requested *plan.Step) hoststate.Requester {
	name := stemOf(requester)
	if requester.Host != requested.Host {
		name += " " + requester.Host.Name
	}
	parts := fingerprint.OfRequest(requester, requested)
	return hoststate.Requester{Name: hoststate.Digest(name), Script: parts.Script, Manifest: parts.Manifest, Values: parts.Values, PassedOn: parts.PassedOn}
}

// marksFor returns the marks of earlier runs for which a step has to run.
func (e *executor) marksFor(c *conditional, listed []hoststate.Mark) (earlier []hoststate.Mark) {
	for _, mark := range listed {
		if mark.Receipt != "" || mark.Run == e.run || !e.mayBeFor(mark, c) {
			continue
		}
		hasReceipt := slices.ContainsFunc(listed, func(other hoststate.Mark) bool { return other.Name() == mark.Name() && other.Receipt == c.mark.Variant })
		if !hasReceipt || e.clears(mark, c) {
			earlier = append(earlier, mark)
		}
	}
	return earlier
}

// mayBeFor reports whether the step has the mark's id, or has replaced that step: the same requester now requests this step of the cube instead.
func (e *executor) mayBeFor(mark hoststate.Mark, c *conditional) bool {
	if mark.Step == c.mark.Step {
		return true
	}
	if mark.Cube != c.mark.Cube || mark.Lock != e.Lock {
		return false
	}
	for i, requester := range c.step.IfChanged {
		hasRequested := slices.ContainsFunc(mark.Requesters, func(then hoststate.Requester) bool { return then.Name == c.mark.Requesters[i].Name })
		stillRequests := slices.ContainsFunc(e.requestedBy[requester.ID], func(other *conditional) bool { return other.mark.Step == mark.Step && other.step.Host == c.step.Host })
		if hasRequested && !stillRequests {
			return true
		}
	}
	return false
}

// clears reports whether the step is the owed one, or a corrected version of it. Any other match may belong to
// another site or project, so it runs once and leaves a receipt, and the mark stays.
func (e *executor) clears(mark hoststate.Mark, c *conditional) bool {
	if mark.Step == c.mark.Step && mark.Variant == c.mark.Variant {
		return true
	}
	if mark.Requesters == nil || mark.Lock != e.Lock {
		return false
	}
	for _, then := range mark.Requesters {
		if !slices.ContainsFunc(c.mark.Requesters, func(now hoststate.Requester) bool { return e.isSameRequester(then, now) }) {
			return false
		}
	}
	return true
}

// isSameRequester accepts a requester whose manifest was edited, but not one whose own values now choose something else, such as another unit.
func (e *executor) isSameRequester(then, now hoststate.Requester) bool {
	sameProject := e.Lock != "" || then.Script == now.Script
	wasEdited := then.Manifest != now.Manifest && then.PassedOn == now.PassedOn
	return then.Name == now.Name && sameProject && (then.Values == now.Values || wasEdited)
}

// markUpdates returns what to do with the earlier marks of a step that has run. A mark goes once every step that matches it has run.
func (e *executor) markUpdates(c *conditional, earlier, listed []hoststate.Mark) (calls []hoststate.Call) {
	for _, owed := range earlier {
		switch {
		case !e.clears(owed, c):
			calls = append(calls, hoststate.PutReceipt(owed, c.mark.Variant))
		case owed.Step == c.mark.Step || e.allHaveRun(owed, c):
			for _, mark := range listed {
				if mark.Name() == owed.Name() {
					calls = append(calls, hoststate.Drop(mark.Path))
				}
			}
		}
	}
	return calls
}

func (e *executor) allHaveRun(mark hoststate.Mark, c *conditional) bool {
	for _, other := range e.conditionals {
		if other.step.Host == c.step.Host && e.mayBeFor(mark, other) && !other.done.Load() {
			return false
		}
	}
	return true
}
