package dag

import "slices"

// Frontier tells which nodes of a graph have nothing left to wait for. Nodes
// are numbered from 0.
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

// Order uses the frontier up. It returns the nodes so that every edge points forward,
// and otherwise by their numbers. If there is no such order, it returns a cycle, in which each node waits for the next.
func (f *Frontier) Order() (ordered, cycle []int) {
	var ready Queue
	for node := range f.next {
		if f.Ready(node) {
			ready.Push(node)
		}
	}
	for len(ready) > 0 {
		ordered = append(ordered, ready.Pop())
		for _, next := range f.Finish(ordered[len(ordered)-1]) {
			if f.Ready(next) {
				ready.Push(next)
			}
		}
	}
	if len(ordered) == len(f.next) {
		return ordered, nil
	}
	return nil, f.cycle()
}

// cycle walks back from a node that never became ready. Each such node waits for another.
func (f *Frontier) cycle() []int {
	waitsFor, node := map[int]int{}, 0
	for first, following := range f.next {
		for _, then := range following {
			if !f.Ready(first) {
				waitsFor[then], node = first, then
			}
		}
	}
	var path []int
	for seen := map[int]bool{}; !seen[node]; node = waitsFor[node] {
		seen[node], path = true, append(path, node)
	}
	return path[slices.Index(path, node):]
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
