package resolve

import (
	"fmt"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
)

// root is one name that the user gave: a cube, or a target with its entries.
type root struct {
	target string
	list   []listed
}

func (r root) staged() bool {
	return slices.ContainsFunc(r.list, hasOn)
}

// segment is a part of the command line: one target with stages, or the names between such, which each host plans alone.
type segment struct {
	staged  *root
	rootsOf func(*graph) []root
}

func (r *resolver) namedRoots() []root {
	roots := make([]root, len(r.Cubes))
	for i, id := range r.Cubes {
		asked := request{Spec: vars.Spec{Cube: id}}
		if target, isTarget := r.Config.Targets[id]; isTarget {
			roots[i].target, asked.passedBy = id, fmt.Sprintf("%s: target %q", target.Place, id)
		}
		if r.Arguments != nil && i == len(r.Cubes)-1 {
			asked.Params, asked.passedBy = vars.Values{plan.ArgumentsKey: vars.Texts(r.Arguments)}, "the command line"
		}
		if roots[i].list = listOf(r.flatten(asked)); r.Removal {
			slices.Reverse(roots[i].list)
		}
	}
	if r.Removal {
		slices.Reverse(roots)
	}
	return roots
}

func segmentsOf(roots []root) (segments []segment) {
	for len(roots) > 0 {
		count := slices.IndexFunc(roots, root.staged)
		if count == 0 {
			segments, roots = append(segments, segment{staged: &roots[0]}), roots[1:]
			continue
		}
		plain := roots
		if count > 0 {
			plain = roots[:count]
		}
		segments, roots = append(segments, segment{rootsOf: func(*graph) []root { return plain }}), roots[len(plain):]
	}
	return segments
}

// planSegments plans the command line. Each part ends, however it does, before the next starts.
func (r *resolver) planSegments(segments []segment) {
	own := r.runGraphs()
	start := 0
	for number, next := range segments {
		if earlier := slices.Clone(r.made[start:]); len(earlier) > 0 {
			start = len(r.made)
			barrier := r.joinOf(append(earlier, r.gate)...)
			barrier.join.OrderOnly = true
			r.scope = scope{gate: barrier, stageGate: barrier}
		}
		outer := r.scope
		if next.staged != nil {
			r.planList(demand{target: next.staged.target, segment: number}, own, next.staged.list)
		}
		for i := 0; next.staged == nil && i < len(own); i++ {
			own[i].planRoots(number, next.rootsOf(own[i]))
		}
		r.scope, r.loose = outer, nil
	}
}

func (g *graph) planRoots(segment int, roots []root) {
	for i, named := range roots {
		if g.Purpose != Deploy { // a preview may be of the whole catalogue
			if g.budget.steps += 2 * len(named.list); i > 0 && i%manifestsAtOnce == 0 {
				g.Engine.Forget()
			}
		}
		g.planList(demand{target: named.target, segment: segment}, []*graph{g}, named.list)
	}
}
