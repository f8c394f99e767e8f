package config

import (
	"path/filepath"
	"slices"
	"strings"

	"nopy/internal/jsonfile"
	"nopy/model/host"
	"nopy/model/vars"
)

// merger lays each file over the ones before it.
type merger struct {
	root *jsonfile.Node
	// replaced keeps what each node took the place of, for `nopy explain`.
	replaced map[*jsonfile.Node]*jsonfile.Node
	// unsourced lists the secrets whose source gave way to a profile's value.
	unsourced []string
	// setByProfile holds the keys that a profile's env has set since the last source "*".
	setByProfile map[string]bool
}

func newMerger() *merger {
	return &merger{root: &jsonfile.Node{Raw: "{}"}, replaced: map[*jsonfile.Node]*jsonfile.Node{}, setByProfile: map[string]bool{}}
}

func (m *merger) add(file *jsonfile.Node) {
	drop(m.root, func(key string) bool { return file.Get(key) != nil && file.Get("resolution", key).Text() == "override" })
	// A source is replaced whole: two commands joined would be neither.
	drop(m.root.Get("secretSources"), func(key string) bool { return file.Get("secretSources", key) != nil })
	for _, group := range m.root.Get("groups").Items() {
		drop(group, func(key string) bool { return key == "hostsFrom" && file.Get("groups", group.Key, key) != nil })
	}
	if isProfileFile(file) {
		m.dropReplaced(file)
	}
	if file.Get("secretSources", AnySecret) != nil {
		clear(m.setByProfile)
	}
	m.root = m.merge(m.root, file)
}

// drop takes members out of an object, if there is one.
func drop(object *jsonfile.Node, isReplaced func(key string) bool) {
	if object != nil {
		object.Children = slices.DeleteFunc(object.Children, func(member *jsonfile.Node) bool { return isReplaced(member.Key) })
	}
}

func (m *merger) merge(far, near *jsonfile.Node) *jsonfile.Node {
	m.replaced[near] = far
	children := slices.Clone(far.Children)
	identity := func(child *jsonfile.Node) string { return child.Key }
	switch {
	case far.IsArray() && near.IsArray():
		identity = func(item *jsonfile.Node) string { return vars.Values{"": item.Value()}.Fingerprint() }
	case !far.IsObject() || !near.IsObject():
		return near
	}
	positions := map[string]int{}
	for i, child := range children {
		positions[identity(child)] = i
	}
	for _, child := range near.Children {
		switch i, inherited := positions[identity(child)]; {
		case !inherited:
			children = append(children, child)
		case near.IsObject():
			children[i] = m.merge(children[i], child)
		default:
			children[i] = child // so that a package named twice resolves from the nearer file
		}
	}
	near.Children = children
	return near
}

func (m *merger) env(object *jsonfile.Node, origin vars.Origin) Env {
	env := Env{}
	for _, member := range object.Items() {
		for node := member; node != nil; node = m.replaced[node] {
			env[member.Key] = append(env[member.Key], vars.Assignment{Value: node.Value(), Origin: origin, Place: node.Place()})
		}
	}
	return env
}

// anchorPaths makes a file's paths absolute while it is still known which file wrote them.
func anchorPaths(file *jsonfile.Node, home string) {
	dir := filepath.Dir(file.File)
	paths := slices.Concat(file.Get("cubeDirs").Items(), file.Get("envFiles").Items(), file.Get("pyinfra", "pythonPath").Items())
	if path := file.Get("pyinfra", "config"); path != nil {
		paths = append(paths, path)
	}
	for _, requirement := range file.Get("pyinfra", "requirements").Items() {
		if strings.HasPrefix(requirement.Text(), ".") {
			paths = append(paths, requirement)
		}
	}
	sources := slices.Clone(file.Get("secretSources").Items())
	for _, group := range file.Get("groups").Items() {
		sources = append(sources, group.Get("hostsFrom"))
	}
	for _, source := range sources {
		if path := source.Get("file"); path.Text() != "" {
			paths = append(paths, path)
		}
	}
	for _, list := range hostLists(file) {
		for _, node := range list.Items() {
			if host.IsInventory(node.Text()) {
				paths = append(paths, node)
			} else if function := host.AnchorFunction(node.Text(), dir); function != node.Text() {
				node.Raw = string(vars.Text(function))
			}
		}
	}
	for _, node := range paths {
		node.Raw = string(vars.Text(anchor(node.Text(), dir, home)))
	}
	for _, env := range file.Get("hostEnv").Items() {
		if host.IsInventory(env.Key) {
			env.Key = anchor(env.Key, dir, home)
		}
		env.Key = host.AnchorFunction(env.Key, dir)
	}
}

// Abs resolves a path that the user typed.
func (p Place) Abs(path string) string { return anchor(path, p.Dir, p.Home) }

func anchor(path, dir, home string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome && home != "" {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
