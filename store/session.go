// Package store reads and writes sessions and the history. A session is a full
// snapshot of a run's values, less its secrets. Files of the TypeScript nopy
// open unchanged, as all that is new lives in optional fields.
package store

import (
	"fmt"
	"slices"
	"strings"

	"nopy/internal/jsonfile"
	"nopy/model/host"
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
	// Hosts limits the step to some of the session's hosts.
	Hosts []string `json:"hosts,omitempty"`
	// Named lists each time that the user asked for this step.
	Named []Naming `json:"named,omitempty"`
	// Reached is true for a step that only a dependency or a hook asked for.
	Reached bool `json:"reached,omitempty"`
	// Params lists the keys that a dependency, hook or target passed.
	Params []string `json:"params,omitempty"`
	// PerHost lists the keys whose values suit no other host.
	PerHost []string `json:"perHost,omitempty"`
	// AsIs lists the keys whose values must not be transformed again.
	AsIs []string `json:"asIs,omitempty"`
	// Withheld lists the keys left out as secret, and Blank the secrets that were empty.
	Withheld []string    `json:"withheld,omitempty"`
	Blank    vars.Values `json:"blank,omitempty"`
	// Typed lists those of them that a person gave, for which the config cannot stand in.
	Typed []string `json:"typed,omitempty"`
	// Place is the file and line that the record was read from.
	Place string `json:"-"`
}

// Naming is one request by the user for a step.
type Naming struct {
	Position int      `json:"position"`
	Target   string   `json:"target,omitempty"`
	Params   []string `json:"params,omitempty"`
}

// SaysNamed reports whether the session knows which cubes the user named. One
// that does not was written by hand or by the TypeScript nopy.
func (s *Session) SaysNamed() bool {
	return slices.ContainsFunc(s.Cubes, func(record Record) bool { return len(record.Named) > 0 })
}

// RecordsOf returns a host's steps, whichever user it is written with. A host
// that the session does not know takes those of its first host.
func (s *Session) RecordsOf(target host.Host) (records []Record, known bool) {
	position := slices.Index(s.Hosts, target.Spec)
	if position < 0 {
		position = slices.IndexFunc(s.Hosts, target.GoesBy)
	}
	spec := target.Spec
	if len(s.Hosts) > 0 {
		spec = s.Hosts[max(0, position)]
	}
	for _, record := range s.Cubes {
		if record.Hosts == nil || slices.Contains(record.Hosts, spec) {
			records = append(records, record)
		}
	}
	return records, position >= 0
}

func sessionShape() *jsonfile.Shape {
	names, values := jsonfile.List(jsonfile.String()), jsonfile.Map(&jsonfile.Shape{})
	naming := jsonfile.Open(jsonfile.Fields{"position": jsonfile.Integer(0), "target": jsonfile.String(), "params": names})
	record := jsonfile.Open(jsonfile.Fields{
		"key": jsonfile.String(), "variables": values, "hosts": names, "named": jsonfile.List(naming),
		"params": names, "perHost": names, "asIs": names, "withheld": names, "typed": names, "reached": jsonfile.Boolean(), "blank": values,
	}, "key")
	auth := jsonfile.Open(jsonfile.Fields{
		"method":   jsonfile.String(MethodKey, MethodPassword, MethodConnector),
		"username": jsonfile.String(), "port": jsonfile.Integer(1), "keyFile": jsonfile.String(),
	}, "method")
	return jsonfile.Open(jsonfile.Fields{"cubes": jsonfile.List(record), "hosts": names, "env": values, "auth": auth}, "cubes", "auth")
}

// ReadSession checks and reads a session. Of its labels it keeps only the version.
func ReadSession(node *jsonfile.Node) (*Session, error) {
	if err := sessionShape().Check(node); err != nil {
		return nil, err
	}
	auth := node.Get("auth")
	session := &Session{
		Version: node.Get("version").Text(),
		Hosts:   node.Get("hosts").Texts(),
		Auth:    Auth{auth.Get("method").Text(), auth.Get("username").Text(), auth.Get("port").Int(0), auth.Get("keyFile").Text()},
	}
	for _, item := range node.Get("cubes").Items() {
		record := Record{
			Key: item.Get("key").Text(), Variables: item.Get("variables").Values(), Hosts: item.Get("hosts").Texts(),
			Params: item.Get("params").Texts(), PerHost: item.Get("perHost").Texts(), AsIs: item.Get("asIs").Texts(),
			Withheld: item.Get("withheld").Texts(), Typed: item.Get("typed").Texts(), Reached: item.Get("reached").Bool(false),
			Blank: item.Get("blank").Values(), Place: item.Place(),
		}
		for _, named := range item.Get("named").Items() {
			record.Named = append(record.Named, Naming{named.Get("position").Int(0), named.Get("target").Text(), named.Get("params").Texts()})
		}
		session.Cubes = append(session.Cubes, record)
	}
	return session, nil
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
