package resolve

import (
	"errors"
	"slices"

	"nopy/model/host"
)

var checks = []func(*Planner) error{
	(*Planner).hostsAreUsed,
	(*Planner).attachedTasksHaveOneHost,
	(*Planner).overridesAreUsed,
	(*Planner).hostsKeepTheirValues,
	(*Planner).includedSourcesAreTheirOwn,
	(*Planner).replayKeepsToProfile,
	(*Planner).noSecretIsInherited,
	(*Planner).noProductIsOverwritten,
	(*Planner).warnOfReplacedEnvironment,
	(*Planner).warnOfMisspelledKeys,
}

// check returns the problems of the first check that finds any in the latest plan.
func (p *Planner) check() error {
	for _, check := range checks {
		if err := check(p); err != nil {
			return err
		}
	}
	return nil
}

// hostsAreUsed refuses a --host that chooses nothing, since the user would take it to narrow the run.
func (p *Planner) hostsAreUsed() error {
	request := p.Request
	switch onlyLocal := p.latest.Plan.OnlyLocalTasks(); {
	case len(request.realHosts()) == 0 || p.latest.Tree.UsesRunHosts || request.InspectOnly || len(p.latest.Tree.Nodes) == 0:
		return nil
	case onlyLocal && slices.Equal(request.Hosts, []host.Host{host.Here}):
		return nil
	case onlyLocal || request.NoDeps:
		return errors.New("no step would use --host, since these tasks run on this machine\nleave it out, or give a task remote: true")
	default:
		return errors.New("no step would use --host, since `on` gives each its hosts\nto deploy to only some of them, use --limit")
	}
}
