package plan

import (
	"iter"
	"slices"
)

// The kinds of edge that no request stands for: a stage or a part of a turn ends before the next, and a step reads another's output.
const (
	Order Kind = "order"
	Reads Kind = "output"
)

// Edge says that one step runs before another, and why. An end is nil where Join stands in its place.
type Edge struct {
	First, Then *Step
	Join        string
	Link
}

// mostDirectEdges is how many edges may stand for one join in a drawing, before the join is drawn itself.
const mostDirectEdges = 2500

// Edges returns each pair of steps that the plan puts in order, once for each kind.
func (p *Plan) Edges() []Edge {
	var edges []Edge
	planned, linked := map[*Step]bool{}, map[[2]*Step]bool{}
	// readers counts the steps that await each join of outputs, and crowded holds the sources of the joins that are drawn.
	readers, crowded := map[string]int{}, map[string][]*Step{}
	for _, step := range p.Steps {
		planned[step] = true
		for _, await := range step.Awaits {
			readers[await.Join]++
		}
	}
	type pair struct {
		ends [2]*Step
		kind Kind
	}
	seen := map[pair]bool{}
	add := func(first, then *Step, link Link) {
		ends := [2]*Step{first, then}
		if planned[first] && planned[then] && !seen[pair{ends, link.Kind}] && (link.Kind != Order || !linked[ends]) {
			seen[pair{ends, link.Kind}] = true
			linked[ends] = true
			edges = append(edges, Edge{First: first, Then: then, Link: link})
		}
	}
	for _, step := range p.Steps {
		for _, link := range step.Links {
			if link.Kind == After || link.Kind == OnFailure {
				add(step, link.Step, link)
			} else {
				add(link.Step, step, link)
			}
		}
		for _, await := range step.Awaits {
			if await.Join != "" && len(await.Steps)*readers[await.Join] > mostDirectEdges {
				edges = append(edges, Edge{Then: step, Join: await.Join, Link: Link{Kind: Reads}})
				crowded[await.Join] = await.Steps
				continue
			}
			for _, source := range await.Steps {
				add(source, step, Link{Kind: Reads})
			}
		}
	}
	for _, join := range p.Joins {
		for _, source := range crowded[join.ID] {
			if planned[source] {
				edges = append(edges, Edge{First: source, Join: join.ID, Link: Link{Kind: Reads}})
			}
		}
	}
	for join, ends := range p.joinEnds() {
		last, first := ends[0], ends[1]
		if len(last)*len(first) <= mostDirectEdges {
			for _, before := range last {
				for _, after := range first {
					add(before, after, Link{Kind: Order})
				}
			}
			continue
		}
		for _, before := range last {
			edges = append(edges, Edge{First: before, Join: join, Link: Link{Kind: Order}})
		}
		for _, after := range first {
			edges = append(edges, Edge{Then: after, Join: join, Link: Link{Kind: Order}})
		}
	}
	return edges
}

// joinEnds yields each join with the last steps before it and the first ones after it. The others follow from those.
func (p *Plan) joinEnds() iter.Seq2[string, [2][]*Step] {
	return func(yield func(string, [2][]*Step) bool) {
		if p.Joins == nil {
			return
		}
		steps := map[string]*Step{}
		needs := p.Needs()
		waiting := map[string][]*Step{}
		for _, step := range p.Steps {
			steps[step.ID] = step
			for _, id := range step.Needs {
				waiting[id] = append(waiting[id], step)
			}
		}
		for _, join := range p.Joins {
			first := slices.DeleteFunc(waiting[join.ID], func(step *Step) bool {
				return slices.ContainsFunc(step.Needs, func(id string) bool { return steps[id] != nil && slices.Contains(steps[id].Needs, join.ID) })
			})
			if len(first) > 0 && !join.OfOutputs && !yield(join.ID, [2][]*Step{lastSteps(join.Needs, steps, needs), first}) {
				return
			}
		}
	}
}

// lastSteps returns the steps among some ids that none of the others waits for, looking through joins and idle steps.
func lastSteps(ids []string, steps map[string]*Step, needs map[string][]string) (last []*Step) {
	implied := map[string]bool{}
	for _, id := range ids {
		for _, needed := range needs[id] {
			implied[needed] = true
		}
	}
	for _, id := range ids {
		switch step := steps[id]; {
		case implied[id]:
		case step == nil:
			last = append(last, lastSteps(needs[id], steps, needs)...)
		case step.OnFailure == nil:
			last = append(last, step)
		}
	}
	return last
}
