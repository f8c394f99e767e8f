package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"nopy/model/plan"
)

// product is a pattern that a task generates.
type product struct {
	task    *plan.Cube
	pattern string
}

// noProductIsOverwritten refuses a plan in which a task's files may be made anew, with other values, before a step that needs them has run.
func (r review) noProductIsOverwritten() error {
	steps := r.ordered.Plan.Limited().Steps
	makers, positions := map[product][]*plan.Step{}, map[*plan.Step]int{}
	for position, step := range steps {
		positions[step] = position
		for _, pattern := range step.Files.Generates {
			makers[product{step.Cube, pattern}] = append(makers[product{step.Cube, pattern}], step)
		}
	}
	maps.DeleteFunc(makers, func(made product, own []*plan.Step) bool { return len(own) == 1 || made.pattern[0] == '!' })
	if r.Request.Purpose != Deploy || len(makers) == 0 {
		return nil
	}
	for _, user := range steps {
		if user.Cube.OnlyGathers() {
			continue
		}
		// A task with no product of its own, such as a test, is asked for along with what it has tested.
		needed := user.Prerequisites(func(step *plan.Step) bool { return step.Cube.IsLocalTask() && step.Files.Generates == nil })
		isNeeded := map[*plan.Step]bool{}
		for _, maker := range needed {
			isNeeded[maker] = true
		}
		for _, maker := range needed {
			overwrites := func(other *plan.Step) bool {
				isBetween := positions[maker] < positions[other] && positions[other] < positions[user]
				// A step that asks for both says that their files can stand side by side.
				return !isNeeded[other] && (isBetween || r.mayOverlap(maker, other)) && !maker.HasValuesOf(other)
			}
			for _, pattern := range maker.Files.Generates {
				if slices.ContainsFunc(makers[product{maker.Cube, pattern}], overwrites) {
					return fmt.Errorf("%s: the task %s runs with several sets of values and generates %s with each, so %s could get the wrong one\n"+
						"give each set its own files, as in generates: (vars) => [`dist/${vars.ARCH}`]", maker.Cube.ManifestPath(), maker.Cube.ID, pattern, user.Cube.ID)
				}
			}
		}
	}
	return nil
}

// mayOverlap reports whether two local tasks, with the steps around them, need not keep the order of the plan.
func (r review) mayOverlap(a, b *plan.Step) bool {
	conf := r.project.Config
	if slices.Equal(a.For, b.For) {
		return conf.Jobs > 1 && a.Batch == b.Batch
	}
	return a.Turn == nil || b.Turn == nil || a.Turn.Stage != b.Turn.Stage || cmp.Or(a.Turn.Stage.Window, conf.Parallel) != 1
}
