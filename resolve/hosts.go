package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nopy/model/host"
)

// anyHost is the name that hooks see in a preview that has no host.
const anyHost = "HOST"

// hostsFor returns the hosts that patterns choose among those of the config and of the run.
func (r *resolver) hostsFor(patterns []string) ([]host.Host, error) {
	key := strings.Join(patterns, ",")
	if hosts, known := r.selections[key]; known {
		return hosts, nil
	}
	specs, err := r.selector.Select(patterns)
	if err == nil {
		err = r.selector.CheckProfile(specs)
	}
	hosts := make([]host.Host, len(specs))
	for i := 0; err == nil && i < len(specs); i++ {
		hosts[i], err = host.Parse(specs[i])
	}
	if err != nil {
		return nil, err
	}
	r.selections[key] = hosts
	return hosts, nil
}

// hostsFrom is hostsFor as a step on some host means it: that host's own name is itself.
func (r *resolver) hostsFrom(own host.Host, patterns []string) ([]host.Host, error) {
	if slices.Equal(patterns, []string{cmp.Or(own.Name, anyHost)}) {
		return []host.Host{own}, nil
	}
	return r.hostsFor(patterns)
}

// graphsFor returns the graphs of the hosts that a request's `on` chooses, or reports why there are none.
func (r *resolver) graphsFor(entry listed, from *node) (graphs []*graph) {
	var hosts []host.Host
	var err error
	switch {
	case entry.recorded != nil:
		hosts = entry.recorded.hosts
	case from != nil:
		hosts, err = r.hostsFrom(from.Host, entry.On)
	default:
		hosts, err = r.hostsFor(entry.On)
	}
	if err != nil {
		r.report(fmt.Errorf("%s: on of %s: %w", entry.passedBy, entry.Cube, err))
	}
	for _, target := range hosts {
		graphs = append(graphs, r.graphOf(target))
	}
	return graphs
}

func specsOf(hosts []host.Host) []string {
	specs := make([]string, len(hosts))
	for i, target := range hosts {
		specs[i] = target.Spec
	}
	return specs
}

// NeedsHosts reports whether the request names something that runs on the hosts of --host.
// What a local task asks for shows only in the planning, as ErrNeedsHosts.
func (p Project) NeedsHosts(request Request) bool {
	if session := request.Replay; session != nil {
		return len(session.Hosts) > 0 || len(session.Stages)+len(session.OtherHosts) == 0
	}
	r := p.Planner(request).newResolver(context.Background(), nil)
	return slices.ContainsFunc(r.namedRoots(), func(named root) bool {
		return slices.ContainsFunc(named.list, func(entry listed) bool { return !hasOn(entry) && !r.isLocalTask(entry) })
	})
}

func (r *resolver) isLocalTask(entry listed) bool {
	cube := r.Catalog[entry.Cube]
	return cube != nil && cube.IsLocalTask()
}

// runGraphs returns the graphs of the hosts that --host names, or else one that stands in for them.
func (r *resolver) runGraphs() (graphs []*graph) {
	for _, target := range r.Hosts {
		graphs = append(graphs, r.graphOf(target))
	}
	switch {
	case graphs != nil:
		return graphs
	case r.Purpose == Deploy || r.Replay != nil:
		return []*graph{r.graphOf(host.None)}
	default:
		return []*graph{r.graphOf(host.Host{})}
	}
}

// checkHostsUsed refuses a --host that chooses nothing, since the user would take it to narrow the run.
func (r *resolver) checkHostsUsed() {
	switch onlyLocal := !slices.ContainsFunc(r.made, func(n *node) bool { return n.join == nil && !n.Cube.IsLocalTask() }); {
	case len(r.selector.Run) == 0 || r.usesRunHosts || r.Sampler || len(r.made) == 0:
	case onlyLocal && slices.Equal(r.Hosts, []host.Host{host.Here}):
	case onlyLocal || r.NoDeps:
		r.report(errors.New("no step would use --host, since these tasks run on this machine\nleave it out, or give a task remote: true"))
	default:
		r.report(errors.New("no step would use --host, since `on` gives each its hosts\nto deploy to only some of them, use --limit"))
	}
}
