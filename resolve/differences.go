package resolve

import (
	"cmp"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
)

// differences lists how one host's plan departs from its records.
func (g *graph) differences() (found []plan.Difference) {
	used := map[*record]bool{}
	for _, asked := range g.askings {
		used[asked.record] = true
	}
	for _, step := range g.nodes {
		difference := plan.Difference{Change: plan.Added, Host: g.host, Step: step.ID, Cube: step.Cube.ID}
		if step.asking.record == nil {
			difference.Params = g.countedParams(step.asking.params, nil)
			found = append(found, difference)
			continue
		}
		for _, variable := range slices.Concat(step.Variables, step.HookSecrets) {
			if variable.OverConfig && !slices.Contains(step.asking.record.Typed, variable.Key) {
				difference.Change, difference.Key = plan.SecretGiven, variable.Key
				found = append(found, difference)
			}
		}
		for _, variable := range step.Variables {
			if variable.Secret || variable.Input == "" || variable.Input == vars.Unknown || variable.Origin() == vars.FromSession {
				continue
			}
			if was := step.asking.record.value(variable.Key); !sameText(cmp.Or(was, vars.Null), variable.Input) {
				difference.Change, difference.Key, difference.Was, difference.Now = plan.Changed, variable.Key, was, variable.Input
				if was == "" {
					difference.Change = plan.Gained
				}
				found = append(found, difference)
			}
		}
	}
	for _, recorded := range g.records.all {
		if !used[recorded] && recorded.position >= 0 {
			found = append(found, plan.Difference{Change: plan.Dropped, Host: g.host, Step: plan.ID(g.host, recorded.ID), Cube: recorded.Key, Params: recorded.Passed()})
		}
	}
	return found
}
