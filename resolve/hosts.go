package resolve

import (
	"cmp"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/project/config"
	"nopy/resolve/expand"
	"nopy/resolve/hooks"
)

// NeedsHosts reports whether the request names something that runs on the hosts of --host.
// What a local task asks for shows only in the planning, as ErrNeedsHosts.
func (p Project) NeedsHosts(request Request) bool {
	if session := request.Replay; session != nil {
		return len(session.Hosts) > 0 || len(session.Stages)+len(session.OtherHosts) == 0
	}
	roots, _ := p.namedRoots(request) // the planning reports its problems
	return slices.ContainsFunc(roots, func(root expand.Root) bool {
		return slices.ContainsFunc(root.Requests, func(asked expand.Request) bool { return asked.On == nil && !p.names().IsLocalTask(asked) })
	})
}

// hostsOrStandIn returns the hosts of the run, or else one that stands in for them.
func (r Request) hostsOrStandIn() []host.Host {
	switch {
	case len(r.Hosts) > 0:
		return r.Hosts
	case r.Purpose == Deploy || r.Replay != nil:
		return []host.Host{host.None}
	default:
		return []host.Host{{}}
	}
}

// realHosts returns the hosts of the run, less the one that stands in for any in a preview.
func (r Request) realHosts() []string {
	return slices.DeleteFunc(host.Specs(r.Hosts), func(spec string) bool { return spec == "" })
}

// selection finds the hosts that patterns choose among those of the config and of the run.
type selection struct {
	selector *config.Selector
	known    map[string][]host.Host
}

func newSelection(conf *config.Config, request Request) selection {
	run := request.realHosts()
	return selection{&config.Selector{Config: conf, Run: run, SpelledOut: run}, map[string][]host.Host{}}
}

// choose reads patterns as a step on some host means them: that host's own name is itself.
func (s selection) choose(own host.Host, patterns []string) ([]host.Host, error) {
	key := strings.Join(patterns, ",")
	if len(patterns) == 1 && key == cmp.Or(own.Name, hooks.AnyHost) {
		return []host.Host{own}, nil
	}
	if hosts, isKnown := s.known[key]; isKnown {
		return hosts, nil
	}
	specs, err := s.selector.Select(patterns)
	if err == nil {
		err = s.selector.CheckProfile(specs)
	}
	hosts := make([]host.Host, len(specs))
	for i := 0; err == nil && i < len(specs); i++ {
		hosts[i], err = host.Parse(specs[i])
	}
	if err != nil {
		return nil, err
	}
	s.known[key] = hosts
	return hosts, nil
}

// hostsInRun returns those of some hosts that --limit, or else the limit of the replayed run, does not leave out.
func (p *Planner) hostsInRun(specs []string) []string {
	request := p.Request
	selector := &config.Selector{Config: p.project.Config, Run: slices.Concat(specs, request.realHosts())}
	return slices.DeleteFunc(slices.Clone(specs), func(spec string) bool {
		if request.Limit == nil && request.Replay != nil {
			return slices.Contains(request.Replay.LeftOut, spec)
		}
		return spec != host.Local && !selector.Keeps(request.Limit, spec)
	})
}
