// Package dag is a typed graph of what runs before what. Graph keeps one host's steps in
// heimdalr/dag while they are planned. Frontier serves a whole plan: it tells what is
// ready to run, and gives an order that keeps the user's.
package dag

import (
	"slices"
	"strconv"

	"github.com/heimdalr/dag"
)

// Graph is a directed graph without cycles.
//
// For each new edge, heimdalr works out all that lies before and behind it, which makes a long chain
// quadratic. So a node is two vertices, its start and its end, and edges lead from ends to starts.
type Graph[N comparable] struct {
	store *dag.DAG
	// numbers counts the nodes, in the order in which they were added.
	numbers map[N]int
	nodes   []N
}

// New returns an empty graph.
func New[N comparable]() *Graph[N] {
	return &Graph[N]{store: dag.NewDAG(), numbers: map[N]int{}}
}

// vertex is the start or the end of the node with that number.
type vertex struct {
	node  int
	isEnd bool
}

func (v vertex) id() string {
	if v.isEnd {
		return "end " + strconv.Itoa(v.node)
	}
	return strconv.Itoa(v.node)
}

func (g *Graph[N]) number(node N) int {
	number, known := g.numbers[node]
	if known {
		return number
	}
	number = len(g.nodes)
	g.numbers[node] = number
	g.nodes = append(g.nodes, node)
	for _, part := range []vertex{{number, false}, {number, true}} {
		_ = g.store.AddVertexByID(part.id(), part) // both are new
	}
	return number
}

// Connect makes first run before then. Path tells whether that would close a cycle.
func (g *Graph[N]) Connect(first, then N) {
	_ = g.store.AddEdge(vertex{g.number(first), true}.id(), vertex{g.number(then), false}.id()) // it may be there already
}

// Path returns the nodes that lead from one to another, both included, or nil.
func (g *Graph[N]) Path(first, then N) (path []N) {
	from, to := g.number(first), g.number(then)
	via := g.reach(from)
	if _, reached := via[to]; !reached {
		return nil
	}
	for at := to; at != from; at = via[at] {
		path = append(path, g.nodes[at])
	}
	path = append(path, g.nodes[from])
	slices.Reverse(path)
	return path
}

// reach returns the given node and all that must run after it, each with the one before it on a shortest path.
func (g *Graph[N]) reach(from int) (via map[int]int) {
	via = map[int]int{from: from}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		children, _ := g.store.GetChildren(vertex{queue[0], true}.id()) // the vertex exists
		known := len(queue)
		for _, child := range children {
			next := child.(vertex).node
			if _, seen := via[next]; !seen {
				via[next] = queue[0]
				queue = append(queue, next)
			}
		}
		slices.Sort(queue[known:]) // so that a cycle is always told in the same way
	}
	return via
}

// Dependents returns, in no order, every node that must run after the given one.
func (g *Graph[N]) Dependents(node N) (dependents []N) {
	from := g.number(node)
	for number := range g.reach(from) {
		if number != from {
			dependents = append(dependents, g.nodes[number])
		}
	}
	return dependents
}
