package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nopy/internal/jsonfile"
	"nopy/internal/suggest"
	"nopy/model/host"
	"nopy/model/vars"
)

// maxRange bounds the hosts that one name with ranges stands for.
const maxRange = 100_000

var (
	rangePattern = regexp.MustCompile(`\[(\d{1,9}):(\d{1,9})\]`)
	indexPattern = regexp.MustCompile(`^(.+)\[(-?\d{1,9})\]$`)
)

// expandRanges returns the names that one such as web-[01:04] stands for. A leading zero sets the width.
func expandRanges(name string) ([]string, error) {
	found := rangePattern.FindStringSubmatchIndex(name)
	if found == nil || host.IsInventory(name) {
		return []string{name}, nil
	}
	from := name[found[2]:found[3]]
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(name[found[4]:found[5]])
	ends, err := expandRanges(name[found[1]:])
	switch {
	case err != nil:
		return nil, err
	case first > last:
		return nil, fmt.Errorf("the range in %s counts down\nwrite the lower number first", name)
	case (last-first+1)*len(ends) > maxRange:
		return nil, fmt.Errorf("%s stands for more than the limit of %d hosts\ncheck its numbers", name, maxRange)
	}
	var names []string
	for n := first; n <= last; n++ {
		for _, end := range ends {
			names = append(names, fmt.Sprintf("%s%0*d%s", name[:found[0]], len(from), n, end))
		}
	}
	return names, nil
}

// expandHostRanges writes out the ranges in a file's lists of hosts.
func expandHostRanges(file *jsonfile.Node) error {
	var problems []error
	for _, list := range hostLists(file) {
		var members []*jsonfile.Node
		for _, item := range list.Children {
			names, err := expandRanges(item.Text())
			if err != nil {
				problems = append(problems, item.Errorf("is wrong: %w", err))
			}
			for _, name := range names {
				member := *item
				member.Raw = string(vars.Text(name))
				members = append(members, &member)
			}
		}
		list.Children = members
	}
	return errors.Join(problems...)
}

// Selector turns host patterns into the hosts as the config or the run spells them.
type Selector struct {
	Config *Config
	// Run lists hosts that are known besides the config's, and that win where a name fits several.
	Run []string
	// AnyName lets a plain name through that nobody knows, as --host does.
	AnyName bool
	// Narrows has ! alone leave hosts out of those of the run, as --limit does.
	Narrows bool
	// SpelledOut lists the hosts that --host named one by one, which a profile need not list.
	SpelledOut []string

	ofRun host.Set
}

// Select returns the hosts that the patterns choose, in order and each once. A pattern may be several, with commas.
func (s *Selector) Select(patterns []string) ([]string, error) {
	return s.choose(splitPatterns(patterns))
}

func splitPatterns(lists []string) (patterns []string) {
	for _, list := range lists {
		for pattern := range strings.SplitSeq(list, ",") {
			patterns = append(patterns, strings.TrimSpace(pattern))
		}
	}
	return patterns
}

func (s *Selector) choose(patterns []string) ([]string, error) {
	if err := s.Config.readHostsFor(patterns...); err != nil {
		return nil, err
	}
	var chosen, excluded []string
	anyChooses := false
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		hosts, err := s.match(pattern, s.AnyName && !excludes, chosen)
		if err != nil {
			return nil, err
		}
		if excludes {
			excluded = append(excluded, hosts...)
		} else {
			chosen = append(chosen, hosts...)
			anyChooses = true
		}
	}
	if !anyChooses && s.Narrows {
		chosen = slices.Clone(s.Run)
	}
	unwanted := host.NewSet(excluded)
	chosen = slices.DeleteFunc(withoutRepeats(chosen), func(spec string) bool { return unwanted.Covers(spec) })
	if i := slices.IndexFunc(chosen, isMany); i >= 0 && slices.ContainsFunc(excluded, func(spec string) bool { return !isMany(spec) }) {
		return nil, fmt.Errorf("! cannot leave a host out of %s, whose hosts only pyinfra knows\nname the hosts that you want, or write ! in --limit with a name that only the inventory has", chosen[i])
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%s selects no host\nname hosts or a group before those that ! leaves out", strings.Join(patterns, ","))
	}
	return chosen, nil
}

func isMany(spec string) bool { return host.Host{Name: spec}.IsMany() }

func withoutRepeats(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// match returns the hosts of one pattern. earlier holds those of the patterns before it, which ! may name.
func (s *Selector) match(pattern string, anyName bool, earlier []string) ([]string, error) {
	if s.Config.group(pattern) != nil {
		return s.ofGroup(pattern)
	}
	if parts := indexPattern.FindStringSubmatch(pattern); parts != nil && !host.IsInventory(pattern) {
		hosts, err := s.ofGroup(parts[1])
		index, _ := strconv.Atoi(parts[2])
		if err == nil && (index >= len(hosts) || index < -len(hosts)) {
			err = fmt.Errorf("%s: the group has %d hosts\nthe first is [0] and the last [-1]", pattern, len(hosts))
		}
		if err != nil {
			return nil, err
		}
		return []string{hosts[(index+len(hosts))%len(hosts)]}, nil
	}
	if strings.ContainsAny(pattern, "*?") && !host.IsInventory(pattern) {
		return s.ofWildcard(pattern, earlier)
	}
	names, err := expandRanges(pattern)
	if group, _, ranged := strings.Cut(pattern, "["); ranged && len(names) > 0 && s.Config.group(group) != nil {
		if _, isKnown := s.spelling(names[0]); !isKnown {
			return nil, fmt.Errorf("%s would mean hosts such as %s, and not a part of the group %s\nwrite %[3]s[0],%[3]s[1] for its first two", pattern, names[0], group)
		}
	}
	if anyName && len(names) == 1 && names[0] == pattern {
		s.SpelledOut = append(s.SpelledOut, pattern)
	}
	var hosts []string
	for _, name := range names {
		switch spec, isKnown := s.spelling(name); {
		case anyName, !isKnown && host.NewSet(earlier).Find(name) != "":
			hosts = append(hosts, name)
		case isKnown:
			hosts = append(hosts, spec)
		default:
			hint := s.hintAt(name, "list it under hosts or in a group,")
			return nil, fmt.Errorf("%q is neither a group nor a host of the config or the run\n%s", name, hint)
		}
	}
	return hosts, err
}

// whereToList names the file in which a host or a group is missing.
func (s *Selector) whereToList() string {
	if s.Config.Profile != "" {
		return profileFileName(s.Config.Profile)
	}
	return FileName + s.Config.ProfileHint()
}

// hintAt returns the way out for a name that the config lacks. A near name does not hide the profiles, as one of them may have it.
func (s *Selector) hintAt(name, mend string) string {
	wayOut := mend + " in " + s.whereToList()
	hint := suggest.Hint(name, s.Config.HostNames(), wayOut)
	if hint != wayOut && s.Config.ProfileHint() != "" {
		return hint + " If not, " + wayOut
	}
	return hint
}

func (s *Selector) ofGroup(name string) ([]string, error) {
	if s.Config.group(name) == nil {
		return nil, fmt.Errorf("there is no group %q\n%s", name, s.hintAt(name, "add it under groups"))
	}
	hosts := s.Config.ExpandGroups([]string{name})
	if source := s.Config.group(name).From; len(hosts) == 0 && source != nil {
		return nil, fmt.Errorf("the group %q has no hosts\n%s lists none", name, source)
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("the group %q has no hosts\nlist them under groups in %s", name, s.whereToList())
	}
	return s.asInRun(hosts), nil
}

func (s *Selector) ofWildcard(pattern string, earlier []string) ([]string, error) {
	glob := strings.NewReplacer("[", `\[`, "{", `\{`).Replace(pattern)
	hosts := slices.DeleteFunc(slices.Concat(s.Config.fleet().specs, s.Run, earlier), func(spec string) bool {
		parsed, _ := host.Parse(spec) // one that does not parse is matched as it is written
		return !doublestar.MatchUnvalidated(glob, spec) && !doublestar.MatchUnvalidated(glob, parsed.Name)
	})
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%s matches no host of the config\nlist the hosts under hosts or in a group, in %s", pattern, s.whereToList())
	}
	return s.asInRun(hosts), nil
}

// asInRun spells each host as the run does, so that one machine is one host, unless it has a user of its own.
func (s *Selector) asInRun(hosts []string) []string {
	s.index()
	for i, spec := range hosts {
		if !strings.Contains(spec, "@") {
			hosts[i] = cmp.Or(s.ofRun.Find(spec), spec)
		}
	}
	return hosts
}

// spelling returns the known host that a name means.
func (s *Selector) spelling(name string) (spec string, isKnown bool) {
	s.index()
	spec = cmp.Or(s.ofRun.Find(name), s.Config.fleet().set.Find(name))
	if spec == "" && name == host.Local {
		spec = name
	} else if spec == "" && host.IsInventory(name) {
		// The config's inventories have their folder in front.
		all := slices.Concat(s.Config.fleet().specs, s.Run)
		if i := slices.IndexFunc(all, func(known string) bool { return strings.HasSuffix(known, "/"+filepath.Clean(name)) }); i >= 0 {
			spec = all[i]
		}
	}
	return spec, spec != ""
}

func (s *Selector) index() {
	if s.ofRun == nil {
		s.ofRun = host.NewSet(s.Run)
	}
}

// CheckProfile refuses a host that the profile does not list, so that staging never inherits production's servers.
func (s *Selector) CheckProfile(hosts []string) error {
	c := s.Config
	if err := c.readHostsFor(hosts...); err != nil {
		return err
	}
	for _, spec := range hosts {
		if c.Profile != "" && spec != host.Local && !c.fleet().ofProfile.Covers(spec) && !slices.Contains(s.SpelledOut, spec) {
			return fmt.Errorf("the profile %s does not list the host %s\nlist it in %s, or give its group other hosts there", c.Profile, spec, profileFileName(c.Profile))
		}
	}
	return nil
}
