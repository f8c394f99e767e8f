package resolve

import (
	"errors"
	"fmt"
	"slices"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/project/config"
	"nopy/resolve/expand"
)

// replayKeepsToProfile refuses a recorded host that the profile no longer lists. Its address may be someone else's by now.
func (p *Planner) replayKeepsToProfile() error {
	if p.Request.Replay == nil || p.project.Config.Profile == "" {
		return nil
	}
	selector := &config.Selector{Config: p.project.Config}
	if !p.Request.HostsAreRecorded {
		selector.SpelledOut = p.Request.realHosts()
	}
	isReached := map[host.Host]bool{}
	reach := func(awaits []plan.Await) {
		for _, await := range awaits {
			for _, source := range await.Steps {
				isReached[source.Host] = true
			}
		}
	}
	for _, step := range p.latest.Plan.Limited().Steps {
		isReached[step.Host] = true
		reach(step.Awaits)
		for check := range step.AllRechecks() {
			reach(check.Awaits)
		}
	}
	reached := slices.DeleteFunc(slices.Clone(p.latest.Plan.Hosts), func(target host.Host) bool { return !isReached[target] || target.Spec == "" })
	if err := selector.CheckProfile(host.Specs(reached)); err != nil {
		return fmt.Errorf("%w; or choose the hosts of the replay with --host or --limit", err)
	}
	return nil
}

// noSecretIsInherited keeps the secrets of the files below a profile from the profile's own hosts.
func (p *Planner) noSecretIsInherited() error {
	if p.project.Config.Profile == "" || p.Request.InspectOnly {
		return nil
	}
	var problems []error
	for _, node := range p.latest.Tree.Nodes {
		if !node.Cube.IsLocalTask() && !p.latest.StepOf(node).LeftOut {
			problems = append(problems, p.checkInherited(node, node.Values.Variables))
		}
	}
	return errors.Join(problems...)
}

// checkInherited follows each secret among a step's variables to where it is written. A parameter may be made from any that its requester's hooks have read.
func (p *Planner) checkInherited(node *expand.Node, variables []plan.Variable) error {
	var problems []error
	isAnyPassed := false
	for _, variable := range variables {
		if variable.Secret || p.settler.HoldsSecret(node.Cube, variable) {
			problems = append(problems, p.project.Config.CheckInherited(variable.Key, variable.Winner()))
			isAnyPassed = isAnyPassed || variable.Origin() == vars.FromParam && node.Origin.Request.Entries[variable.Key] == ""
		}
	}
	if requester := node.Requester(); isAnyPassed && requester != nil {
		problems = append(problems, p.checkInherited(requester, requester.Read))
	}
	return errors.Join(problems...)
}
