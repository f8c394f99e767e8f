package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"nopy/model/plan"
)

// checkNoProductIsOverwritten refuses a plan in which a task's files may be made anew, with other values, before a step that needs them has run.
func (r *resolver) checkNoProductIsOverwritten(steps []*plan.Step) {
	makers, positions := map[*plan.Cube][]*plan.Step{}, map[*plan.Step]int{}
	for position, step := range steps {
		if positions[step] = position; step.Files.Generates != nil {
			makers[step.Cube] = append(makers[step.Cube], step)
		}
	}
	if maps.DeleteFunc(makers, func(_ *plan.Cube, own []*plan.Step) bool { return len(own) == 1 }); len(makers) == 0 {
		return
	}
	for _, user := range steps {
		if user.Cube.OnlyGathers() {
			continue
		}
		// A task with no product of its own, such as a test, is asked for along with what it has tested.
		needed := user.Prerequisites(func(step *plan.Step) bool { return step.Cube.IsLocalTask() && step.Files.Generates == nil })
		for _, maker := range needed {
			for _, other := range makers[maker.Cube] {
				between := positions[maker] < positions[other] && positions[other] < positions[user]
				shared := maker.Files.SharedProduct(other.Files)
				// A step that asks for both says that their files can stand side by side.
				if shared != "" && (between || r.mayOverlap(maker, other)) && !slices.Contains(needed, other) && !maker.HasValuesOf(other) {
					r.report(fmt.Errorf("%s: the task %s runs with several sets of values and generates %s with each, so %s could get the wrong one\n"+
						"give each set its own files, as in generates: (vars) => [`dist/${vars.ARCH}`]", maker.Cube.ManifestPath(), maker.Cube.ID, shared, user.Cube.ID))
					return
				}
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
