package dag_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"nopy/dag"
)

const size = 8

func frontierOf(edge [size][size]bool) *dag.Frontier {
	frontier := dag.NewFrontier(size)
	for first := range size {
		for then := range size {
			if edge[first][then] {
				frontier.Connect(first, then)
			}
		}
	}
	return frontier
}

// The graph is held against a table of which node leads to which.
func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		graph := dag.New[int]()
		var edge, leads [size][size]bool
		for range random.IntN(20) {
			first, then := random.IntN(size), random.IntN(size)
			cycle := graph.Path(then, first)
			if (cycle != nil) != (first == then || leads[then][first]) {
				t.Fatalf("seed %d: Path(%d, %d) = %v", seed, then, first, cycle)
			}
			for i, node := range cycle {
				if i == 0 && node != then || i > 0 && !edge[cycle[i-1]][node] || i == len(cycle)-1 && node != first {
					t.Fatalf("seed %d: %v is no path from %d to %d", seed, cycle, then, first)
				}
			}
			if cycle != nil {
				continue
			}
			graph.Connect(first, then)
			edge[first][then] = true
			for from := range size {
				for to := range size {
					leads[from][to] = leads[from][to] || (from == first || leads[from][first]) && (to == then || leads[then][to])
				}
			}
		}

		var want []int
		for left := []int{0, 1, 2, 3, 4, 5, 6, 7}; len(left) > 0; {
			i := slices.IndexFunc(left, func(node int) bool {
				return !slices.ContainsFunc(left, func(other int) bool { return edge[other][node] })
			})
			want = append(want, left[i])
			left = slices.Delete(left, i, i+1)
		}
		if got, cycle := frontierOf(edge).Order(); !slices.Equal(got, want) || cycle != nil {
			t.Fatalf("seed %d: Order() = %v, %v, want %v", seed, got, cycle, want)
		}
		looped, first, then := edge, random.IntN(size), random.IntN(size)
		looped[first][then] = true
		_, cycle := frontierOf(looped).Order()
		if (cycle != nil) != (first == then || leads[then][first]) {
			t.Fatalf("seed %d: with an edge from %d to %d, the cycle is %v", seed, first, then, cycle)
		}
		for i, node := range cycle {
			if !looped[cycle[(i+1)%len(cycle)]][node] {
				t.Fatalf("seed %d: %v is no cycle", seed, cycle)
			}
		}
		for node := range size {
			var got [size]bool
			for _, dependent := range graph.Dependents(node) {
				got[dependent] = true
			}
			if got != leads[node] {
				t.Fatalf("seed %d: the dependents of %d are %v, want %v", seed, node, got, leads[node])
			}
		}
	}
}
