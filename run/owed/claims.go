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

func describe(asker, asked *plan.Step) hoststate.Asker {
	name := stemOf(asker)
	if asker.Host != asked.Host {
		name += " " + asker.Host.Name
	}
	parts := fingerprint.OfRequest(asker, asked)
	return hoststate.Asker{Name: hoststate.Digest(name), Script: parts.Script, Manifest: parts.Manifest, Values: parts.Values, PassedOn: parts.PassedOn}
}

// claimsOn returns the marks of earlier runs for which a step has to run.
func (e *executor) claimsOn(d *debt, listed []hoststate.Mark) (claims []hoststate.Mark) {
	for _, mark := range listed {
		if mark.Receipt != "" || mark.Run == e.run || !e.mayBeFor(mark, d) {
			continue
		}
		hasReceipt := slices.ContainsFunc(listed, func(other hoststate.Mark) bool { return other.Name() == mark.Name() && other.Receipt == d.mark.Variant })
		if !hasReceipt || e.pays(mark, d) {
			claims = append(claims, mark)
		}
	}
	return claims
}

// mayBeFor reports whether the step has the mark's id, or is one of its cube that its asker now asks for in its place.
func (e *executor) mayBeFor(mark hoststate.Mark, d *debt) bool {
	if mark.Step == d.mark.Step {
		return true
	}
	if mark.Cube != d.mark.Cube || mark.Lock != e.Lock {
		return false
	}
	for i, asker := range d.step.IfChanged {
		hasAsked := slices.ContainsFunc(mark.Askers, func(then hoststate.Asker) bool { return then.Name == d.mark.Askers[i].Name })
		stillAsks := slices.ContainsFunc(e.askedBy[asker.ID], func(other *debt) bool { return other.mark.Step == mark.Step && other.step.Host == d.step.Host })
		if hasAsked && !stillAsks {
			return true
		}
	}
	return false
}

// pays reports whether the step is the one that is owed, or its repair. Any other may serve
// another site or project, so it runs once too and only leaves a receipt.
func (e *executor) pays(mark hoststate.Mark, d *debt) bool {
	if mark.Step == d.mark.Step && mark.Variant == d.mark.Variant {
		return true
	}
	if mark.Askers == nil || mark.Lock != e.Lock {
		return false
	}
	for _, then := range mark.Askers {
		if !slices.ContainsFunc(d.mark.Askers, func(now hoststate.Asker) bool { return e.isSameAsker(then, now) }) {
			return false
		}
	}
	return true
}

// isSameAsker tells a step that has been mended from one of the same id whose values have chosen another unit.
func (e *executor) isSameAsker(then, now hoststate.Asker) bool {
	sameProject := e.Lock != "" || then.Script == now.Script
	mended := then.Manifest != now.Manifest && then.PassedOn == now.PassedOn
	return then.Name == now.Name && sameProject && (then.Values == now.Values || mended)
}

// settlement returns what to do about the claims on a step that has run. A mark goes when all that may be for it have run.
func (e *executor) settlement(d *debt, claims, listed []hoststate.Mark) (calls []hoststate.Call) {
	for _, claim := range claims {
		switch {
		case !e.pays(claim, d):
			calls = append(calls, hoststate.PutReceipt(claim, d.mark.Variant))
		case claim.Step == d.mark.Step || e.allHaveRun(claim, d):
			for _, mark := range listed {
				if mark.Name() == claim.Name() {
					calls = append(calls, hoststate.Drop(mark.Path))
				}
			}
		}
	}
	return calls
}

func (e *executor) allHaveRun(mark hoststate.Mark, d *debt) bool {
	for _, other := range e.debts {
		if other.step.Host == d.step.Host && e.mayBeFor(mark, other) && !other.settled.Load() {
			return false
		}
	}
	return true
}
