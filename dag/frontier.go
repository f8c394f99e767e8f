package dag

import "slices"

// Frontier tells which nodes of a graph have nothing left to wait for. Nodes
// are numbered from 0, and the graph must have no cycle.
type Frontier struct {
	next    [][]int
	waiting []int
}

// NewFrontier returns the frontier of that many nodes, with no edges yet.
func NewFrontier(size int) *Frontier {
	return &Frontier{next: make([][]int, size), waiting: make([]int, size)}
}

// Connect makes then wait for first.
func (f *Frontier) Connect(first, then int) {
	f.next[first] = append(f.next[first], then)
	f.waiting[then]++
}

// Ready reports whether all that the node waits for has finished.
func (f *Frontier) Ready(node int) bool { return f.waiting[node] == 0 }

// Finish notes that a node has ended, and returns those that waited for it. Some may be ready now.
func (f *Frontier) Finish(node int) []int {
	for _, next := range f.next[node] {
		f.waiting[next]--
	}
	return f.next[node]
}

// Queue holds nodes, each once, the lowest number first.
type Queue []int

// Push adds a node.
func (q *Queue) Push(node int) {
	if at, present := slices.BinarySearch(*q, node); !present {
		*q = slices.Insert(*q, at, node)
	}
}

// Pop removes and returns the lowest node.
func (q *Queue) Pop() int {
	node := (*q)[0]
	*q = (*q)[1:]
	return node
}
