package order

import (
	"slices"

	"nopy/resolve/expand"
)

// gates are the joins at one point of the plan. A step there waits for next. stage is the same without the hooks of the current turns.
type gates struct{ next, stage *vertex }

// sharedDependencies are those of a step that end before its turn begins.
type sharedDependencies struct{ requester, end *vertex }

// gateStages has each stage wait for the one before it, and each part of the command line for the end of the last.
func gateStages(g *graph) error {
	var at gates
	earlier, firstJoin := expand.Span{}, len(g.joins)
	for _, lists := range g.tree.Segments {
		if ended := g.joins[firstJoin:]; len(ended) > 0 || earlier.From < earlier.To {
			firstJoin = len(g.joins)
			barrier := g.join(g.made(earlier), ended, []*vertex{at.next})
			barrier.join.OrderOnly = true
			at, earlier.From = gates{barrier, barrier}, earlier.To
		}
		var named []*expand.Entry
		for _, list := range lists {
			g.gateList(list, g.behindForRoll(at, named, list.Entries))
			named = append(named, list.Entries...)
			for _, entry := range list.Entries {
				earlier.To = entry.Made.To
			}
		}
	}
	return nil
}

// gateList returns the gates behind a list. Its shared dependencies wait for no hook of a turn.
func (g *graph) gateList(list *expand.List, at gates) gates {
	shared := list.Shared()
	firstJoin := len(g.joins)
	behind := g.gateEntries(shared, gates{at.stage, at.stage})
	if ended := g.join(g.stepsOfEntries(shared), g.joins[firstJoin:]); ended != nil {
		ended.position = shared[len(shared)-1].Placed.To // the earlier steps of a turn wait for it, and so go here
		g.shared = append(g.shared, sharedDependencies{g.of(list.Requester), ended})
		at = gates{next: g.join([]*vertex{at.next, ended}), stage: behind.stage}
	}
	return g.gateEntries(list.Entries[len(shared):], at)
}

func (g *graph) gateEntries(entries []*expand.Entry, at gates) gates {
	for i, entry := range entries {
		if !entry.List.Staged {
			at = g.behindForRoll(at, entries[:i], entries[i:i+1])
		}
		firstJoin := len(g.joins)
		for _, binding := range entry.Bindings {
			for _, moved := range binding.Moved {
				g.of(moved).waitAt(at)
			}
			if binding.IsNew() {
				g.gateStep(binding.Node, at)
			}
		}
		if !entry.List.Staged {
			continue
		}
		isOutsideHooks := at.next == at.stage && !entry.List.IsHook()
		at.next = g.join([]*vertex{at.next}, g.stepsOfEntries(entries[i:i+1]), g.joins[firstJoin:])
		if isOutsideHooks {
			at.stage = at.next
		}
	}
	return at
}

// behindForRoll adds the earlier entries to the gates of some that lead to a built-in task.
// Its stages are on other hosts, so nothing else would keep it from shipping before the build.
func (g *graph) behindForRoll(at gates, earlier, entries []*expand.Entry) gates {
	if len(earlier) == 0 || !slices.ContainsFunc(entries, func(entry *expand.Entry) bool { return entry.LeadsToBuiltinTask }) {
		return at
	}
	ended := g.join([]*vertex{at.next}, g.stepsOfEntries(earlier))
	if at.stage == at.next {
		at.stage = ended
	}
	at.next = ended
	return at
}

// stepsOfEntries returns the steps that serve some entries, and all that were made for them.
func (g *graph) stepsOfEntries(entries []*expand.Entry) (steps []*vertex) {
	for _, entry := range entries {
		for _, binding := range entry.Bindings {
			if !binding.IsNew() {
				steps = append(steps, g.of(binding.Node))
			}
		}
		steps = append(steps, g.made(entry.Made)...)
	}
	return steps
}

// gateStep goes through a step's lists. A hook's stage waits for all that the cube has asked for before it.
func (g *graph) gateStep(node *expand.Node, at gates) {
	firstJoin := len(g.joins)
	gateHooks := func(lists []*expand.List) {
		for _, list := range lists {
			if !list.Staged || !list.IsHook() {
				at = g.gateList(list, at)
				continue
			}
			at.next = g.join([]*vertex{at.next}, g.allOf(list.Follows), g.awaited(node), g.joins[firstJoin:])
			at = g.gateList(list, at)
			firstJoin = len(g.joins)
		}
	}
	gateHooks(node.Ahead)
	g.of(node).waitAt(at)
	gateHooks(node.Behind)
	for i, list := range node.Handlers {
		if i == 0 || list.Hook != node.Handlers[i-1].Hook {
			at = gates{} // a failure must not hold them back
		}
		at = g.gateList(list, at)
	}
}

func (v *vertex) waitAt(at gates) {
	v.waitFor(at.next)
	v.stage = at.stage
}
