// Package dag is a typed graph of what runs before what. heimdalr/dag stores it
// and rejects loops; this package adds an order that keeps the user's, and
// names the whole path of a cycle.
package dag

import (
	"errors"
	"slices"
	"strconv"

	"github.com/heimdalr/dag"
)

// Kind says why one node runs before another.
type Kind string

// The kinds of edge.
const (
	Dependency Kind = "dependency"
	Before     Kind = "before"
	After      Kind = "after"
)

// Graph is a directed graph without cycles.
type Graph[N comparable] struct {
	store   *dag.DAG
	ids     map[N]string
	next    map[N][]N
	waiting map[N]int
}

// New returns an empty graph.
func New[N comparable]() *Graph[N] {
	return &Graph[N]{store: dag.NewDAG(), ids: map[N]string{}, next: map[N][]N{}, waiting: map[N]int{}}
}

func (g *Graph[N]) id(node N) string {
	if _, known := g.ids[node]; !known {
		g.ids[node] = strconv.Itoa(len(g.ids))
		_ = g.store.AddVertexByID(g.ids[node], node) // both the id and the node are new
	}
	return g.ids[node]
}

// Connect makes first run before then. Where that would close a cycle it changes
// nothing, and returns the nodes that already lead from then to first, both included.
func (g *Graph[N]) Connect(first, then N) (cycle []N) {
	switch err := g.store.AddEdge(g.id(first), g.id(then)); {
	case err == nil:
		g.next[first] = append(g.next[first], then)
		g.waiting[then]++
		return nil
	case errors.As(err, new(dag.EdgeDuplicateError)):
		return nil
	default:
		return g.path(then, first, map[N]bool{})
	}
}

func (g *Graph[N]) path(from, to N, tried map[N]bool) []N {
	if from == to {
		return []N{to}
	}
	tried[from] = true
	for _, next := range g.next[from] {
		if tried[next] {
			continue
		}
		if rest := g.path(next, to, tried); rest != nil {
			return append([]N{from}, rest...)
		}
	}
	return nil
}

// Order returns the nodes so that every edge points forward, and otherwise as
// given. Every connected node must be among them.
func (g *Graph[N]) Order(preferred []N) []N {
	rank := make(map[N]int, len(preferred))
	var ready []int
	for i, node := range preferred {
		rank[node] = i
		if g.waiting[node] == 0 {
			ready = append(ready, i)
		}
	}
	ordered := make([]N, 0, len(preferred))
	met := map[N]int{}
	for len(ready) > 0 {
		node := preferred[ready[0]]
		ordered, ready = append(ordered, node), ready[1:]
		for _, next := range g.next[node] {
			if met[next]++; met[next] == g.waiting[next] {
				at, _ := slices.BinarySearch(ready, rank[next])
				ready = slices.Insert(ready, at, rank[next])
			}
		}
	}
	return ordered
}

// Dependents returns, in no order, every node that must run after the given one.
func (g *Graph[N]) Dependents(node N) []N {
	descendants, _ := g.store.GetDescendants(g.ids[node]) // a node without edges is not stored
	dependents := make([]N, 0, len(descendants))
	for _, descendant := range descendants {
		dependents = append(dependents, descendant.(N))
	}
	return dependents
}
