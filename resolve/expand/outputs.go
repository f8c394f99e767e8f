package expand

import (
	"fmt"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/hooks"
	"nopy/resolve/values"
)

// producers are the steps of a cube that has outputs, on all hosts. Those of onFailure hooks are none.
type producers struct {
	nodes  []*Node
	byHost map[host.Host][]*Node
	// sources holds what each pattern of hosts stands for, until one more step is placed.
	sources map[string]*Group
}

func (e *expander) producersOf(cube *plan.Cube) *producers {
	if e.producers[cube] == nil {
		e.producers[cube] = &producers{byHost: map[host.Host][]*Node{}, sources: map[string]*Group{}}
	}
	return e.producers[cube]
}

func (e *expander) noteProducer(node *Node) {
	if node.Outputs != nil && node.Watched == nil {
		own := e.producersOf(node.Cube)
		own.nodes = append(own.nodes, node)
		own.byHost[node.Host.Host] = append(own.byHost[node.Host.Host], node)
	}
}

// bindAwaits ties each reference in a new step's values to the steps whose output it stands for.
// It returns the dependencies that the references in its defaults add.
func (e *expander) bindAwaits(s scope, node *Node, manifest *js.Manifest) (implied []*List) {
	for _, variable := range node.Values.Variables {
		if !variable.Awaited {
			continue
		}
		from := node
		if variable.Origin() == vars.FromParam && node.Requester() != nil {
			from = node.Requester()
		}
		references, _ := variable.Input.References() // settling has checked them
		for _, reference := range references {
			if variable.Origin() != vars.FromParam && e.lacksLocalTask(node.Host, reference.Cube) {
				request := Request{Request: hooks.Request{Spec: vars.Spec{Cube: reference.Cube}, Place: manifest.Path + ": default of " + variable.Key}, isImplied: true}
				list := e.expandList(s, &List{Requester: node, Kind: plan.Dependency}, []*Host{node.Host}, []Request{request})
				implied = append(implied, list)
				if bindings := list.Entries[0].Bindings; node.Watched != nil && bindings != nil { // a handler's step is a source for no other
					_, err := e.manifestWithOutput(reference)
					e.report(err)
					node.Awaits = append(node.Awaits, Await{reference, &Group{Nodes: []*Node{bindings[0].Node}}})
					continue
				}
			}
			sources, err := e.sourcesOf(reference, node.Host, from.Host)
			if err == nil && !e.InspectOnly {
				err = checkCount(reference, sources.Nodes, values.TakesList(values.FieldOf(manifest, variable.Key), variable.Input, reference))
			}
			if err != nil {
				e.report(fmt.Errorf("%s: %s of %s refers to %s: %w", variable.Winner().Place, variable.Key, node.Cube.ID, reference, err))
				continue
			}
			node.Awaits = append(node.Awaits, Await{reference, sources})
		}
	}
	return implied
}

// lacksLocalTask reports whether an id is that of a local task which a host has to ask for.
// Another host's step serves only if that host has not merely implied it too, since --limit may leave that one out.
func (e *expander) lacksLocalTask(on *Host, id string) bool {
	cube := e.Catalog[id]
	if cube == nil || !cube.IsLocalTask() {
		return false
	}
	all := e.producersOf(cube)
	isOfOthers := len(all.nodes) > 0 && all.nodes[0].isPlaced() && !all.nodes[0].Origin.Request.isImplied
	return !isOfOthers && !slices.ContainsFunc(all.byHost[on.Host], (*Node).isPlaced)
}

func checkCount(reference vars.Reference, sources []*Node, takesList bool) error {
	switch {
	case sources == nil:
		return fmt.Errorf("no step of %s is planned before it there\nput that cube earlier in the target, or among the dependencies of whoever passes this", reference.Cube)
	case len(sources) == 1 || takesList:
		return nil
	case !slices.ContainsFunc(sources, func(other *Node) bool { return other.Host != sources[0].Host }):
		return fmt.Errorf("%d steps have that output, all on %s, and only a key that is an array takes several\ntake it from a cube or a task that runs there once, or narrow them with \"where\": {\"KEY\": VALUE}",
			len(sources), sources[0].Host.Name)
	default:
		return fmt.Errorf("%d steps have that output, and only a key that is an array takes several\nnarrow them with \"on\", as in \"on\": %q", len(sources), sources[0].Host.Name)
	}
}

// sourcesOf returns the steps so far that a reference stands for, in a step on one host that was asked for on another.
func (e *expander) sourcesOf(reference vars.Reference, on, askedOn *Host) (*Group, error) {
	manifest, err := e.manifestWithOutput(reference)
	if err != nil {
		return nil, err
	}
	cube := e.Catalog[reference.Cube]
	all := e.producersOf(cube)
	var hosts []host.Host // none stands for all
	if cube.IsLocalTask() && all.byHost[on.Host] != nil {
		hosts = []host.Host{on.Host} // the hosts share a local task's steps, so one host's serve
	} else if !cube.IsLocalTask() && reference.On != nil {
		if hosts, err = e.Hooks.Hosts(askedOn.Host, reference.On); err != nil {
			return nil, err
		}
	}
	key := strings.Join(reference.On, ",")
	if len(hosts) == 1 { // a host's own name means itself, whatever its user and port
		key = "only " + hosts[0].Spec
	}
	key += reference.Where.Fingerprint()
	if all.sources[key] == nil {
		all.sources[key], err = all.placedOn(hosts, values.Inputs(manifest, reference.Where))
	}
	return all.sources[key], err
}

func (p *producers) placedOn(hosts []host.Host, where vars.Values) (*Group, error) {
	var candidates, sources []*Node
	for _, on := range hosts {
		candidates = append(candidates, p.byHost[on]...)
	}
	if hosts == nil {
		candidates = p.nodes
	}
	for _, node := range candidates {
		isLocal := node.Cube.IsLocalTask()
		if !node.isPlaced() || !node.has(where) || isLocal && sources != nil && sources[len(sources)-1].Values.Identity == node.Values.Identity {
			continue
		}
		if on := node.Host; !on.HasShell() && !isLocal && on.Spec != "" {
			return nil, fmt.Errorf("nopy cannot run a command on %s\nname its hosts one by one, or pass the value itself", on.Spec)
		}
		sources = append(sources, node)
	}
	pin(sources...)
	return &Group{sources}, nil
}

// has reports whether a step was planned with all of some values.
func (n *Node) has(inputs vars.Values) bool {
	for key, input := range inputs {
		if !input.Equal(n.Values.Variable(key).Input) {
			return false
		}
	}
	return true
}

func (e *expander) manifestWithOutput(reference vars.Reference) (*js.Manifest, error) {
	cube, err := e.Find(reference.Cube)
	if err != nil {
		return nil, err
	}
	manifest, err := e.Engine.ManifestOf(cube)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, output := range manifest.Outputs {
		keys = append(keys, output.Key)
	}
	if !slices.Contains(keys, reference.Key) {
		return nil, fmt.Errorf("%s has no such output\n%s", cube.ID, suggest.Hint(reference.Key, keys, "add it under outputs in "+cube.ManifestPath()))
	}
	for _, key := range reference.Where.Keys() {
		if !slices.Contains(cube.Keys, key) {
			return nil, fmt.Errorf("where names %s, which %s does not declare\n%s", key, cube.ID, suggest.Hint(key, cube.Keys, "narrow the steps by one of its variables"))
		}
	}
	return manifest, nil
}
