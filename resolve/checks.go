package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/project/config"
	"nopy/resolve/expand"
	"nopy/resolve/values"
)

var checks = []func(*Planner) error{
	(*Planner).hostsAreUsed,
	(*Planner).attachedTasksHaveOneHost,
	(*Planner).overridesAreUsed,
	(*Planner).hostsKeepTheirValues,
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

// overridesAreUsed refuses a KEY=value that reaches nothing, which is a typo, or that no step takes.
// It also refuses one beside a target's entry that passes another value, as only some steps would get it.
func (p *Planner) overridesAreUsed() error {
	var problems []error
	for i, override := range p.settler.Overrides {
		var reached *expand.Node
		hasNoEffect := true
		for _, binding := range p.latest.Tree.Bindings {
			node, entry := binding.Node, binding.Request.Entries[override.Key]
			reaches := func(other values.Override) bool { return other.Reaches(node.Cube.ID, override.Key) }
			if !reaches(override) || !slices.Contains(node.Cube.Keys, override.Key) {
				continue
			}
			reached = cmp.Or(reached, node)
			isOutranked := p.isOutranked(override, node)
			isAgainstEntry := isOutranked && entry != "" && !slices.ContainsFunc(p.settler.Overrides[:i], reaches)
			if isAgainstEntry {
				problems = append(problems, fmt.Errorf("%s passes its own %s to %s, so %s= would not reach that step\n"+
					"take the parameter out of the entry, or write CUBE.%[2]s=value for each other cube that you mean", entry, override.Key, node.Cube.ID, override.Name))
			}
			hasNoEffect = hasNoEffect && isOutranked && !isAgainstEntry
		}
		if reached == nil {
			hint := suggest.Hint(override.Name, p.keysSpelledLike(override), "`nopy show CUBE` lists a cube's variables")
			problems = append(problems, fmt.Errorf("no planned cube declares %s\n%s", override.Name, hint))
		} else if hasNoEffect {
			problems = append(problems, fmt.Errorf("%s passes its own %s to %s, so %s= would have no effect\nleave it out, or have the requesting cube declare the key and pass it on",
				reached.Values.Variable(override.Key).Winner().Place, override.Key, reached.Cube.ID, override.Name))
		}
	}
	return errors.Join(problems...)
}

// isOutranked reports whether a step has another value for a key than an override's.
func (p *Planner) isOutranked(override values.Override, node *expand.Node) bool {
	variable := node.Values.Variable(override.Key)
	if variable.Origin() != vars.FromParam || variable.Input == vars.Unknown {
		return false
	}
	manifest, err := p.project.Engine.ManifestOf(node.Cube)
	return err != nil || !values.Input(manifest, override.Key, vars.Text(override.Text)).Equal(variable.Input)
}

func (p *Planner) keysSpelledLike(override values.Override) (keys []string) {
	for _, node := range p.latest.Nodes {
		for _, key := range node.Cube.Keys {
			if strings.Contains(override.Name, ".") {
				key = node.Cube.ID + "." + key
			}
			keys = append(keys, key)
		}
	}
	return keys
}

// hostsKeepTheirValues refuses a host's value that loses to a weaker one, only because a built-in task has passed that on.
func (p *Planner) hostsKeepTheirValues() error {
	var problems []error
	for _, node := range p.latest.Tree.Nodes {
		requester := node.Requester()
		if requester == nil || !requester.Cube.IsBuiltinTask() {
			continue
		}
		for _, variable := range node.Values.Variables {
			passed := requester.Values.Variable(variable.Key)
			isWeak := len(passed.Assignments) > 0 && passed.Origin() < vars.FromHost
			if !isWeak || variable.Origin() != vars.FromParam {
				continue
			}
			for _, own := range variable.Assignments {
				if own.Origin == vars.FromHost && !own.Value.Equal(passed.Winner().Value) {
					problems = append(problems, fmt.Errorf("%s: this %s would not reach %s, because %s has one for all hosts (from %s)\n"+
						"set it in one place: for %[4]s, or for the hosts", own.Place, variable.Key, node.Cube.ID, requester.Cube.ID, passed.Origin()))
				}
			}
		}
	}
	return errors.Join(problems...)
}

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

// warnOfReplacedEnvironment says where a default hides a variable of the caller, who may have meant it as in make.
func (p *Planner) warnOfReplacedEnvironment() error {
	for _, step := range p.latest.Plan.Steps {
		if p.Request.Purpose != Deploy || step.LeftOut || !step.Cube.InheritsEnvironment() {
			continue
		}
		for _, variable := range step.Variables {
			if variable.Origin() != vars.FromDefault || len(variable.Assignments) == 0 || variable.Blank {
				continue
			}
			if text, isSet := p.project.Supply.Inherited(variable.Key); isSet && text != variable.Text() && text != variable.Winner().Value.Plain() {
				p.warn(fmt.Sprintf("task %s: its default for %s replaces the environment variable of that name\nto give it that value, pass %[2]s=value", step.Cube.ID, variable.Key))
			}
		}
	}
	return nil
}

// warnOfMisspelledKeys says where a step keeps its default for a key that the config nearly spells.
// It is no error, since a script may read a key that no schema declares.
func (p *Planner) warnOfMisspelledKeys() error {
	type use struct {
		cube *plan.Cube
		key  string
	}
	meant := map[use]string{}
	for _, step := range p.latest.Plan.Steps {
		for _, variable := range step.Variables {
			if variable.Origin() != vars.FromEnv && variable.Origin() != vars.FromHost {
				continue
			}
			own := use{step.Cube, variable.Key}
			if _, isKnown := meant[own]; !isKnown {
				meant[own] = p.keyMeantBy(variable.Key, step.Cube)
			}
			if meant[own] != "" && step.Variable(meant[own]).Origin() == vars.FromDefault {
				p.warn(fmt.Sprintf("%s: no cube declares %s, and %s keeps its default for %s\ndid you mean %[4]q?", variable.Winner().Place, variable.Key, step.Cube.ID, meant[own]))
			}
		}
	}
	return nil
}

// keyMeantBy returns the cube's key that an undeclared one nearly spells, or "".
func (p *Planner) keyMeantBy(key string, cube *plan.Cube) string {
	if slices.Contains(cube.Keys, key) {
		return ""
	}
	meant := suggest.Misspelled(key, cube.Keys)
	if meant == "" {
		return ""
	}
	for _, other := range p.project.Catalog {
		if slices.Contains(other.Keys, key) {
			return ""
		}
	}
	return meant
}
