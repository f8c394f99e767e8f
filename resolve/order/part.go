package order

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"nopy/internal/suggest"
	"nopy/model/plan"
	"nopy/resolve/expand"
)

// applyPart marks the steps that --only and --skip leave out, as applyLimit does. A resume stays within the part of its run.
func applyPart(g *graph) error {
	part := g.Part.Or(g.HadPart)
	if part.IsWhole() {
		return nil
	}
	checked := part
	if g.Resumes { // a finished step whose secrets are not at hand may hide what the recorded patterns match
		checked = g.Part
	}
	if err := errors.Join(g.checkPatterns("--only", checked.Only), g.checkPatterns("--skip", checked.Skip)); err != nil {
		return err
	}
	units := g.units()
	wasKept := g.keptBy(g.HadPart, units, func(v *vertex) bool { return !v.step.WasLeftOut })
	kept := g.keptBy(part, units, func(v *vertex) bool { return !v.step.LeftOut })
	for _, v := range g.steps {
		v.step.WasLeftOut = !wasKept[v]
		v.step.LeftOut = !kept[v] || g.Resumes && !g.HadPart.IsWhole() && !wasKept[v]
	}
	if !slices.ContainsFunc(g.steps, func(v *vertex) bool { return !v.step.LeftOut && !v.node.Cube.OnlyGathers() }) {
		return fmt.Errorf("%s leaves no step to run\n`nopy graph` without it shows the steps; a turn is kept or left out whole", strings.Join(part.Flags(), " "))
	}
	return nil
}

func (g *graph) checkPatterns(flag string, patterns []string) error {
	var problems []error
	for _, pattern := range patterns {
		if len(g.matching([]string{pattern})) > 0 {
			continue
		}
		var ids []string
		for _, node := range g.tree.Nodes {
			ids = append(ids, node.Cube.ID)
		}
		hint := suggest.Hint(pattern, ids, "`nopy graph` without it shows the ids")
		if slices.ContainsFunc(ids, func(id string) bool { return match.Match(id, pattern) }) {
			hint = "a step of an onFailure hook goes with its cube, so name that"
		}
		problems = append(problems, fmt.Errorf("%s: %q matches no step of this run\n%s", flag, pattern, hint))
	}
	return errors.Join(problems...)
}

// matching returns the steps of the cubes that match. A task with no script stands for all that it asks for.
func (g *graph) matching(patterns []string) map[*vertex]bool {
	matches := filter(g.steps, func(v *vertex) bool {
		return v.node.Watched == nil && slices.ContainsFunc(patterns, func(pattern string) bool { return match.Match(v.node.Cube.ID, pattern) })
	})
	_, found := g.withGathered(matches, func(binding *expand.Binding) bool { return binding.Node.Watched == nil })
	return found
}

// keptBy returns the steps that a part keeps, of those that the other flags do.
func (g *graph) keptBy(part plan.Part, units [][]*vertex, isCandidate func(*vertex) bool) map[*vertex]bool {
	kept, skipped := map[*vertex]bool{}, g.matching(part.Skip)
	keepUnits := func(isWanted func(unit []*vertex) bool) {
		for _, unit := range units {
			if !isWanted(unit) || anyOf(unit, skipped) {
				continue
			}
			for _, v := range filter(unit, isCandidate) {
				kept[v] = true
			}
		}
	}
	chosen := g.matching(part.Only)
	keepUnits(func(unit []*vertex) bool { return len(part.Only) == 0 || anyOf(unit, chosen) })
	preparing := g.preparing(kept)
	keepUnits(func(unit []*vertex) bool { return anyOf(unit, preparing) })
	awaited := g.awaitedBy(kept)
	keepUnits(func(unit []*vertex) bool { return anyOf(unit, awaited) && len(filter(unit, isLocal)) == len(unit) })
	for _, v := range g.steps {
		if watched := v.node.Watched; watched != nil {
			kept[v] = kept[g.of(watched.Nodes[0])] && isCandidate(v)
		}
	}
	return kept
}

// preparing returns what built-in tasks ask for before their turns among some steps. A roll must not activate what it has not shipped and migrated.
func (g *graph) preparing(steps map[*vertex]bool) map[*vertex]bool {
	earlier := map[*vertex]bool{}
	for v := range steps {
		requester := v.node.Requester()
		if !v.node.Cube.IsBuiltinTask() || requester == nil || requester.Cube != v.node.Cube {
			continue
		}
		for _, binding := range requester.Bindings {
			if binding.Entry == v.node.Origin.Entry {
				break
			}
			earlier[g.of(binding.Node)] = true
		}
	}
	return earlier
}

func anyOf(vertices []*vertex, set map[*vertex]bool) bool {
	return slices.ContainsFunc(vertices, func(v *vertex) bool { return set[v] })
}

// awaitedBy returns some steps with all that they wait for. One on a host also waits for all that the host has asked for before it.
func (g *graph) awaitedBy(steps map[*vertex]bool) map[*vertex]bool {
	var ahead []*vertex
	hasLaterStep := map[*expand.Host]bool{}
	for _, v := range slices.Backward(g.requestedOrder) {
		if steps[v] && !isLocal(v) {
			hasLaterStep[v.node.Host] = true
		}
		if steps[v] || hasLaterStep[v.node.Host] {
			ahead = append(ahead, v)
		}
	}
	_, awaited := reachable(ahead, func(v *vertex) []*vertex { return v.needs })
	return awaited
}

// units groups the steps that are kept or left out together: in a turn, a step and all that its hooks ask for. Its dependencies
// count too if it has no script of its own, or if the turn visits another host, as they then run while this one is drained.
func (g *graph) units() (units [][]*vertex) {
	visits := map[*plan.Turn]bool{}
	for _, v := range g.steps {
		if visit := v.step.Visit(); visit != nil && visit.Parent != nil {
			visits[outermostTurn(v)] = true
		}
	}
	isHook := func(binding *expand.Binding) bool { return binding.Entry.List.IsHook() }
	bound := map[*vertex][]*vertex{}
	for _, requester := range g.steps {
		turn := outermostTurn(requester)
		gathersForHooks := requester.node.Cube.OnlyGathers() && (isHook(requester.node.Origin) || slices.ContainsFunc(requester.node.Bindings, isHook))
		for _, binding := range requester.node.Bindings {
			requested := g.of(binding.Node)
			if turn != nil && turn == outermostTurn(requested) && requested.node.Watched == nil && (isHook(binding) || gathersForHooks || visits[turn]) {
				bound[requester] = append(bound[requester], requested)
				bound[requested] = append(bound[requested], requester)
			}
		}
	}
	isInUnit := map[*vertex]bool{}
	for _, first := range g.steps {
		if first.node.Watched == nil && !isInUnit[first] {
			unit, members := reachable([]*vertex{first}, func(v *vertex) []*vertex { return bound[v] })
			maps.Copy(isInUnit, members)
			units = append(units, unit)
		}
	}
	return units
}

func outermostTurn(v *vertex) (outermost *plan.Turn) {
	for turn := range v.step.Turns() {
		outermost = turn
	}
	return outermost
}
