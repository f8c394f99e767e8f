package store_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"nopy/internal/jsonfile"
	"nopy/model/host"
	"nopy/model/vars"
	"nopy/store"
)

func readSession(text []byte) (*store.Session, error) {
	node, err := jsonfile.Parse("file", text)
	if err != nil {
		return nil, err
	}
	return store.ReadSession(node)
}

// An accepted session has the hosts, cubes and values that encoding/json finds, and is read back as it is written.
func FuzzReadSession(f *testing.F) {
	f.Add(`{"version": "1.0.0", "cubes": [{"key": "apt:install", "variables": {"A": "007", "B": [1.10, {"c": null}]}}], "hosts": ["web"], "env": {}, "auth": {"method": "ssh-key", "username": "root"}}`)
	f.Add(`{"cubes": [{"key": "a", "hosts": ["h"], "named": [{"position": 1, "target": "t", "params": ["P"]}], "params": ["P"], "perHost": ["P"], "asIs": ["P"], "withheld": ["S"], "blank": {"E": ""}}],
		"hosts": ["h", "i"], "auth": {"method": "password", "port": 22, "keyFile": "/k"}}`)
	f.Add(`{"cubes": [{"key": 1}, null], "auth": {"method": "magic"}}`)
	f.Add(`[]`)
	f.Fuzz(func(t *testing.T, text string) {
		var top map[string]json.RawMessage
		if !utf8.ValidString(text) {
			return
		}
		session, err := readSession([]byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "file:") {
			t.Fatalf("the error names no place: %v", err)
		} else if err != nil || json.Unmarshal([]byte(text), &top) != nil {
			return
		}
		// Maps, since encoding/json would match a struct's fields whatever their case.
		var hosts []string
		var cubes []map[string]json.RawMessage
		_, _ = json.Unmarshal(top["hosts"], &hosts), json.Unmarshal(top["cubes"], &cubes)
		if !slices.Equal(session.Hosts, hosts) || len(session.Cubes) != len(cubes) {
			t.Fatalf("read as %+v", session)
		}
		for i, cube := range cubes {
			var key string
			var values map[string]json.RawMessage
			_, _ = json.Unmarshal(cube["key"], &key), json.Unmarshal(cube["variables"], &values)
			if got := session.Cubes[i]; got.Key != key || !maps.EqualFunc(got.Variables, values, func(read vars.Value, raw json.RawMessage) bool {
				return read.Equal(vars.FromJSON(string(raw)))
			}) {
				t.Fatalf("cube %d is read as %+v", i, got)
			}
		}

		session.Cubes, session.Hosts, session.Env = append(session.Cubes, store.Record{Variables: vars.Values{}}), append(session.Hosts, "h"), vars.Values{}
		written, _ := json.Marshal(session)
		again, err := readSession(written)
		if err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		if rewritten, _ := json.Marshal(again); string(rewritten) != string(written) {
			t.Fatalf("%s is read back as %s", written, rewritten)
		}
	})
}

func TestASessionFindsItsHostsAndRecordsAfterTheyChange(t *testing.T) {
	session := &store.Session{Hosts: []string{"ada@a", "b:2222", "a"}, Cubes: []store.Record{{Key: "x", Hosts: []string{"a", "a"}}, {Key: "y"}, {Key: "z", Hosts: []string{"a", "c"}}}}
	found := func(spec string) string {
		target, _ := host.Parse(spec)
		name, known := session.HostFor(target)
		answer := fmt.Sprint(name, " ", known)
		for _, record := range session.RecordsOf(name) {
			answer += " " + record.ID
		}
		return answer
	}
	expect := func(wants map[string]string) {
		t.Helper()
		for spec, want := range wants {
			if got := found(spec); got != want {
				t.Errorf("%s: got %q, want %q", spec, got, want)
			}
		}
	}
	expect(map[string]string{"a": "a true x y z", "bob@a": "ada@a true y", "b": "b false y", "c": "c false y z"})
	session.OtherHosts = []string{"c"}
	expect(map[string]string{"c": "c true y z"})
	session.SetRecords(func(spec string) []store.Record { return []store.Record{{Key: "of-" + spec}} })
	expect(map[string]string{"c": "c true of-c", "a": "a true of-a"})
}
