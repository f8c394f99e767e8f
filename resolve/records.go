package resolve

import (
	"cmp"
	"maps"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/store"
)

// record is one step of the replayed session.
type record struct {
	store.Record
	// position is its place among its host's records, or -1 for a new host's record that the first host lacks.
	position int
	// disputed lists, for a new host, the keys on which the recorded hosts disagree although a person gave the value.
	disputed []string
}

// value returns the recorded value of a key, or "". A nil record has none.
func (r *record) value(key string) vars.Value {
	if r == nil {
		return ""
	}
	return r.Variables[key]
}

// records finds one host's records by the ids that they answer to. It is nil outside a replay.
type records struct {
	all []*record
	// byStem holds the uses of each stem that no request has taken yet, in the order of their counts.
	byStem map[string][]use
	// unlinked holds, by cube, the entries that do not say who asked for them, and that a request may still take.
	unlinked map[string][]*record
	taken    map[*record]bool
	// firstOfStem serves requests that only borrow a record.
	firstOfStem map[string]*record
	namings     []naming
}

type use struct {
	count  int
	record *record
}

func indexRecords(all []*record) *records {
	index := &records{all: all, byStem: map[string][]use{}, unlinked: map[string][]*record{}, taken: map[*record]bool{}, firstOfStem: map[string]*record{}}
	for _, recorded := range all {
		if recorded.Unlinked() {
			index.unlinked[recorded.Key] = append(index.unlinked[recorded.Key], recorded)
			continue
		}
		for _, name := range append([]string{recorded.ID}, recorded.Aliases...) {
			stem, count := plan.SplitName(recorded.Key, name)
			index.byStem[stem] = append(index.byStem[stem], use{count, recorded})
		}
	}
	for stem, uses := range index.byStem {
		slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.count, b.count) })
		index.firstOfStem[stem] = uses[0].record
	}
	return index
}

// take returns the record for the next use of a request, or nil. The record of a named step is known already.
func (r *records) take(cube string, params vars.Values, drawn map[string]string, named *record) *record {
	if r == nil {
		return nil
	}
	stem, found := plan.Stem(cube, params), named
	if i := slices.IndexFunc(r.byStem[stem], func(next use) bool { return named == nil || next.record == named }); i >= 0 {
		found = r.byStem[stem][i].record
		r.byStem[stem] = slices.Delete(r.byStem[stem], i, i+1)
	}
	if found == nil {
		found = cmp.Or(r.askedAlike(cube, params, drawn), r.unlinkedThatAgrees(cube, params, drawn))
	}
	r.taken[found] = true
	return found
}

// askedAlike finds a record whose id differs only because a parameter counted in one run and not in the other:
// it has become a secret, or the session is from before drawn parameters were marked.
func (r *records) askedAlike(cube string, params vars.Values, drawn map[string]string) *record {
	for _, recorded := range r.all {
		if recorded.Key != cube || len(recorded.Params) != len(params) || r.taken[recorded] {
			continue
		}
		theirs, ours, countsDiffer := recorded.Passed(), maps.Clone(params), false
		for key := range params {
			_, isDrawn := drawn[key]
			isSecret, wasSecret := params[key] == vars.Unknown, recorded.value(key) == ""
			countsDiffer = countsDiffer || isSecret != wasSecret || !isSecret && isDrawn != slices.Contains(recorded.Drawn, key)
			if theirs[key] != "" && (theirs[key] == vars.Unknown || isSecret || isDrawn) {
				theirs[key], ours[key] = vars.Unknown, vars.Unknown
			}
		}
		if countsDiffer && plan.Stem(cube, theirs) == plan.Stem(cube, ours) {
			return recorded
		}
	}
	return nil
}

// unlinkedThatAgrees finds the first entry that no request has taken, and that has no other value for any of the parameters.
func (r *records) unlinkedThatAgrees(cube string, params vars.Values, drawn map[string]string) *record {
	for _, recorded := range r.unlinked[cube] {
		if !r.taken[recorded] && !slices.ContainsFunc(params.Keys(), func(key string) bool {
			_, isDrawn := drawn[key]
			return !isDrawn && recorded.value(key) != "" && params[key] != vars.Unknown && !sameText(recorded.value(key), params[key])
		}) {
			return recorded
		}
	}
	return nil
}

// sameText reports whether two values are equal, or spelled alike as 80 and "80" are.
func sameText(a, b vars.Value) bool { return a.Equal(b) || a.Plain() == b.Plain() }

// hasOwnRecord reports whether a record waits for the request, which would not run if a step that the user named met the request.
func (g *graph) hasOwnRecord(wanted *draft) bool {
	if wanted.named != nil || g.records == nil || g.records.unlinked[wanted.cube.ID] == nil {
		return wanted.named != nil
	}
	inputs := wanted.paramInputs()
	isMet := slices.ContainsFunc(g.byCube[wanted.cube], func(step *node) bool { return !step.asking.named && step.agrees(inputs) })
	return !isMet && g.records.unlinkedThatAgrees(wanted.cube.ID, inputs, wanted.drawn) != nil
}

// stepOfRecord returns a step that has the values of a record, and that fits.
func (g *graph) stepOfRecord(recorded *record, fits func(*node) bool) *node {
	for i := 0; recorded != nil && i < len(g.byCube[g.Catalog[recorded.Key]]); i++ {
		if step := g.byCube[g.Catalog[recorded.Key]][i]; step.asking.record == recorded && fits(step) {
			return step
		}
	}
	return nil
}

// recordFromBeforeIDs serves an after hook in a session without ids. When that was
// recorded, any step that agreed met the request, so that step's values are the request's own.
func (g *graph) recordFromBeforeIDs(wanted *draft) *record {
	inputs := wanted.paramInputs()
	for _, step := range g.byCube[wanted.cube] {
		if recorded := step.asking.record; recorded != nil && recorded.GivenIsGuessed && step.agrees(inputs) {
			return recorded
		}
	}
	return nil
}

// recordsOf returns the records of one of the session's hosts.
func (r *resolver) recordsOf(spec string) []*record {
	var all []*record
	for position, stored := range r.Replay.RecordsOf(spec) {
		all = append(all, &record{Record: stored, position: position})
	}
	return all
}

// commonRecords returns, for a host that the session does not know, what the recorded hosts have in common.
func (r *resolver) commonRecords(spec string) []*record {
	if len(r.Replay.Hosts) == 0 {
		return r.recordsOf(spec)
	}
	if r.recordsForNewHosts != nil {
		return r.recordsForNewHosts
	}
	byID := map[string]*record{}
	for i, recordedHost := range r.Replay.Hosts {
		for _, next := range r.recordsOf(recordedHost) {
			if common := byID[next.ID]; common != nil {
				common.keepWhatAgrees(next)
				continue
			}
			if i > 0 {
				next.position, next.Named, next.Reached = -1, nil, true
			}
			byID[next.ID], r.recordsForNewHosts = next, append(r.recordsForNewHosts, next)
		}
	}
	return r.recordsForNewHosts
}

func (r *record) keepWhatAgrees(other *record) {
	for _, key := range slices.Concat(r.Variables.Keys(), other.Variables.Keys()) {
		if r.Variables[key].Equal(other.Variables[key]) || slices.Contains(r.PerHost, key) {
			continue
		}
		if !slices.Contains(other.PerHost, key) && (slices.Contains(r.Given, key) || slices.Contains(other.Given, key)) {
			r.disputed = append(r.disputed, key)
		}
		r.PerHost = append(slices.Clone(r.PerHost), key)
	}
}
