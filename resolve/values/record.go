package values

import (
	"fmt"
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/store"
)

// Record is one step of the replayed session, in today's form.
type Record struct {
	store.Record
	// Position is its place among its host's records, or -1 for a new host's record that the first recorded host lacks.
	Position int
	// Conflicting lists, for a new host, the keys on which the recorded hosts disagree although a person gave the value.
	Conflicting []string
}

// ValueFor returns the recorded value of a key, or "" if there is none or it was chosen for another host.
func (r *Record) ValueFor(on *HostSources, key string) vars.Value {
	if r == nil || on.IsNew && slices.Contains(r.PerHost, key) {
		return ""
	}
	return r.Variables[key]
}

// wasUserSupplied reports whether the user supplied this secret in the recorded run, so that the config must not replace it.
// If the step's record does not mention the secret, the host's other steps decide.
func (r *Record) wasUserSupplied(on *HostSources, key string) bool {
	if r != nil && (slices.Contains(r.Typed, key) || slices.Contains(r.Withheld, key) || r.Blank[key] != "") {
		return slices.Contains(r.Typed, key)
	}
	return on.UserSecrets[key]
}

func (d *draft) wasUserSupplied(key string) bool { return d.Record.wasUserSupplied(d.Host, key) }

// isRecorded reports whether the record counts for a key. It does not for a parameter that is no longer passed.
func (d *draft) isRecorded(key string) bool {
	return d.Record != nil && !slices.Contains(d.Dropped, key)
}

// withheld reports whether a replay must be given the key's value. Its default
// would deploy another credential than the recorded run did, and say nothing.
func (d *draft) withheld(key string) bool {
	return d.settler.Replays && d.settler.Secrets.Keys[key] || d.isRecorded(key) && slices.Contains(d.Record.Withheld, key)
}

func (d *draft) recordedValue(key string) vars.Value {
	switch {
	case !d.isRecorded(key):
		return ""
	case d.wasUserSupplied(key):
		return d.Record.Blank[key]
	default:
		return d.Record.ValueFor(d.Host, key)
	}
}

// sessionYields reports whether a recorded value gives way to what this run has: a new host's own value,
// a dotenv file, which a task of the recorded run may have rewritten, or a secret that is supplied only now.
func (d *draft) sessionYields(name string) bool {
	if d.Record == nil || d.wasUserSupplied(name) {
		return false
	}
	return d.settler.Secrets.Undeclared[name] || !slices.Contains(d.Record.Given, name) && (d.Host.IsNew || d.Cube.IsLocalTask())
}

func (d *draft) fromSession(k *key) {
	value, r := d.recordedValue(k.name), d.Record
	// null means no value, which only an optional key may have.
	needsValue := k.field != nil && !k.field.Optional && !k.field.Nullable && !slices.Contains(k.field.Kinds, vars.Any)
	isForHooks := k.field == nil && d.settler.Secrets.Keys[k.name]
	if value == "" || value == vars.Null && needsValue || isForHooks {
		return
	}
	listed := func(keys []string) bool { return slices.Contains(keys, k.name) }
	traits := vars.Typed | vars.Final.If(listed(r.AsIs)) | vars.Given.If(listed(r.Given) || d.wasUserSupplied(k.name)) |
		vars.Defaulted.If(listed(r.Defaults)) | vars.PerHost.If(listed(r.PerHost))
	k.add(vars.Assignment{Value: value, Origin: vars.FromSession, Place: r.Place, Traits: traits})
}

// fromBlankSecret spares a replay asking for a secret that was empty.
func (d *draft) fromBlankSecret(k *key) {
	if r := d.Record; !k.hasWinner() && k.field != nil && d.isRecorded(k.name) && r.Blank[k.name] != "" {
		traits := vars.Typed | vars.Defaulted.If(slices.Contains(r.Defaults, k.name))
		k.add(vars.Assignment{Value: r.Blank[k.name], Origin: vars.FromSession, Place: r.Place, Traits: traits})
	}
}

// rejectConflicting refuses to pick one recorded host's value for a new host where a person gave the hosts different ones.
func (d *draft) rejectConflicting(variable *plan.Variable) {
	if d.Record != nil && variable.Origin() < vars.FromPrompt && slices.Contains(d.Record.Conflicting, variable.Key) {
		d.rejection = append(d.rejection, fmt.Errorf("%s: the session's hosts disagree on %s of %s, so it has no value for %s\npass %[2]s=value",
			d.Record.Place, variable.Key, d.Cube.ID, d.Host.Spec))
	}
}
