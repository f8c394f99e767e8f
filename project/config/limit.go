package config

import (
	"slices"
	"strings"

	"nopy/model/host"
)

// Limit is what the patterns of --limit make of a run's hosts.
type Limit struct {
	Hosts []string
	// Within holds the patterns that only pyinfra can match, for each inventory that they narrow. One with ! leaves hosts out.
	Within map[string][]string
}

// Limit narrows the hosts of the run. A pattern that fits none of them is about the groups and hosts in its inventories.
func (s *Selector) Limit(patterns, inventories []string) (limit Limit, err error) {
	var ofRun, choosing, excluding []string
	for _, pattern := range splitPatterns(patterns) {
		name, excludes := strings.CutPrefix(pattern, "!")
		if len(inventories) == 0 || s.isAboutRun(name) {
			ofRun = append(ofRun, pattern)
			continue
		}
		names, err := expandRanges(pattern)
		if err != nil {
			return limit, err
		}
		if excludes {
			excluding = append(excluding, names...)
		} else {
			choosing = append(choosing, names...)
		}
	}
	withInventories := ofRun
	if choosing != nil {
		withInventories = slices.Concat(ofRun, inventories)
	}
	if limit.Hosts, err = s.choose(withInventories); err != nil {
		return limit, err
	}
	limit.Within = map[string][]string{}
	for _, inventory := range inventories {
		within := slices.Concat(choosing, excluding)
		if slices.ContainsFunc(ofRun, func(pattern string) bool { return s.fits(pattern, inventory) }) {
			within = excluding
		}
		if len(within) > 0 && slices.Contains(limit.Hosts, inventory) {
			limit.Within[inventory] = within
		}
	}
	if len(limit.Within) == 0 && len(choosing)+len(excluding) > 0 {
		limit.Hosts, err = s.Select(patterns) // no inventory is left to tell of a mistake
	}
	return limit, err
}

// Keeps reports whether the patterns of --limit leave a host in the run. Limit is what finds their mistakes.
func (s *Selector) Keeps(patterns []string, spec string) bool {
	anyChooses, isChosen := false, false
	for _, pattern := range splitPatterns(patterns) {
		name, excludes := strings.CutPrefix(pattern, "!")
		fits := s.fits(name, spec)
		if excludes && fits {
			return false
		}
		anyChooses, isChosen = anyChooses || !excludes, isChosen || fits
	}
	return isChosen || !anyChooses
}

func (s *Selector) isAboutRun(pattern string) bool {
	return pattern == "" || host.IsInventory(pattern) || s.fits(pattern, s.Run...)
}

// fits reports whether a pattern chooses any of some hosts.
func (s *Selector) fits(pattern string, specs ...string) bool {
	hosts, _ := s.match(pattern, false, nil) // a pattern with a mistake chooses none
	return slices.ContainsFunc(specs, host.NewSet(hosts).Covers)
}
