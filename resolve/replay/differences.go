package replay

import (
	"cmp"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/order"
)

// Differences lists how a plan departs from the session.
func (r *Replay) Differences(ordered *order.Ordered) (found []plan.Difference) {
	for _, on := range ordered.Tree.Hosts {
		target := on.Host
		for _, node := range on.Nodes {
			step := ordered.StepOf(node)
			found = append(found, differencesOf(node, plan.Difference{Host: step.Host, For: target, Step: step.ID, Cube: node.Cube.ID})...)
		}
		set := r.recordSets[target]
		for _, recorded := range set.records {
			if !set.used[&recorded.Record] && recorded.Position >= 0 {
				found = append(found, plan.Difference{
					Change: plan.Dropped, Host: target, For: target, Step: plan.ID(target, recorded.ID), Cube: recorded.Key, Params: recorded.Passed(),
				})
			}
		}
	}
	return found
}

// differencesOf returns one step's differences, each a copy of blank with the rest filled in.
func differencesOf(node *expand.Node, blank plan.Difference) (found []plan.Difference) {
	if node.Record == nil {
		blank.Change, blank.Params = plan.Added, node.Params
		return []plan.Difference{blank}
	}
	for _, variable := range slices.Concat(node.Values.Variables, node.HookSecrets) {
		if node.Values.MustBeSupplied(variable) && !slices.Contains(node.Record.Typed, variable.Key) {
			difference := blank
			difference.Change, difference.Key = plan.SecretGiven, variable.Key
			found = append(found, difference)
		}
	}
	for _, variable := range node.Values.Variables {
		was := node.Record.Variables[variable.Key]
		isComparable := !variable.Secret && variable.Input != "" && variable.Input != vars.Unknown && variable.Origin() != vars.FromSession
		if !isComparable || cmp.Or(was, vars.Null).SameText(variable.Input) {
			continue
		}
		difference := blank
		difference.Change, difference.Key, difference.Was, difference.Now = plan.Changed, variable.Key, was, variable.Input
		if was == "" {
			difference.Change = plan.Gained
		}
		found = append(found, difference)
	}
	return found
}
