package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"nopy/internal/fileset"
	"nopy/model/plan"
	"nopy/project/config"
)

// product identifies what a pattern generates. A wildcard counts as its own task's alone, since only the run shows which files it matches.
type product struct {
	path string
	task *plan.Cube
}

func productOf(step *plan.Step, pattern string) product {
	made := product{path: pattern}
	if !filepath.IsAbs(pattern) {
		made.path = filepath.Join(step.Cube.TaskDir(), pattern)
	}
	if !fileset.IsPlain(pattern) {
		made.task = step.Cube
	}
	return made
}

// productIndex lists, for each product, the steps that generate it.
type productIndex struct {
	config    *config.Config
	makers    map[product][]*plan.Step
	positions map[*plan.Step]int
}

// noProductIsOverwritten refuses a plan in which a task's files may be made anew, by another task or with other values, before a step that needs them has run.
func (p *Planner) noProductIsOverwritten() error {
	steps := p.latest.Plan.Limited().Steps
	index := productIndex{p.project.Config, map[product][]*plan.Step{}, map[*plan.Step]int{}}
	for position, step := range steps {
		index.positions[step] = position
		for _, pattern := range step.Files.Generates {
			if pattern[0] != '!' {
				made := productOf(step, pattern)
				index.makers[made] = append(index.makers[made], step)
			}
		}
	}
	maps.DeleteFunc(index.makers, func(_ product, makers []*plan.Step) bool { return len(makers) == 1 })
	if p.Request.Purpose != Deploy || len(index.makers) == 0 {
		return nil
	}
	for _, user := range steps {
		if err := index.checkSuppliesOf(user); err != nil {
			return err
		}
	}
	return nil
}

func (index productIndex) checkSuppliesOf(user *plan.Step) error {
	if user.Cube.OnlyGathers() {
		return nil
	}
	suppliers := user.Suppliers()
	for _, maker := range suppliers.All {
		for _, pattern := range maker.Files.Generates {
			for _, other := range index.makers[productOf(maker, pattern)] {
				// A step that asks for both says that their files can stand side by side, as in one folder. The run holds it to that.
				asksForBoth := suppliers.IsDirect(maker) && suppliers.IsDirect(other)
				if other != maker && !asksForBoth && !suppliers.AcceptsReplacement(maker, other) && index.mayComeBetween(maker, other, user) {
					return overwritten(maker, other, user, pattern)
				}
			}
		}
	}
	return nil
}

// mayComeBetween reports whether other may run after maker, and before user has ended.
func (index productIndex) mayComeBetween(maker, other, user *plan.Step) bool {
	if index.positions[maker] < index.positions[other] && index.positions[other] < index.positions[user] {
		return true
	}
	return other != user && index.mayOverlap(maker, other) && !maker.Follows(other) && !other.Follows(user)
}

func overwritten(maker, other, user *plan.Step, pattern string) error {
	if maker.Cube == other.Cube {
		return fmt.Errorf("%s: the task %s runs with several sets of values and generates %s with each, so %s could get the wrong one\n"+
			"give each set its own files, as in generates: (vars) => [`dist/${vars.ARCH}`]", maker.Cube.ManifestPath(), maker.Cube.ID, pattern, user.Cube.ID)
	}
	return fmt.Errorf("%s: the tasks %s and %s both generate %s, so %s could get the wrong one\ngive each task its own files",
		maker.Cube.ManifestPath(), maker.Cube.ID, other.Cube.ID, pattern, user.Cube.ID)
}

// mayOverlap reports whether two local tasks, with the steps around them, need not keep the order of the plan.
func (index productIndex) mayOverlap(a, b *plan.Step) bool {
	if slices.Equal(a.For, b.For) {
		return index.config.Jobs > 1 && a.Batch == b.Batch
	}
	return a.Turn == nil || b.Turn == nil || a.Turn.Stage != b.Turn.Stage || cmp.Or(a.Turn.Stage.Window, index.config.Parallel) != 1
}
