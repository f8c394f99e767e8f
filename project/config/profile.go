package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nopy/internal/jsonfile"
)

func profileFileName(profile string) string { return ".nopyrc." + profile + ".json" }

func isProfilePath(path string) bool { return filepath.Base(path) != FileName }

func isProfileFile(file *jsonfile.Node) bool { return isProfilePath(file.File) }

// Profiles returns the names of the profiles that have a file here or above.
func (p Place) Profiles() (names []string) {
	for _, dir := range append(Ancestors(p.Dir), p.Home) {
		files, _ := doublestar.Glob(os.DirFS(dir), profileFileName("*"))
		for _, file := range files {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(file, ".nopyrc."), ".json"))
		}
	}
	return withoutRepeats(names)
}

// ProfileHint returns words to end a way out with, which name the profiles while none is chosen.
func (c *Config) ProfileHint() string {
	if c.Profile != "" {
		return ""
	}
	profiles := c.place.Profiles()
	if len(profiles) == 0 {
		return ""
	}
	return ", or pass --profile with one of: " + strings.Join(profiles, ", ")
}

// ListsHosts reports whether a file of the project lists a host. The home folder's file serves every project, so it does not count.
func (c *Config) ListsHosts() bool {
	ofHome := filepath.Join(c.place.Home, FileName)
	return slices.ContainsFunc(c.hostFiles, func(path string) bool { return path != ofHome || c.ProjectDir == c.place.Home })
}

// hostLists returns a file's hosts, and those of each of its groups.
func hostLists(file *jsonfile.Node) []*jsonfile.Node {
	lists := []*jsonfile.Node{file.Get("hosts")}
	for _, group := range file.Get("groups").Items() {
		lists = append(lists, group.Get("hosts"))
	}
	return slices.DeleteFunc(lists, func(list *jsonfile.Node) bool { return list == nil })
}

// listedHosts returns the hosts that each file names, by its path. A member that is another group is none.
// A file with a hostsFrom has an entry too.
func listedHosts(files []*jsonfile.Node) map[string][]string {
	isGroup := map[string]bool{}
	for _, file := range files {
		for _, group := range file.Get("groups").Items() {
			isGroup[group.Key] = true
		}
	}
	listed := map[string][]string{}
	for _, file := range files {
		hosts := slices.DeleteFunc(file.Get("hosts").Texts(), func(name string) bool { return isGroup[name] })
		for _, group := range file.Get("groups").Items() {
			members := group.Get("hosts").Texts()
			hosts = append(hosts, slices.DeleteFunc(members, func(name string) bool { return isGroup[name] && name != group.Key })...)
		}
		for _, env := range file.Get("hostEnv").Items() {
			hosts = append(hosts, env.Key)
		}
		hasSource := slices.ContainsFunc(file.Get("groups").Items(), func(group *jsonfile.Node) bool { return group.Get("hostsFrom") != nil })
		if len(hosts) > 0 || hasSource {
			listed[file.File] = hosts
		}
	}
	return listed
}

// noteHosts works out which hosts are the profile's, and whether they take the place of others.
func (c *Config) noteHosts(listed map[string][]string) {
	profileLists, listsBelow := false, false
	for _, path := range c.Files {
		switch hosts, listsAny := listed[path]; {
		case !listsAny:
			continue
		case isProfilePath(path):
			profileLists = true
			c.ofProfile = append(c.ofProfile, hosts...)
		default:
			listsBelow = true
		}
		c.hostFiles = append(c.hostFiles, path)
	}
	c.replacesHosts = listsBelow && profileLists
}

// dropReplaced takes away the inherited hosts, targets and sources of secrets for which a profile has its own.
func (m *merger) dropReplaced(profile *jsonfile.Node) {
	drop(m.root, func(key string) bool { return key == "hosts" && profile.Get(key) != nil })
	drop(m.root.Get("targets"), func(name string) bool { return profile.Get("targets", name) != nil })
	drop(m.root.Get("secretSources"), func(key string) bool {
		replaced := profile.Get("env", key) != nil
		if replaced {
			m.unsourced = append(m.unsourced, key)
		}
		return replaced
	})
	for _, group := range m.root.Get("groups").Items() {
		if own := profile.Get("groups", group.Key); own.Get("hosts") != nil || own.Get("hostsFrom") != nil {
			drop(group, func(key string) bool { return key == "hosts" || key == "hostsFrom" })
		}
	}
	for _, value := range profile.Get("env").Items() {
		m.setByProfile[value.Key] = true
	}
}
