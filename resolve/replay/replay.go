// Package replay reads a session as the roots of a plan and as one more source of its values, and writes a plan as a session.
//
// A replay is resolved like any run: dependencies and hooks run again, since they may pass secrets and an
// override may change them. Each request looks up its record (records.go). Older sessions are upgraded first (upgrade.go).
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"nopy/model/host"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/hooks"
	"nopy/resolve/values"
	"nopy/store"
)

// Replay is a session while one plan is made from it.
type Replay struct {
	ctx     context.Context
	session *store.Session
	// preview expands in silence, asks for nothing and has no override.
	preview    expand.Options
	recordSets map[host.Host]*recordSet
	// common holds the records for each host of the run that the session does not know.
	common []*record
	// lastSegment is the number of the last part of the recorded command line.
	lastSegment int
}

// Open gives the options the session's roots, hosts and records. It checks that the named cubes still exist.
func Open(ctx context.Context, session *store.Session, options *expand.Options) (*Replay, error) {
	r := &Replay{ctx: ctx, session: session, preview: previewOf(*options), recordSets: map[host.Host]*recordSet{}}
	var problems []error
	for _, recorded := range session.Cubes {
		// A step that was only reached is dropped once nothing asks for it.
		if options.Catalog[recorded.Key] == nil && !recorded.Reached {
			_, err := options.Find(recorded.Key)
			problems = append(problems, fmt.Errorf("%s: Cube from session not found. %w", recorded.Place, err))
		}
		for key, value := range recorded.Variables {
			options.Hooks.Settler.Mask(key, value) // a hand-written session may hold a secret
		}
		for _, named := range recorded.Named {
			r.lastSegment = max(r.lastSegment, min(named.Segment, expand.MaxSteps))
		}
	}
	segments, err := r.segments()
	options.Segments, options.OpenRecords = segments, r.openRecords
	options.OtherHosts, _ = parseHosts(session.OtherHosts) // they are only there so that what is dropped shows
	return r, errors.Join(append(problems, err)...)
}

// parseHosts returns the hosts that parse, and an error for the others.
func parseHosts(specs []string) (hosts []host.Host, problems error) {
	for _, spec := range specs {
		target, err := host.Parse(spec)
		problems = errors.Join(problems, err)
		if err == nil {
			hosts = append(hosts, target)
		}
	}
	return hosts, problems
}

// openRecords finds a host's records. A new host of the run has those that the recorded ones share, and any other new host has none.
func (r *Replay) openRecords(on *values.HostSources, isOfRun bool) expand.Records {
	var records []*record
	spec, isKnown := r.session.HostFor(on.Host)
	on.IsNew = !isKnown && isOfRun && on.Host != host.None
	switch {
	case isKnown, on.IsNew && len(r.session.Hosts) == 0:
		records = r.recordsOf(spec)
	case on.IsNew:
		records = r.commonRecords()
	}
	on.UserSecrets = map[string]bool{}
	for _, recorded := range records {
		for _, key := range recorded.Typed {
			on.UserSecrets[key] = r.preview.Hooks.Settler.Secrets.Keys[key] && recorded.Blank[key] == ""
		}
	}
	if on.IsNew && len(r.session.Hosts) > 0 {
		first, _ := host.Parse(r.session.Hosts[0]) // one that does not parse has no name
		on.TemplateHost = first.Name
	}
	set := newRecordSet(records, on.IsNew)
	set.userRequests = r.userRequestsOf(records)
	r.nameUnlinkedRecords(set, on)
	r.recordSets[on.Host] = set
	return set
}

func (r *Replay) recordsOf(spec string) (records []*record) {
	for position, stored := range r.session.RecordsOf(spec) {
		records = append(records, r.upgrade(stored, position))
	}
	return records
}

// commonRecords returns what the recorded hosts have in common.
func (r *Replay) commonRecords() []*record {
	if r.common != nil {
		return r.common
	}
	byID := map[string]*record{}
	for i, spec := range r.session.Hosts {
		for _, next := range r.recordsOf(spec) {
			if common := byID[next.ID]; common != nil {
				common.intersect(next)
				continue
			}
			if i > 0 {
				next.Position, next.Named, next.isUnlinked = -1, nil, false
			}
			byID[next.ID] = next
			r.common = append(r.common, next)
		}
	}
	return r.common
}

func (r *record) intersect(other *record) {
	for _, key := range slices.Concat(r.Variables.Keys(), other.Variables.Keys()) {
		if r.Variables[key].Equal(other.Variables[key]) || slices.Contains(r.PerHost, key) {
			continue
		}
		wasGiven := slices.Contains(r.Given, key) || slices.Contains(other.Given, key)
		if wasGiven && !slices.Contains(other.PerHost, key) && !slices.Contains(r.drawnDefaults, key) {
			r.Conflicting = append(r.Conflicting, key)
		}
		r.PerHost = append(slices.Clone(r.PerHost), key)
	}
}

// segments returns the command line that the session stands for.
func (r *Replay) segments() (segments []expand.Segment, problems error) {
	staged := make([]expand.Root, r.lastSegment+1)
	for i, recorded := range r.session.Stages {
		hosts, err := parseHosts(recorded.Hosts)
		problems = errors.Join(problems, err)
		request := expand.Request{Stage: &expand.Stage{Hosts: hosts, RequestOf: func(on *expand.Host) expand.Request { return r.requestIn(i+1, on.Host) }}}
		request.On, request.Parallel = recorded.Hosts, recorded.Parallel
		root := &staged[min(recorded.Segment, r.lastSegment)]
		root.Target, root.Requests = cmp.Or(root.Target, recorded.Target), append(root.Requests, request)
	}
	for number, root := range staged {
		if root.Requests != nil {
			segments = append(segments, expand.Given([]expand.Root{root}))
		} else {
			segments = append(segments, func(on *expand.Host) ([]expand.Root, error) { return r.rootsOf(on.Host, number) })
		}
	}
	return segments, problems
}

func (r *Replay) requestIn(stage int, on host.Host) expand.Request {
	for _, named := range r.recordSets[on].userRequests {
		if named.Stage == stage {
			return named.request
		}
	}
	return expand.Request{}
}

func (r *Replay) rootsOf(on host.Host, segment int) (roots []expand.Root, _ error) {
	set := r.recordSets[on]
	if set.records == nil && len(r.session.Cubes) > 0 {
		return nil, fmt.Errorf("%s: no step of the session is for the host %s\nadd it to the hosts of the steps that it should run", r.session.Cubes[0].Place, on.Spec)
	}
	for _, named := range set.userRequests {
		if named.Segment == segment {
			roots = append(roots, named.root())
		}
	}
	return roots, nil
}

// userRequest is one time that the user asked for a step of the replayed session.
type userRequest struct {
	store.UserRequest
	request expand.Request
}

func newUserRequest(recorded *record, named store.UserRequest) userRequest {
	request := expand.Request{Record: &recorded.Record, Entries: map[string]string{}}
	request.Cube, request.Params, request.Place = recorded.Key, vars.Values{}, "target "+named.Target
	for _, key := range named.Params {
		if value := recorded.Variables[key]; value != "" {
			request.Params[key] = value
		}
		if named.Target != "" {
			request.Entries[key] = fmt.Sprintf("%s: the recorded entry of the target %q", recorded.Place, named.Target)
		}
	}
	return userRequest{named, request}
}

func (n userRequest) root() expand.Root {
	return expand.Root{Target: n.Target, Requests: []expand.Request{n.request}}
}

func (r *Replay) userRequestsOf(records []*record) (userRequests []userRequest) {
	for _, recorded := range records {
		for _, named := range recorded.Named {
			userRequests = append(userRequests, newUserRequest(recorded, named))
		}
	}
	slices.SortStableFunc(userRequests, func(a, b userRequest) int { return cmp.Compare(a.Position, b.Position) })
	unusedEntries := map[string][]expand.Request{}
	for _, named := range userRequests {
		if r.preview.IsTarget(named.Target) && len(named.request.Params) < len(named.Params) {
			unusedEntries[named.Target] = r.addSecretsOfTarget(named, unusedEntries[named.Target])
		}
	}
	return userRequests
}

// addSecretsOfTarget completes the recorded parameters of an entry from the target as it is now. Each entry serves once.
func (r *Replay) addSecretsOfTarget(named userRequest, unused []expand.Request) (stillUnused []expand.Request) {
	params := named.request.Params
	isEntry := func(entry expand.Request) bool {
		return entry.Cube == named.request.Cube && !slices.ContainsFunc(named.Params, func(key string) bool {
			return entry.Params[key] == "" || params[key] != "" && !params[key].SameText(entry.Params[key])
		})
	}
	if !slices.ContainsFunc(unused, isEntry) {
		unused, _ = r.preview.Flatten(hooks.Request{Spec: vars.Spec{Cube: named.Target}}, nil) // a secret that it cannot give is missing
	}
	i := slices.IndexFunc(unused, isEntry)
	if i < 0 {
		return unused
	}
	for _, key := range named.Params {
		params[key] = cmp.Or(params[key], unused[i].Params[key])
	}
	return slices.Delete(unused, i, i+1)
}
