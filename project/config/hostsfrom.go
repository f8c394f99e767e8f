package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nopy/internal/jsonfile"
	"nopy/model/host"
	"nopy/model/vars"
)

// HostSource says where a group's hosts are read. One of File and Command is set.
type HostSource struct {
	Source
	// Path is a gjson path into the JSON. An empty one means all of it.
	Path      string
	isProfile bool
}

// HostReader returns the standard JSON that a source holds or prints. With none, the source is passed over.
type HostReader func(Source) ([]byte, error)

// HostSourceError is the failure of a hostsFrom, which is no fault of whoever asked about a host.
type HostSourceError struct{ error }

func readHostSource(node *jsonfile.Node) (*HostSource, error) {
	if node == nil {
		return nil, nil
	}
	source := &HostSource{Source: sourceOf(node), Path: node.Get("path").Text(), isProfile: isProfileFile(node)}
	if source.count() != 1 {
		return nil, node.Errorf("must name one source\ngive exactly one of file and command")
	}
	return source, nil
}

// ReadHosts adds the hosts of each hostsFrom to its group, once. A Selector and EnvOfHost call it by themselves.
func (c *Config) ReadHosts() error { return c.readHosts() }

// readHostsFor reads all sources before a question about any host, since each may list it. None may list this machine.
func (c *Config) readHostsFor(patterns ...string) error {
	if !slices.ContainsFunc(patterns, mayBeListed) {
		return nil
	}
	return c.ReadHosts()
}

func mayBeListed(spec string) bool { return spec != "" && spec != host.Local && spec != host.None.Spec }

func (c *Config) readHostSources() error {
	var problems []error
	anyIsRead := false
	for i, group := range c.Groups {
		if group.From == nil || c.HostReader == nil {
			continue
		}
		anyIsRead = true
		if err := c.fillGroup(&c.Groups[i]); err != nil {
			problems = append(problems, HostSourceError{fmt.Errorf("%s: cannot read the hosts of the group %s: %w", group.From.Place, group.Name, err)})
		}
	}
	if anyIsRead {
		c.index()
		if c.OnHostsRead != nil {
			c.OnHostsRead()
		}
	}
	return errors.Join(problems...)
}

func (c *Config) fillGroup(group *Group) error {
	document, err := c.HostReader(group.From.Source)
	if err != nil || document == nil {
		return err
	}
	entries, err := group.From.entries(document)
	if err != nil {
		return err
	}
	var specs []string
	envs := map[string]Env{}
	for i, entry := range entries {
		spec, env, err := c.readEntry(group, entry)
		if err != nil {
			return fmt.Errorf("entry %d of %s: %w", i+1, group.From, err)
		}
		if earlier, isRepeated := envs[spec]; isRepeated && !maps.EqualFunc(earlier, env, slices.Equal) {
			return fmt.Errorf("%s lists %s twice, with different values\nkeep one of the two", group.From, spec)
		}
		specs = append(specs, spec)
		envs[spec] = env
	}
	group.Hosts = append(group.Hosts, specs...)
	group.hostEnv = envs
	if group.From.isProfile {
		c.ofProfile = append(c.ofProfile, specs...)
	}
	return nil
}

func (s *HostSource) String() string {
	if s.Path == "" {
		return s.Name()
	}
	return s.Path + " in " + s.Name()
}

// entries returns the items at the path. Its errors quote no value, as the JSON may hold secrets.
func (s *HostSource) entries(document []byte) ([]gjson.Result, error) {
	found := gjson.ParseBytes(document)
	if s.Path != "" {
		found = found.Get(s.Path)
	}
	// A query gives an empty list for a misspelt key too.
	matchesNothing := strings.Contains(s.Path, "#") && found.IsArray() && len(found.Array()) == 0
	if found.Type == gjson.Null || matchesNothing {
		return nil, fmt.Errorf("there is nothing at %s\n%s", s, pathHint(document))
	}
	if found.IsObject() && !found.Get("host").Exists() {
		return nil, fmt.Errorf("%s is an object, and not a host or a list of hosts\n%s", s, pathHint([]byte(found.Raw)))
	}
	return found.Array(), nil
}

func pathHint(document []byte) string {
	const shown = 10
	parsed := gjson.ParseBytes(document)
	keys := slices.Sorted(maps.Keys(parsed.Map()))
	if len(keys) == 0 {
		return `check that the hosts exist by now, and that "path" leads to them`
	}
	return `have "path" lead to the hosts; the keys there include ` + strings.Join(keys[:min(len(keys), shown)], ", ")
}

// readEntry reads "name" or {"host": "name", "env": {...}}.
func (c *Config) readEntry(group *Group, entry gjson.Result) (spec string, env Env, err error) {
	const forms = `give a name, or {"host": "name", "env": {"KEY": "value"}}`
	name, env := entry, Env{}
	if entry.IsObject() {
		members := entry.Map()
		name = members["host"]
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if key != "host" && key != "env" {
				return "", nil, fmt.Errorf("it has the unknown key %q\n%s", key, forms)
			}
		}
		if members["env"].Type != gjson.Null && !members["env"].IsObject() {
			return "", nil, errors.New("its env is no object\n" + forms)
		}
		for key, value := range members["env"].Map() {
			env[key] = []vars.Assignment{{Value: vars.FromJSON(value.Raw), Origin: vars.FromHost, Place: group.From.Place}}
		}
	}
	if name.Type != gjson.String {
		return "", nil, errors.New("it names no host\n" + forms)
	}
	return name.Str, env, c.checkListedHost(group, name.Str)
}

var machineName = regexp.MustCompile(`^[\pL\pN_:][\pL\pN_.:%-]*$`)

// checkListedHost keeps a source to single machines. Its data must not choose code to run here, or further hosts.
func (c *Config) checkListedHost(group *Group, spec string) error {
	parsed, err := host.Parse(spec)
	switch {
	case spec != group.Name && c.group(spec) != nil:
		return fmt.Errorf("%q is the name of a group\nrename that group, or have the source give the host's address", spec)
	case err != nil, parsed.IsMany(), !mayBeListed(spec), parsed.IsPlainSSH() && !machineName.MatchString(parsed.Name):
		return fmt.Errorf("%q is no host\nhave the source give a name, an address or user@host:port", spec)
	}
	return nil
}

// envOf returns a group's values for a member, below those that hostsFrom gave it: as it is spelled, else as the group lists it.
func (g *Group) envOf(spelled, listed string) Env {
	own, isExact := g.hostEnv[spelled]
	if !isExact {
		own = g.hostEnv[listed]
	}
	if len(own) == 0 {
		return g.Env
	}
	env := maps.Clone(g.Env)
	for key, assignments := range own {
		env[key] = slices.Concat(assignments, env[key])
	}
	return env
}
