package resolve

import (
	"cmp"
	"fmt"
	"slices"

	"nopy/model/plan"
)

// checkProductsLast refuses a plan in which a task's files may be made anew, with other values, before a step that needs them has run.
func (r *resolver) checkProductsLast(steps []*plan.Step) {
	type product struct {
		cube     *plan.Cube
		patterns string
	}
	productOf := func(step *plan.Step) product { return product{step.Cube, fmt.Sprint(step.Files.Generates)} }
	makers, positions := map[product][]*plan.Step{}, map[*plan.Step]int{}
	for position, step := range steps {
		if positions[step] = position; step.Files.Generates != nil {
			makers[productOf(step)] = append(makers[productOf(step)], step)
		}
	}
	for i := 0; len(makers) > 0 && i < len(steps); i++ {
		user := steps[i]
		if user.Cube.OnlyGathers() {
			continue
		}
		// A step that asks for both says that their files can stand side by side.
		needed := user.Prerequisites()
		for _, maker := range needed {
			if slices.ContainsFunc(makers[productOf(maker)], func(other *plan.Step) bool {
				between := positions[maker] < positions[other] && positions[other] < i
				return (between || r.mayOverlap(maker, other)) && !slices.Contains(needed, other) && !maker.HasValuesOf(other)
			}) {
				r.report(fmt.Errorf("%s: the task %s runs with several sets of values and generates %s with each, so %s could get the wrong one\n"+
					"give each set its own files, as in generates: (vars) => [`dist/${vars.ARCH}`]", maker.Cube.ManifestPath(), maker.Cube.ID, maker.Files.Generates[0], user.Cube.ID))
				return
			}
		}
	}
}

// mayOverlap reports whether two local tasks, with the steps around them, need not keep the order of the plan.
func (r *resolver) mayOverlap(a, b *plan.Step) bool {
	if slices.Equal(a.For, b.For) {
		return r.Config.Jobs > 1 && a.Batch == b.Batch
	}
	return a.Turn == nil || b.Turn == nil || a.Turn.Stage != b.Turn.Stage || cmp.Or(a.Turn.Stage.Window, r.Config.Parallel) != 1
}
