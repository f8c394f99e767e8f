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

func isProfileFile(file *jsonfile.Node) bool { return filepath.Base(file.File) != FileName }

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

// hostLists returns a file's hosts, and those of each of its groups.
func hostLists(file *jsonfile.Node) []*jsonfile.Node {
	lists := []*jsonfile.Node{file.Get("hosts")}
	for _, group := range file.Get("groups").Items() {
		lists = append(lists, group.Get("hosts"))
	}
	return slices.DeleteFunc(lists, func(list *jsonfile.Node) bool { return list == nil })
}

// profileHosts returns the hosts that the profile's own files name.
func profileHosts(files []*jsonfile.Node) (hosts []string) {
	for _, file := range files {
		if !isProfileFile(file) {
			continue
		}
		for _, list := range hostLists(file) {
			hosts = append(hosts, list.Texts()...)
		}
		for _, env := range file.Get("hostEnv").Items() {
			hosts = append(hosts, env.Key)
		}
	}
	return hosts
}

// dropReplaced takes away the inherited hosts, targets and sources of secrets for which a profile has its own.
func (m *merger) dropReplaced(profile *jsonfile.Node) {
	drop := func(parent *jsonfile.Node, replaced func(key string) bool) {
		if parent != nil {
			parent.Children = slices.DeleteFunc(parent.Children, func(child *jsonfile.Node) bool { return replaced(child.Key) })
		}
	}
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
		drop(group, func(key string) bool { return key == "hosts" && profile.Get("groups", group.Key, key) != nil })
	}
}
