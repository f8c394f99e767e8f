// Package store keeps what nopy remembers: sessions, the history and the journal.
//
// A session is a full snapshot of a run's values, less its secrets. The history
// lists a folder's latest sessions, for replays. The journal holds each run's
// events, for resuming. Files of earlier versions and of the TypeScript nopy
// open unchanged, as all that is new lives in optional fields.
package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Version is the version of the session format.
const Version = "1.0.0"

// The ways to log in. MethodConnector leaves it to a connector such as @docker.
const (
	MethodKey       = "ssh-key"
	MethodPassword  = "password"
	MethodConnector = "ssh"
)

// Session is a recorded run.
type Session struct {
	Version   string      `json:"version"`
	Name      string      `json:"name"`
	Timestamp string      `json:"timestamp"`
	Cubes     []Record    `json:"cubes"`
	Hosts     []string    `json:"hosts"`
	Env       vars.Values `json:"env"`
	Auth      Auth        `json:"auth"`

	Profile string `json:"profile,omitempty"`
	// OtherHosts are those that only `on` reached, and LeftOut those that --limit left out.
	OtherHosts []string `json:"otherHosts,omitempty"`
	LeftOut    []string `json:"leftOut,omitempty"`
	Stages     []Stage  `json:"stages,omitempty"`
	// Within holds the patterns of --limit for each inventory that it narrowed.
	Within map[string][]string `json:"within,omitempty"`
	plan.Part
	// NoDeps tells that only the named cubes ran.
	NoDeps bool `json:"noDeps,omitempty"`
	// Removal marks the run of `nopy uninstall`, which only a journal holds.
	Removal bool `json:"removal,omitempty"`

	byHost *hostIndex
}

// Stage is one entry of a named target that uses `on`. One without hosts ran on those of the session.
type Stage struct {
	Target   string   `json:"target"`
	Segment  int      `json:"segment,omitempty"`
	Hosts    []string `json:"hosts,omitempty"`
	Parallel string   `json:"parallel,omitempty"`
}

// Auth says how the run logged in, but never with what password.
type Auth struct {
	Method   string `json:"method"`
	Username string `json:"username,omitempty"`
	Port     int    `json:"port,omitempty"`
	KeyFile  string `json:"keyFile,omitempty"`
}

// Record is one step of a session.
type Record struct {
	Key       string      `json:"key"`
	Variables vars.Values `json:"variables"`
	// ID and Aliases are the step's, less the host.
	ID      string   `json:"id,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
	// Hosts limits the step to some of the session's hosts.
	Hosts []string `json:"hosts,omitempty"`
	// Named lists each time that the user asked for this step.
	Named []UserRequest `json:"named,omitempty"`
	// Reached is true for a step that only a dependency or a hook asked for.
	Reached bool `json:"reached,omitempty"`
	// Params lists the keys that a dependency, hook or target passed, and Drawn those of them that came from the clock or a random number.
	Params []string `json:"params,omitempty"`
	Drawn  []string `json:"drawn,omitempty"`
	// Given lists the keys whose values a person gave.
	Given []string `json:"given,omitempty"`
	// Defaults lists the keys that nothing above the schema's default had set.
	Defaults []string `json:"defaults,omitempty"`
	// PerHost lists the keys whose values suit no other host.
	PerHost []string `json:"perHost,omitempty"`
	// AsIs lists the keys whose values must not be transformed again.
	AsIs []string `json:"asIs,omitempty"`
	// Withheld lists the keys left out as secret, and Blank the secrets that were empty.
	Withheld []string    `json:"withheld,omitempty"`
	Blank    vars.Values `json:"blank,omitempty"`
	// Typed lists the secrets that a person gave, and for which the config cannot stand in.
	Typed []string `json:"typed,omitempty"`

	// Place is the file and line that the record was read from.
	Place string `json:"-"`
	// GivenIsGuessed is true where the file does not say who gave a value, so Given may list defaults too.
	GivenIsGuessed bool `json:"-"`
}

// UserRequest is one request by the user for a step.
type UserRequest struct {
	Position int      `json:"position"`
	Target   string   `json:"target,omitempty"`
	Params   []string `json:"params,omitempty"`
	// Segment numbers the parts of the command line: each target with stages is a part of its own.
	// Stage is a position in the session's Stages, counted from 1.
	Segment int `json:"segment,omitempty"`
	Stage   int `json:"stage,omitempty"`
}

// Unlinked reports whether the record does not say who asked for its step. Such
// a one was written by hand or by the TypeScript nopy.
func (r *Record) Unlinked() bool { return r.Named == nil && !r.Reached }

// Passed returns the recorded parameters as they count for an id.
func (r *Record) Passed() vars.Values {
	params := vars.Values{}
	for _, key := range r.Params {
		params[key] = r.Variables[key]
		if params[key] == "" || slices.Contains(r.Drawn, key) {
			params[key] = vars.Unknown
		}
	}
	return params
}

// ListsNamedCubes reports whether the session knows which cubes the user named.
func (s *Session) ListsNamedCubes() bool {
	return slices.ContainsFunc(s.Cubes, func(record Record) bool { return len(record.Named) > 0 })
}

// AllHosts returns each host that has steps.
func (s *Session) AllHosts() []string { return slices.Concat(s.Hosts, s.OtherHosts) }

// HostFor returns the session's name for a host, whichever user it is written with.
func (s *Session) HostFor(target host.Host) (spec string, known bool) {
	index := s.index()
	if index.listed[target.Spec] {
		return target.Spec, true
	}
	for _, member := range index.hosts[target.Name] {
		if target.GoesBy(member.Spec) {
			return member.Spec, true
		}
	}
	return target.Spec, false
}

// RecordsOf returns the steps of one of the session's hosts. Those without an id of their own get one.
func (s *Session) RecordsOf(spec string) []Record {
	var records []Record
	names := plan.Names{}
	for _, position := range s.index().positionsOf(spec) {
		record := s.Cubes[position]
		record.Hosts = nil
		if record.ID != "" {
			record.ID = names.Next(record.ID) // a record that was copied by hand is another step
		}
		records = append(records, record)
	}
	for i := range records {
		if record := &records[i]; record.ID == "" {
			record.ID = names.Next(plan.Stem(record.Key, record.Passed()))
		}
	}
	return records
}

// SetRecords gives each of the hosts its steps. Hosts with the same steps share them, so a fleet's session stays small.
func (s *Session) SetRecords(recordsOf func(spec string) []Record) {
	var lists [][]Record
	var sharers [][]string
	positions := map[string]int{}
	for _, spec := range s.AllHosts() {
		records := recordsOf(spec)
		identity, _ := json.Marshal(records) // records hold only plain data
		position, known := positions[string(identity)]
		if !known {
			position = len(lists)
			positions[string(identity)] = position
			lists = append(lists, records)
			sharers = append(sharers, nil)
		}
		sharers[position] = append(sharers[position], spec)
	}
	s.Cubes = []Record{}
	for i, records := range lists {
		for _, record := range records {
			if len(lists) > 1 {
				record.Hosts = sharers[i]
			}
			s.Cubes = append(s.Cubes, record)
		}
	}
}

// IsModule reports whether a session file is a JavaScript module, not JSON.
func IsModule(path string) bool {
	return strings.HasSuffix(path, ".mjs") || strings.HasSuffix(path, ".js")
}

// Save writes the session to a file, as a module where the name asks for one.
func (s *Session) Save(path string) error {
	text := vars.Indented(s, "")
	if IsModule(path) {
		text = "export default " + text + ";"
	}
	if err := writePrivate(path, []byte(text+"\n")); err != nil {
		return fmt.Errorf("cannot save the session to %s: %w\nname a file in a folder that you can write to", path, err)
	}
	return nil
}
