package resolve

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/store"
)

// Record returns the session that replays a plan. It holds every value but the secrets.
func (p Project) Record(resolved *plan.Plan, auth host.Auth, now time.Time) *store.Session {
	session := &store.Session{
		Version: store.Version, Timestamp: now.UTC().Format("2006-01-02T15:04:05.000Z"), Cubes: []store.Record{}, Env: vars.Values{},
		Auth: store.Auth{Method: store.MethodConnector},
	}
	secretKeys := p.SecretKeys()
	for key, assignments := range p.Config.Env {
		if value := assignments[0].Value; !secretKeys[key] && !p.Masker.Holds(value, shortestTelling) {
			session.Env[key] = value
		}
	}

	// Hosts with the same steps share their records, so a fleet's session stays small.
	var lists [][]store.Record
	positions := map[string]int{}
	var named []string
	for _, hostPlan := range resolved.Hosts {
		records := recordsOf(hostPlan)
		identity, _ := json.Marshal(records) // records hold only plain data
		if _, known := positions[string(identity)]; !known {
			positions[string(identity)], lists = len(lists), append(lists, records)
		}
		shared := lists[positions[string(identity)]]
		for i := range shared {
			shared[i].Hosts = append(shared[i].Hosts, hostPlan.Host.Spec)
		}
		session.Hosts = append(session.Hosts, hostPlan.Host.Spec)
		if !hostPlan.Host.OwnsAuth() {
			session.Auth = store.Auth{Method: store.MethodKey, Username: auth.User, Port: auth.Port, KeyFile: auth.KeyFile}
		}
		for _, root := range hostPlan.Roots {
			if name := root.Name(); !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
	}
	if auth.UsePassword && session.Auth.Method == store.MethodKey {
		session.Auth.Method = store.MethodPassword
	}
	for _, record := range slices.Concat(lists...) {
		if len(lists) == 1 {
			record.Hosts = nil
		}
		session.Cubes = append(session.Cubes, record)
	}
	session.Name = now.Format("2006-01-02 15:04") + " - " + abridge(named) + " → " + abridge(session.Hosts)
	return session
}

func abridge(names []string) string {
	const shown = 6
	if len(names) > shown {
		names = append(slices.Clone(names[:shown-1]), "…")
	}
	return strings.Join(names, ", ")
}

func recordsOf(hostPlan *plan.HostPlan) []store.Record {
	namings := map[*plan.Step][]store.Naming{}
	for position, root := range hostPlan.Roots {
		namings[root.Step] = append(namings[root.Step], store.Naming{Position: position, Target: root.Target, Params: root.Params})
	}
	records := make([]store.Record, len(hostPlan.Steps))
	for i, step := range hostPlan.Steps {
		records[i] = recordOf(step)
		records[i].Named, records[i].Reached = namings[step], namings[step] == nil
	}
	return records
}

// Repeats reports whether a step has the values that were recorded for it.
func Repeats(step *plan.Step, record store.Record) bool {
	return recordOf(step).Variables.Fingerprint() == record.Variables.Fingerprint()
}

func recordOf(step *plan.Step) store.Record {
	record := store.Record{Key: step.Cube.ID, Variables: vars.Values{}, Blank: vars.Values{}}
	for _, variable := range step.Variables {
		key := variable.Key
		if variable.Origin() == vars.FromParam {
			record.Params = append(record.Params, key)
		}
		if variable.Secret && variable.Typed && (!variable.DeclaredSecret || variable.Input.IsBlank()) {
			record.Typed = append(record.Typed, key)
		}
		switch {
		case variable.Input == "": // a transform made it, and will again
		case variable.Secret && variable.Input.IsBlank():
			record.Blank[key] = variable.Input
		case variable.Secret:
			record.Withheld = append(record.Withheld, key)
		default:
			record.Variables[key] = variable.Input
			if variable.AsIs {
				record.AsIs = append(record.AsIs, key)
			}
			if variable.PerHost {
				record.PerHost = append(record.PerHost, key)
			}
		}
	}
	slices.Sort(record.Params)
	return record
}
