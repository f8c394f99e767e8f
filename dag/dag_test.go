package dag_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"nopy/dag"
)

// The graph is held against a table of which node leads to which.
func TestRandomGraphs(t *testing.T) {
	const size = 8
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		graph := dag.New[int]()
		var edge, leads [size][size]bool
		for range random.IntN(20) {
			first, then := random.IntN(size), random.IntN(size)
			cycle := graph.Connect(first, then)
			if (cycle != nil) != (first == then || leads[then][first]) {
				t.Fatalf("seed %d: Connect(%d, %d) = %v", seed, first, then, cycle)
			}
			for i, node := range cycle {
				if i == 0 && node != then || i > 0 && !edge[cycle[i-1]][node] || i == len(cycle)-1 && node != first {
					t.Fatalf("seed %d: %v is no path from %d to %d", seed, cycle, then, first)
				}
			}
			if cycle != nil {
				continue
			}
			edge[first][then] = true
			for from := range size {
				for to := range size {
					leads[from][to] = leads[from][to] || (from == first || leads[from][first]) && (to == then || leads[then][to])
				}
			}
		}

		preferred := random.Perm(size)
		var want []int
		for left := slices.Clone(preferred); len(left) > 0; {
			i := slices.IndexFunc(left, func(node int) bool {
				return !slices.ContainsFunc(left, func(other int) bool { return edge[other][node] })
			})
			want = append(want, left[i])
			left = slices.Delete(left, i, i+1)
		}
		if got := graph.Order(preferred); !slices.Equal(got, want) {
			t.Fatalf("seed %d: Order(%v) = %v, want %v", seed, preferred, got, want)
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
