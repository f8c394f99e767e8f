package values

import (
	"fmt"
	"slices"

	"nopy/model/vars"
	"nopy/store"
)

// Record is one step of the replayed session, in today's form.
type Record struct {
	store.Record
	// Position is its place among its host's records, or -1 for a new host's record that the first recorded host lacks.
	Position int
	// IsComplete tells that it lists every key of the step, so that today's env adds none.
	IsComplete bool
	// Disputed lists, for a new host, the keys on which the recorded hosts disagree although a person gave the value.
	Disputed []string
}

// Value returns the recorded value of a key, or "". A nil record has none.
func (r *Record) Value(key string) vars.Value {
	if r == nil {
		return ""
	}
	return r.Variables[key]
}

// ValueFor is Value, unless that was chosen for another host.
func (r *Record) ValueFor(on *Host, key string) vars.Value {
	if r != nil && on.IsNew && slices.Contains(r.PerHost, key) {
		return ""
	}
	return r.Value(key)
}

// wasTyped reports whether a person gave the key a secret in the recorded run, for which the config cannot stand in.
// A step whose record says nothing of a secret goes by the host's other steps.
func (r *Record) wasTyped(on *Host, key string) bool {
	if r != nil && (slices.Contains(r.Typed, key) || slices.Contains(r.Withheld, key) || r.Blank[key] != "") {
		return slices.Contains(r.Typed, key)
	}
	return on.Typed[key]
}

func (d *draft) wasTyped(key string) bool { return d.Record.wasTyped(d.Host, key) }

// withheld reports whether a replay must be given the key's value. Its default
// would deploy another credential than the recorded run did, and say nothing.
func (d *draft) withheld(key string) bool {
	if d.settler.Replays && d.settler.Secrets.Keys[key] {
		return true
	}
	return d.Record != nil && slices.Contains(d.Record.Withheld, key) && !slices.Contains(d.Dropped, key)
}

func (d *draft) recordedValue(key string) vars.Value {
	switch {
	case d.Record == nil || slices.Contains(d.Dropped, key):
		return ""
	case d.wasTyped(key):
		return d.Record.Blank[key]
	default:
		return d.Record.ValueFor(d.Host, key)
	}
}

// recorded returns the session's assignment to a key, if it has one.
func (d *draft) recorded(k key) []vars.Assignment {
	value := d.recordedValue(k.name)
	// null means no value, which only an optional key may have.
	needsValue := k.field != nil && !k.field.Optional && !k.field.Nullable && !slices.Contains(k.field.Kinds, vars.Any)
	if value == "" || value == vars.Null && needsValue {
		return nil
	}
	listed := func(keys []string) bool { return slices.Contains(keys, k.name) }
	r := d.Record
	traits := vars.Typed | vars.Final.If(listed(r.AsIs)) | vars.Given.If(listed(r.Given) || d.wasTyped(k.name)) |
		vars.Defaulted.If(listed(r.Defaults)) | vars.PerHost.If(listed(r.PerHost))
	return []vars.Assignment{{Value: value, Origin: vars.FromSession, Place: r.Place, Traits: traits}}
}

// rejectDisputed refuses to pick one recorded host's value for a new host where a person gave the hosts different ones.
func (d *draft) rejectDisputed() {
	for _, variable := range d.variables {
		if d.Record != nil && variable.Origin() < vars.FromPrompt && slices.Contains(d.Record.Disputed, variable.Key) {
			d.rejection = append(d.rejection, fmt.Errorf("%s: the session's hosts disagree on %s of %s, so it has no value for %s\npass %[2]s=value",
				d.Record.Place, variable.Key, d.Cube.ID, d.Host.Spec))
		}
	}
}
