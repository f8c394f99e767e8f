package replay

import (
	"cmp"
	"maps"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/values"
)

// record is a step of the session, with what it takes to find it.
type record struct {
	values.Record
	// A loose record has no id that a request would have. It answers to any that agrees with what the file spells.
	isLoose bool
	spelled vars.Values
	// drawnDefaults lists the keys that count as given, although each host may just have drawn its own default.
	drawnDefaults []string
}

// memory hands out one host's records.
type memory struct {
	records    []*record
	namings    []naming
	isNewHost  bool
	hasLoose   bool
	formerHost string

	byCube map[string][]*record
	// byStem holds the uses of each stem that no request has taken yet, in the order of their counts.
	byStem map[string][]use
	// firstOfStem serves requests that only borrow a record.
	firstOfStem map[string]*record
	// taken holds the records that a request has taken, and used also those that one has borrowed.
	taken, used map[*values.Record]bool
}

type use struct {
	count  int
	record *record
}

func newMemory(records []*record, isNewHost bool) *memory {
	m := &memory{
		records: records, isNewHost: isNewHost, byCube: map[string][]*record{}, byStem: map[string][]use{}, firstOfStem: map[string]*record{},
		taken: map[*values.Record]bool{}, used: map[*values.Record]bool{},
	}
	for _, recorded := range records {
		m.byCube[recorded.Key] = append(m.byCube[recorded.Key], recorded)
		if recorded.isLoose {
			m.hasLoose = true
			continue
		}
		for _, name := range append([]string{recorded.ID}, recorded.Aliases...) {
			stem, count := plan.SplitName(recorded.Key, name)
			m.byStem[stem] = append(m.byStem[stem], use{count, recorded})
		}
	}
	for stem, uses := range m.byStem {
		slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.count, b.count) })
		m.firstOfStem[stem] = uses[0].record
	}
	return m
}

func (m *memory) FormerHost() string { return m.formerHost }

func (m *memory) inStage(stage int) (expand.Request, bool) {
	i := slices.IndexFunc(m.namings, func(named naming) bool { return named.Stage == stage })
	if i < 0 {
		return expand.Request{}, false
	}
	return m.namings[i].request, true
}

// Take finds a record by its id, and else by its parameters.
func (m *memory) Take(lookup expand.Lookup) *values.Record {
	stem := plan.Stem(lookup.Cube, lookup.Params)
	if lookup.Borrows && !m.isNewHost {
		return m.use(m.firstOfStem[stem])
	}
	found := lookup.Named
	if i := slices.IndexFunc(m.byStem[stem], func(next use) bool { return found == nil || &next.record.Record == found }); i >= 0 {
		found = &m.byStem[stem][i].record.Record
		m.byStem[stem] = slices.Delete(m.byStem[stem], i, i+1)
	}
	if found == nil {
		found = m.use(m.withoutID(lookup))
	}
	// Before steps had ids, any step that agreed met an after hook's request, so that step's values are the request's own.
	if i := slices.IndexFunc(lookup.Agreeing, func(other *values.Record) bool { return other.GivenIsGuessed }); found == nil && i >= 0 {
		found = lookup.Agreeing[i]
	}
	m.taken[found], m.used[found] = true, true
	return found
}

func (m *memory) use(found *record) *values.Record {
	if found == nil {
		return nil
	}
	m.used[&found.Record] = true
	return &found.Record
}

// HasLooseRecord reports whether a record without an id waits for a request.
func (m *memory) HasLooseRecord(lookup expand.Lookup) bool {
	return m.hasLoose && slices.ContainsFunc(m.byCube[lookup.Cube], func(r *record) bool { return m.isFreeFor(r, lookup) })
}

func (m *memory) isFreeFor(r *record, lookup expand.Lookup) bool {
	return r.isLoose && !m.taken[&r.Record] && r.agrees(lookup)
}

func (m *memory) withoutID(lookup expand.Lookup) *record {
	records := m.byCube[lookup.Cube]
	i := slices.IndexFunc(records, func(r *record) bool { return r.wasAskedAlike(lookup) && !m.taken[&r.Record] })
	if i < 0 && m.hasLoose {
		i = slices.IndexFunc(records, func(r *record) bool { return m.isFreeFor(r, lookup) })
	}
	if i < 0 {
		return nil
	}
	return records[i]
}

// wasAskedAlike reports whether the record's id differs only because a parameter counted in one run and not in the other:
// it has become a secret, or the session is from before drawn parameters were marked.
func (r *record) wasAskedAlike(lookup expand.Lookup) bool {
	countsDiffer := func(key string) bool {
		_, isDrawn := lookup.Drawn[key]
		isSecret, wasSecret := lookup.Params[key] == vars.Unknown, r.Value(key) == ""
		return isSecret != wasSecret || !isSecret && isDrawn != slices.Contains(r.Drawn, key)
	}
	if len(r.Params) != len(lookup.Params) || !slices.ContainsFunc(r.Params, countsDiffer) {
		return false
	}
	theirs, ours := r.Passed(), maps.Clone(lookup.Params)
	for key, value := range lookup.Params {
		_, isDrawn := lookup.Drawn[key]
		if theirs[key] != "" && (theirs[key] == vars.Unknown || value == vars.Unknown || isDrawn) {
			theirs[key], ours[key] = vars.Unknown, vars.Unknown
		}
	}
	return plan.Stem(r.Key, theirs) == plan.Stem(r.Key, ours)
}

// agrees reports whether the record has no other value for any of the parameters.
func (r *record) agrees(lookup expand.Lookup) bool {
	for key, value := range lookup.Params {
		_, isDrawn := lookup.Drawn[key]
		if !isDrawn && r.spelled[key] != "" && value != vars.Unknown && !r.spelled[key].SameText(value) {
			return false
		}
	}
	return true
}
