package replay

import (
	"cmp"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/values"
)

// record is a step of the session, with what it takes to find it.
type record struct {
	values.Record
	// An unlinked record has no usable id. It serves any request that agrees with its values as they are written in the file.
	isUnlinked bool
	written    vars.Values
	// drawnDefaults lists the keys that count as given, although each host may just have drawn its own default.
	drawnDefaults []string
}

// recordSet hands out one host's records.
type recordSet struct {
	records      []*record
	userRequests []userRequest
	isNewHost    bool

	byCube, unlinkedByCube map[string][]*record
	// byStem holds a record for each use of a stem, in the order of their counts. free holds those that no request has taken yet.
	byStem, free map[string][]use
	// taken holds the records that no further request can take, and used those that one has taken or borrowed.
	taken, used map[*values.Record]bool
}

type use struct {
	count  int
	record *values.Record
}

func newRecordSet(records []*record, isNewHost bool) *recordSet {
	set := &recordSet{
		records: records, isNewHost: isNewHost, byCube: map[string][]*record{}, unlinkedByCube: map[string][]*record{},
		byStem: map[string][]use{}, free: map[string][]use{}, taken: map[*values.Record]bool{}, used: map[*values.Record]bool{},
	}
	for _, recorded := range records {
		set.byCube[recorded.Key] = append(set.byCube[recorded.Key], recorded)
		if recorded.isUnlinked {
			set.unlinkedByCube[recorded.Key] = append(set.unlinkedByCube[recorded.Key], recorded)
			continue
		}
		for _, name := range append([]string{recorded.ID}, recorded.Aliases...) {
			stem, count := plan.SplitName(recorded.Key, name)
			set.byStem[stem] = append(set.byStem[stem], use{count, &recorded.Record})
		}
	}
	for stem, uses := range set.byStem {
		slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(a.count, b.count) })
		set.free[stem] = slices.Clone(uses)
	}
	return set
}

// Take finds a record by its id, and else by its parameters.
func (set *recordSet) Take(lookup expand.Lookup) *values.Record {
	stem := plan.Stem(lookup.Cube, lookup.Params)
	if lookup.Borrows && !set.isNewHost {
		if set.byStem[stem] == nil {
			return nil
		}
		set.used[set.byStem[stem][0].record] = true
		return set.byStem[stem][0].record
	}
	found := lookup.Named
	if i := slices.IndexFunc(set.free[stem], func(next use) bool { return found == nil || next.record == found }); i >= 0 {
		found = set.free[stem][i].record
		set.free[stem] = slices.Delete(set.free[stem], i, i+1)
	}
	if found == nil {
		isAlike := func(r *record) bool { return !set.taken[&r.Record] && r.wasAskedAlike(lookup) }
		found = cmp.Or(first(set.byCube[lookup.Cube], isAlike), set.UnlinkedRecord(lookup))
	}
	set.taken[found], set.used[found] = true, true
	return found
}

// UnlinkedRecord returns the first record without an id that waits for a request, or nil.
func (set *recordSet) UnlinkedRecord(lookup expand.Lookup) *values.Record {
	return first(set.unlinkedByCube[lookup.Cube], func(r *record) bool { return !set.taken[&r.Record] && r.agrees(lookup) })
}

func first(records []*record, fits func(*record) bool) *values.Record {
	if i := slices.IndexFunc(records, fits); i >= 0 {
		return &records[i].Record
	}
	return nil
}

// wasAskedAlike reports whether the record's id differs only because a parameter counted in one run and not in the other:
// it has become a secret, or the session is from before drawn parameters were marked.
func (r *record) wasAskedAlike(lookup expand.Lookup) bool {
	countsDiffer := false
	for _, key := range r.Params {
		_, isDrawn := lookup.Drawn[key]
		isSecret, wasSecret, wasDrawn := lookup.Params[key] == vars.Unknown, r.Variables[key] == "", slices.Contains(r.Drawn, key)
		isUnlike := !isSecret && !wasSecret && !isDrawn && !wasDrawn && !r.Variables[key].SameText(lookup.Params[key])
		if lookup.Params[key] == "" || isUnlike {
			return false
		}
		countsDiffer = countsDiffer || isSecret != wasSecret || !isSecret && isDrawn != wasDrawn
	}
	return countsDiffer && len(r.Params) == len(lookup.Params)
}

// agrees reports whether the record has no other value for any of the parameters.
func (r *record) agrees(lookup expand.Lookup) bool {
	for key, value := range lookup.Params {
		_, isDrawn := lookup.Drawn[key]
		if !isDrawn && r.written[key] != "" && value != vars.Unknown && !r.written[key].SameText(value) {
			return false
		}
	}
	return true
}
