package resolve

import (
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
	"nopy/resolve/order"
	"nopy/resolve/values"
)

// review is a finished plan that is being checked.
type review struct {
	*Planner
	tree    *expand.Tree
	ordered *order.Ordered
}

var checks = []func(review) error{
	review.hostsAreUsed,
	review.attachedTasksHaveOneHost,
	review.targetsYieldToOverrides,
	review.overridesAreUsed,
	review.replayKeepsToProfile,
	review.noSecretIsInherited,
	review.noProductIsOverwritten,
	review.warnOfReplacedEnvironment,
}

// check returns the problems of the first check that finds any.
func (p *Planner) check(tree *expand.Tree, ordered *order.Ordered) error {
	for _, check := range checks {
		if err := check(review{p, tree, ordered}); err != nil {
			return err
		}
	}
	return nil
}

// hostsAreUsed refuses a --host that chooses nothing, since the user would take it to narrow the run.
func (r review) hostsAreUsed() error {
	request := r.Request
	switch onlyLocal := r.ordered.Plan.OnlyLocalTasks(); {
	case len(request.realHosts()) == 0 || r.tree.UsesRunHosts || request.SideBySide || len(r.tree.Nodes) == 0:
		return nil
	case onlyLocal && slices.Equal(request.Hosts, []host.Host{host.Here}):
		return nil
	case onlyLocal || request.NoDeps:
		return errors.New("no step would use --host, since these tasks run on this machine\nleave it out, or give a task remote: true")
	default:
		return errors.New("no step would use --host, since `on` gives each its hosts\nto deploy to only some of them, use --limit")
	}
}

// isOutranked reports whether a step has another value for a key than an override's.
func (r review) isOutranked(override values.Override, node *expand.Node) bool {
	variable := node.Values.Variable(override.Key)
	if variable.Origin() != vars.FromParam || variable.Input == vars.Unknown {
		return false
	}
	manifest, err := r.project.Engine.ManifestOf(node.Cube)
	return err != nil || !values.Input(manifest, override.Key, vars.Text(override.Text)).Equal(variable.Input)
}

// targetsYieldToOverrides refuses KEY=value beside a target's entry that passes another value, as only some steps would get it.
func (r review) targetsYieldToOverrides() error {
	overrides := r.settler.Overrides
	var problems []error
	for i := 0; len(overrides) > 0 && i < len(r.tree.Meetings); i++ {
		request, node := r.tree.Meetings[i].Request, r.tree.Meetings[i].Node
		for _, key := range node.Cube.Keys {
			winner := slices.IndexFunc(overrides, func(override values.Override) bool { return override.Reaches(node.Cube.ID, key) })
			if winner >= 0 && request.Entries[key] != "" && r.isOutranked(overrides[winner], node) {
				problems = append(problems, fmt.Errorf("%s passes its own %s to %s, so %s= would not reach that step\n"+
					"take the parameter out of the entry, or write CUBE.%[2]s=value for each other cube that you mean", request.Entries[key], key, node.Cube.ID, overrides[winner].Name))
			}
		}
	}
	return errors.Join(problems...)
}

// overridesAreUsed refuses an override that reaches nothing, which is a typo, or that no step takes.
func (r review) overridesAreUsed() error {
	var problems []error
	for _, override := range r.settler.Overrides {
		var reached []*expand.Node
		for _, node := range r.tree.Nodes {
			if override.Reaches(node.Cube.ID, override.Key) && slices.Contains(node.Cube.Keys, override.Key) {
				reached = append(reached, node)
			}
		}
		switch {
		case reached == nil:
			hint := suggest.Hint(override.Name, r.keysSpelledLike(override), "`nopy show CUBE` lists a cube's variables")
			problems = append(problems, fmt.Errorf("no planned cube declares %s\n%s", override.Name, hint))
		case !slices.ContainsFunc(reached, func(node *expand.Node) bool { return !r.isOutranked(override, node) }):
			problems = append(problems, fmt.Errorf("%s passes its own %s to %s, so %s= would have no effect\nleave it out, or have the asker declare the key and pass it on",
				reached[0].Values.Variable(override.Key).Winner().Place, override.Key, reached[0].Cube.ID, override.Name))
		}
	}
	return errors.Join(problems...)
}

func (r review) keysSpelledLike(override values.Override) (keys []string) {
	for _, node := range r.ordered.Nodes {
		for _, key := range node.Cube.Keys {
			if strings.Contains(override.Name, ".") {
				key = node.Cube.ID + "." + key
			}
			keys = append(keys, key)
		}
	}
	return keys
}

// replayKeepsToProfile refuses a recorded host that the profile no longer lists. Its address may be someone else's by now.
func (r review) replayKeepsToProfile() error {
	if r.Request.Replay == nil || r.project.Config.Profile == "" {
		return nil
	}
	selector := &config.Selector{Config: r.project.Config}
	if !r.Request.HostsAreRecorded {
		selector.SpelledOut = r.Request.realHosts()
	}
	isReached := map[host.Host]bool{}
	reach := func(awaits []plan.Await) {
		for _, await := range awaits {
			for _, source := range await.Steps {
				isReached[source.Host] = true
			}
		}
	}
	for _, step := range r.ordered.Plan.Limited().Steps {
		isReached[step.Host] = true
		reach(step.Awaits)
		for check := range step.AllRechecks() {
			reach(check.Awaits)
		}
	}
	reached := slices.DeleteFunc(slices.Clone(r.ordered.Plan.Hosts), func(target host.Host) bool { return !isReached[target] || target.Spec == "" })
	if err := selector.CheckProfile(host.Specs(reached)); err != nil {
		return fmt.Errorf("%w; or choose the hosts of the replay with --host or --limit", err)
	}
	return nil
}

// noSecretIsInherited keeps the secrets of the files below a profile from the profile's own hosts.
func (r review) noSecretIsInherited() error {
	if r.project.Config.Profile == "" || r.Request.SideBySide {
		return nil
	}
	var problems []error
	for _, node := range r.tree.Nodes {
		if !node.Cube.IsLocalTask() && !r.ordered.StepOf(node).LeftOut {
			problems = append(problems, r.checkInherited(node, node.Values.Variables))
		}
	}
	return errors.Join(problems...)
}

// checkInherited follows each secret among a step's variables to where it is written. A parameter may be made from any that its asker's hooks have read.
func (r review) checkInherited(node *expand.Node, variables []plan.Variable) error {
	var problems []error
	isAnyPassed := false
	for _, variable := range variables {
		if variable.Secret || r.settler.HoldsSecret(node.Cube, variable) {
			problems = append(problems, r.project.Config.CheckInherited(variable.Key, variable.Winner()))
			isAnyPassed = isAnyPassed || variable.Origin() == vars.FromParam && node.Origin.Request.Entries[variable.Key] == ""
		}
	}
	if asker := node.Asker(); isAnyPassed && asker != nil {
		problems = append(problems, r.checkInherited(asker, asker.SecretsRead))
	}
	return errors.Join(problems...)
}

// warnOfReplacedEnvironment says where a default hides a variable of the caller, who may have meant it as in make.
func (r review) warnOfReplacedEnvironment() error {
	for _, step := range r.ordered.Plan.Steps {
		if r.Request.Purpose != Deploy || step.LeftOut || !step.Cube.InheritsEnvironment() {
			continue
		}
		for _, variable := range step.Variables {
			if variable.Origin() != vars.FromDefault || len(variable.Assignments) == 0 || variable.Blank {
				continue
			}
			if text, isSet := r.project.Supply.Inherited(variable.Key); isSet && text != variable.Text() && text != variable.Winner().Value.Plain() {
				r.warn(fmt.Sprintf("task %s: its default for %s replaces the environment variable of that name\nto give it that value, pass %[2]s=value", step.Cube.ID, variable.Key))
			}
		}
	}
	return nil
}
