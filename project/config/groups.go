package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"nopy/model/host"
)

// Group is a named set of hosts with values for them. A member may be another group.
type Group struct {
	Name  string
	Hosts []string
	// From is where ReadHosts finds more hosts, and hostEnv holds the values that came with each.
	From    *HostSource
	hostEnv map[string]Env
	Env     Env
	// Confirm has a person agree to whatever touches a member.
	Confirm bool
	// parents are the groups that list it.
	parents []string
}

// HostNames returns what can be offered for --host: the hosts, then each group and its members.
func (c *Config) HostNames() []string {
	names := slices.Clone(c.Hosts)
	for _, group := range c.Groups {
		names = append(append(names, group.Name), group.Hosts...)
	}
	return withoutRepeats(names)
}

// AllHosts returns each host that the config names.
func (c *Config) AllHosts() []string { return slices.Clone(c.fleet().specs) }

// fleet is all hosts of the config, in order and as a set, and those that the profile lists.
type fleet struct {
	specs          []string
	set, ofProfile host.Set
}

func (c *Config) listFleet() fleet {
	specs := c.ExpandGroups(slices.Concat(c.HostNames(), slices.Sorted(maps.Keys(c.HostEnv))))
	return fleet{specs, host.NewSet(specs), host.NewSet(c.ofProfile)}
}

func (c *Config) group(name string) *Group { return c.groups[name] }

// lists reports whether a group holds another, at any depth. It searches upward, where there are few groups.
func (c *Config) lists(outer, inner string, opened map[string]bool) bool {
	if opened[inner] {
		return false
	}
	opened[inner] = true
	return slices.ContainsFunc(c.group(inner).parents, func(parent string) bool { return parent == outer || c.lists(outer, parent, opened) })
}

// index works out all that follows from the lists of hosts.
func (c *Config) index() {
	c.indexGroups()
	c.indexHostRefs()
	c.fleet = sync.OnceValue(c.listFleet)
}

// Envs returns the values for all hosts, and those of each group and each host.
func (c *Config) Envs() []Env { return append(c.hostEnvs(), c.Env) }

func (c *Config) hostEnvs() []Env {
	envs := slices.Collect(maps.Values(c.HostEnv))
	for _, group := range c.Groups {
		envs = slices.AppendSeq(append(envs, group.Env), maps.Values(group.hostEnv))
	}
	return envs
}

// indexGroups files the groups by name, and tells each which others list it.
func (c *Config) indexGroups() {
	c.groups = make(map[string]*Group, len(c.Groups))
	for i, group := range c.Groups {
		c.groups[group.Name] = &c.Groups[i]
		c.Groups[i].parents = nil
	}
	for _, group := range c.Groups {
		for _, member := range group.Hosts {
			if inner := c.group(member); inner != nil && member != group.Name {
				inner.parents = append(inner.parents, group.Name)
			}
		}
	}
}

// ExpandGroups replaces each group's name by its hosts, keeping the order and dropping repeats.
func (c *Config) ExpandGroups(names []string) []string {
	var hosts []string
	seen, opened := map[string]bool{}, map[string]bool{}
	var expand func(names []string, within string)
	expand = func(names []string, within string) {
		for _, name := range names {
			group := c.group(name)
			switch isGroup := group != nil && name != within; { // a group "db" may hold the host "db"
			case isGroup && !opened[name]:
				opened[name] = true
				expand(group.Hosts, name)
			case !isGroup && !seen[name]:
				seen[name] = true
				hosts = append(hosts, name)
			}
		}
	}
	expand(names, "")
	return hosts
}

// HostsToConfirm returns the hosts of the groups that want a person to agree.
func (c *Config) HostsToConfirm() host.Set {
	var names []string
	for _, group := range c.Groups {
		if group.Confirm {
			names = append(names, group.Name)
		}
	}
	return host.NewSet(c.ExpandGroups(names))
}

// hostRef is a place that gives a host values: a group, or with no group, hostEnv.
type hostRef struct {
	spec  string
	group *Group
}

// indexHostRefs indexes them by the host's bare name, so that a fleet is not searched once for each host.
func (c *Config) indexHostRefs() {
	c.hostRefs = map[string][]hostRef{}
	add := func(specs []string, group *Group) {
		for _, spec := range specs {
			if parsed, err := host.Parse(spec); err == nil {
				c.hostRefs[parsed.Name] = append(c.hostRefs[parsed.Name], hostRef{spec, group})
			}
		}
	}
	add(slices.Sorted(maps.Keys(c.HostEnv)), nil)
	for i, group := range c.Groups {
		if len(group.Env)+len(group.hostEnv) > 0 {
			add(c.ExpandGroups([]string{group.Name}), &c.Groups[i])
		}
	}
}

// EnvOfHost returns the values that a host gets from its groups and, above them, from hostEnv.
// A group outranks those that list it.
func (c *Config) EnvOfHost(target host.Host) (Env, error) {
	if err := c.readHostsFor(target.Spec); err != nil {
		return nil, err
	}
	own, groups := Env{}, []Group{}
	for _, hostRef := range c.hostRefs[target.Name] {
		switch {
		case !target.GoesBy(hostRef.spec):
		case hostRef.group == nil:
			maps.Copy(own, c.HostEnv[hostRef.spec])
		case len(groups) == 0 || groups[len(groups)-1].Name != hostRef.group.Name:
			group := *hostRef.group
			group.Env = group.envOf(target.Spec, hostRef.spec)
			groups = append(groups, group)
		}
	}
	maps.Copy(own, c.HostEnv[target.Spec])
	env := maps.Clone(own)
	outranks := func(inner, outer Group) bool {
		return c.lists(outer.Name, inner.Name, map[string]bool{}) && !c.lists(inner.Name, outer.Name, map[string]bool{})
	}
	var conflicts []error
	winners, outranked := map[string]Group{}, Env{}
	for _, group := range groups {
		for _, key := range slices.Sorted(maps.Keys(group.Env)) {
			if slices.ContainsFunc(groups, func(other Group) bool { return other.Env[key] != nil && outranks(other, group) }) {
				outranked[key] = append(outranked[key], group.Env[key]...)
				continue
			}
			if earlier := winners[key].Env[key]; earlier == nil {
				winners[key] = group
			} else if own[key] == nil && !earlier[0].Value.Equal(group.Env[key][0].Value) {
				conflicts = append(conflicts, fmt.Errorf("groups %q (%s) and %q (%s) disagree on %s for host %s\nmake them agree, or settle it under hostEnv",
					winners[key].Name, earlier[0].Place, group.Name, group.Env[key][0].Place, key, target.Spec))
			}
			env[key] = slices.Concat(env[key], group.Env[key])
		}
	}
	for key, assignments := range outranked {
		env[key] = slices.Concat(env[key], assignments)
	}
	return env, errors.Join(conflicts...)
}
