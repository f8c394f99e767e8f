// Package dag is a typed graph of what runs before what. heimdalr/dag stores it
// and rejects loops, for one host's steps while they are planned; this package names
// the whole path of a cycle. Frontier serves a whole plan, at a cost linear in its
// edges: it tells what is ready to run, and gives an order that keeps the user's.
package dag

import (
	"errors"
	"strconv"

	"github.com/heimdalr/dag"
)

// Graph is a directed graph without cycles.
type Graph[N comparable] struct {
	store *dag.DAG
	ids   map[N]string
	next  map[N][]N
	// waits holds the nodes that an edge leads to.
	waits map[N]bool
	// unstored holds the edges that could close no cycle. The store works out a closure for
	// each edge, which is quadratic in a chain, so it gets them only once it is asked something.
	unstored [][2]N
}

// New returns an empty graph.
func New[N comparable]() *Graph[N] {
	return &Graph[N]{store: dag.NewDAG(), ids: map[N]string{}, next: map[N][]N{}, waits: map[N]bool{}}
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
	if first != then && (!g.waits[first] || g.next[then] == nil) {
		g.unstored = append(g.unstored, [2]N{first, then})
	} else if err := g.stored().AddEdge(g.id(first), g.id(then)); err != nil && !errors.As(err, new(dag.EdgeDuplicateError)) {
		return g.path(then, first, map[N]bool{})
	}
	g.next[first], g.waits[then] = append(g.next[first], then), true
	return nil
}

func (g *Graph[N]) stored() *dag.DAG {
	for _, edge := range g.unstored {
		_ = g.store.AddEdge(g.id(edge[0]), g.id(edge[1])) // it may be there already
	}
	g.unstored = nil
	return g.store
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

// Dependents returns, in no order, every node that must run after the given one.
func (g *Graph[N]) Dependents(node N) []N {
	store := g.stored()
	descendants, _ := store.GetDescendants(g.ids[node]) // a node without edges is not stored
	dependents := make([]N, 0, len(descendants))
	for _, descendant := range descendants {
		dependents = append(dependents, descendant.(N))
	}
	return dependents
}
