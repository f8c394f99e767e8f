package store

import (
	"slices"

	"nopy/model/host"
)

// hostIndex looks a session's records up by host, which spares a search for each host of a fleet.
type hostIndex struct {
	// of holds the slices that it was built from. It is rebuilt when one of them is replaced.
	of Session
	// hosts and listed hold the hosts by their bare names, and as they are written.
	hosts  host.Set
	listed map[string]bool
	// shared lists the positions of the records that serve every host, and own those that name one.
	shared []int
	own    map[string][]int
}

func (s *Session) index() *hostIndex {
	known := s.byHost
	if known != nil && isSame(known.of.Cubes, s.Cubes) && isSame(known.of.Hosts, s.Hosts) && isSame(known.of.OtherHosts, s.OtherHosts) {
		return known
	}
	made := &hostIndex{
		of:    Session{Cubes: s.Cubes, Hosts: s.Hosts, OtherHosts: s.OtherHosts},
		hosts: host.NewSet(s.AllHosts()), listed: map[string]bool{}, own: map[string][]int{},
	}
	for _, spec := range s.AllHosts() {
		made.listed[spec] = true
	}
	for position, record := range s.Cubes {
		if record.Hosts == nil {
			made.shared = append(made.shared, position)
		}
		for _, spec := range record.Hosts {
			made.own[spec] = append(made.own[spec], position)
		}
	}
	s.byHost = made
	return made
}

// isSame reports whether two slices are one, not merely equal.
func isSame[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (i *hostIndex) positionsOf(spec string) []int {
	positions := slices.Concat(i.shared, i.own[spec])
	slices.Sort(positions)
	return slices.Compact(positions)
}
