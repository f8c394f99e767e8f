package order

import (
	"slices"

	"nopy/model/plan"
)

// numberBatches says which local tasks may run at the same time. Only dependencies
// may, so a batch ends wherever a hook's request or a name on the command line begins or ends.
func numberBatches(g *graph) error {
	var ends []int
	for _, binding := range g.tree.Bindings {
		if binding.Entry.List.Kind != plan.Dependency {
			ends = append(ends, binding.Placed.From, binding.Placed.To)
		}
	}
	slices.Sort(ends)
	for _, v := range g.steps {
		if isLocal(v) {
			v.step.Batch, _ = slices.BinarySearch(ends, v.position)
		}
	}
	return nil
}
