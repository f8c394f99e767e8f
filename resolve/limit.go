package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/project/config"
)

// narrowable is a stage that --limit applies to. from is nil for one of a named target.
type narrowable struct {
	from  *node
	steps []*node
}

// applyLimit marks the steps that only the hosts left out ask for. Planning them all the
// same keeps each step's id and each share of hosts as they are, and their outputs within reach.
func (r *resolver) applyLimit(result *plan.Plan) {
	if result.LeftOut = r.leftOutOf(result.Hosts); result.LeftOut == nil {
		return
	}
	leftOut := map[host.Host]bool{}
	for _, target := range result.LeftOut {
		leftOut[target] = true
	}
	for _, step := range result.Steps {
		step.LeftOut = true
	}
	var keep func(*plan.Step)
	keep = func(step *plan.Step) {
		if !step.LeftOut {
			return
		}
		step.LeftOut = false
		for _, link := range step.Links {
			if isStage := link.On && link.Kind == plan.Dependency && step.OnFailure == nil; !isStage || !leftOut[link.Step.Host] {
				keep(link.Step)
			}
		}
	}
	for _, named := range result.Roots {
		if !leftOut[named.Step.Host] {
			keep(named.Step)
		}
	}
	for _, stage := range r.narrowable {
		if (stage.from == nil || !stage.from.LeftOut) && !slices.ContainsFunc(stage.steps, func(step *node) bool { return !step.LeftOut }) {
			result.Emptied = append(result.Emptied, stage.steps[0].Cube.ID)
		}
	}
	slices.Sort(result.Emptied)
	result.Emptied = slices.Compact(result.Emptied)
	if !slices.ContainsFunc(result.Steps, func(step *plan.Step) bool { return !step.LeftOut }) {
		r.report(errors.New("--limit leaves no step to run\nthe hosts that it names only have steps that other hosts ask for"))
	}
}

func (r *resolver) leftOutOf(planned []host.Host) (leftOut []host.Host) {
	var isKept func(spec string) bool
	switch {
	case r.Limit != nil:
		selector := &config.Selector{Config: r.Config, Run: specsOf(planned), Narrows: true}
		chosen, err := selector.Select(r.Limit)
		if isKept = host.NewSet(chosen).Covers; err == nil && !slices.ContainsFunc(specsOf(planned), isKept) {
			err = fmt.Errorf("%s matches no host of this run\n`nopy graph` with the same arguments shows its hosts", strings.Join(r.Limit, ","))
		}
		if err != nil {
			r.report(fmt.Errorf("--limit: %w", err))
			return nil
		}
	case r.Replay != nil && r.Replay.LeftOut != nil:
		recorded := host.NewSet(r.Replay.LeftOut)
		isKept = func(spec string) bool { return recorded.Find(spec) != spec }
	default:
		return nil
	}
	for _, target := range planned {
		if target != host.Here && target != host.None && target.Spec != "" && !isKept(target.Spec) {
			leftOut = append(leftOut, target)
		}
	}
	return leftOut
}
