package resolve

import (
	"cmp"
	"context"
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

// NeedsHosts reports whether any of the request's steps would run on the hosts that --host names.
func (p Project) NeedsHosts(request Request) bool {
	if session := request.Replay; session != nil {
		return session.Stages == nil || len(session.Hosts) > 0
	}
	r := p.Planner(request).newResolver(context.Background(), nil)
	return slices.ContainsFunc(r.namedRoots(), func(named root) bool {
		return !named.staged() || slices.ContainsFunc(named.list, func(entry listed) bool { return !hasOn(entry) })
	})
}
