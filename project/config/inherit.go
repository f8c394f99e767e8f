package config

import (
	"fmt"
	"slices"
	"strings"

	"nopy/internal/jsonfile"
	"nopy/model/vars"
)

// A profile that replaces hosts keeps the secrets of the files below it, the .nopyrc.json files, from its own hosts.

// CheckInherited refuses a secret that a step on a host would get from a file below a profile that replaces hosts.
// winner is the assignment in force.
func (c *Config) CheckInherited(key string, winner vars.Assignment) error {
	if !c.withholds(key) {
		return nil
	}
	place := c.whereWritten(key, winner)
	if !c.isBelowProfile(place) {
		return nil
	}
	own := "give the profile its own source under \"secretSources\""
	if winner.Origin == vars.FromParam {
		own = "give the profile its own target"
	}
	return fmt.Errorf("%s: the profile %s has hosts of its own, so it does not inherit the secret %s\n%s, or list %[3]s under \"inherit\", in %[5]s",
		place, c.Profile, key, own, profileFileName(c.Profile))
}

// withholds reports whether the profile keeps out a secret of that name.
func (c *Config) withholds(key string) bool {
	return c.replacesHosts && !slices.ContainsFunc(c.Inherit, func(entry Entry) bool { return entry.Text == key })
}

// whereWritten returns the place that spells an assignment's value, or a part of it that comes from below the profile.
func (c *Config) whereWritten(key string, assignment vars.Assignment) string {
	if assignment.Origin != vars.FromParam {
		if part, isMerged := c.mergedValues[mergedValue{key, assignment.Place}]; isMerged {
			return part
		}
		return assignment.Place
	}
	// A parameter's place names who asked, and its value may come from a target within that one.
	place := assignment.Place
	for _, name := range c.TargetNames() {
		target := c.Targets[name]
		if !slices.ContainsFunc(target.Specs, func(spec vars.Spec) bool { return spec.Params[key] == assignment.Value }) {
			continue
		}
		if !c.isBelowProfile(target.Place) {
			return target.Place
		}
		place = target.Place
	}
	return place
}

func (c *Config) isBelowProfile(place string) bool {
	return slices.ContainsFunc(c.Files, func(file string) bool { return !isProfilePath(file) && strings.HasPrefix(place, file+":") })
}

// mergedValue names a profile's list or object that was merged with an inherited one.
type mergedValue struct{ key, place string }

// findMergedValues returns the place of an inherited part for each mergedValue.
func findMergedValues(root *jsonfile.Node) map[mergedValue]string {
	envs := append([]*jsonfile.Node{root.Get("env")}, root.Get("hostEnv").Items()...)
	for _, group := range root.Get("groups").Items() {
		envs = append(envs, group.Get("env"))
	}
	mergedValues := map[mergedValue]string{}
	for _, env := range envs {
		for _, member := range env.Items() {
			if part := inheritedPart(member); part != nil && part != member {
				mergedValues[mergedValue{member.Key, member.Place()}] = part.Place()
			}
		}
	}
	return mergedValues
}

func inheritedPart(node *jsonfile.Node) *jsonfile.Node {
	if !isProfileFile(node) {
		return node
	}
	for _, child := range node.Children {
		if part := inheritedPart(child); part != nil {
			return part
		}
	}
	return nil
}

// preferOwnSources drops the inherited values of groups and hosts for a secret that the profile has a source for.
// They would outrank that source, and then be refused.
func (c *Config) preferOwnSources() {
	envs := c.hostEnvs()
	for key, source := range c.SecretSources {
		if !c.withholds(key) || c.isBelowProfile(source.Place) {
			continue
		}
		for _, env := range envs {
			if env[key] != nil && c.isBelowProfile(env[key][0].Place) {
				delete(env, key)
			}
		}
	}
}

// checkInherit refuses the key in a file that is no profile's.
func checkInherit(file *jsonfile.Node) error {
	if node := file.Get("inherit"); node != nil && !isProfileFile(file) {
		return node.Errorf("works only in a profile\nmove it to the %s that should inherit these secrets", profileFileName("NAME"))
	}
	return nil
}
