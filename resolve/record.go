package resolve

import (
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
	resolved = resolved.ForSession()
	session := &store.Session{
		Version: store.Version, Timestamp: now.UTC().Format("2006-01-02T15:04:05.000Z"), Env: vars.Values{},
		Auth: store.Auth{Method: store.MethodConnector}, Profile: p.Config.Profile,
	}
	secretKeys := p.SecretKeys()
	for key, assignments := range p.Config.Env {
		if value := assignments[0].Value; !secretKeys[key] && !p.Masker.Holds(value, shortestTelling) {
			session.Env[key] = value
		}
	}

	records := map[string][]store.Record{}
	var named []string
	for _, share := range resolved.ByHost() {
		records[share.Host.Spec] = recordsOf(share)
		if !share.Host.OwnsAuth() {
			session.Auth = store.Auth{Method: store.MethodKey, Username: auth.User, Port: auth.Port, KeyFile: auth.KeyFile}
		}
	}
	specs := specsOf(resolved.Hosts)
	session.Hosts, session.OtherHosts, session.LeftOut = specs[:resolved.RunHosts], specs[resolved.RunHosts:], specsOf(resolved.LeftOut)
	for _, stage := range resolved.Stages {
		session.Stages = append(session.Stages, store.Stage{Segment: stage.Segment, Hosts: specsOf(stage.Hosts), Parallel: stage.Parallel})
	}
	session.SetRecords(func(spec string) []store.Record { return records[spec] })
	if auth.UsePassword && session.Auth.Method == store.MethodKey {
		session.Auth.Method = store.MethodPassword
	}
	for _, root := range resolved.Roots {
		if name := root.Name(); !slices.Contains(named, name) {
			named = append(named, name)
		}
		if root.Stage > 0 {
			session.Stages[root.Stage-1].Target = root.Target
		}
	}
	session.Name = now.Format("2006-01-02 15:04") + " - " + abridge(named) + " → " + abridge(slices.DeleteFunc(slices.Clone(specs), func(spec string) bool { return spec == host.None.Spec }))
	return session
}

func abridge(names []string) string {
	const shown = 6
	if len(names) > shown {
		names = append(slices.Clone(names[:shown-1]), "…")
	}
	return strings.Join(names, ", ")
}

func recordsOf(share plan.Share) []store.Record {
	namings := map[*plan.Step][]store.Naming{}
	for position, root := range share.Roots {
		namings[root.Step] = append(namings[root.Step], store.Naming{Position: position, Target: root.Target, Params: root.Params, Segment: root.Segment, Stage: root.Stage})
	}
	records := make([]store.Record, len(share.Steps))
	for i, step := range share.Steps {
		records[i] = recordOf(step)
		records[i].Named, records[i].Reached = namings[step], namings[step] == nil
	}
	return records
}

func recordOf(step *plan.Step) store.Record {
	record := store.Record{Key: step.Cube.ID, ID: plan.NameOf(step.Host, step.ID), Variables: vars.Values{}, Blank: vars.Values{}}
	for _, alias := range step.Aliases {
		record.Aliases = append(record.Aliases, plan.NameOf(step.Host, alias))
	}
	for _, variable := range step.Variables {
		key := variable.Key
		list := func(keys *[]string, applies bool) {
			if applies {
				*keys = append(*keys, key)
			}
		}
		list(&record.Params, variable.Origin() == vars.FromParam)
		list(&record.Typed, variable.OverConfig)
		list(&record.Defaults, variable.Open && !variable.Expected)
		switch {
		case variable.Expected: // the inventory has it
		case variable.Input == "": // a transform made it, and will again
		case variable.Secret && variable.Input.IsBlank():
			record.Blank[key] = variable.Input
		case variable.Secret || variable.Input == vars.Unknown:
			record.Withheld = append(record.Withheld, key)
		default:
			record.Variables[key] = variable.Input
			list(&record.AsIs, variable.AsIs)
			list(&record.PerHost, variable.PerHost)
			list(&record.Given, variable.Given)
			list(&record.Drawn, variable.Drawn)
		}
	}
	for _, variable := range step.HookSecrets {
		if variable.OverConfig && !slices.Contains(record.Typed, variable.Key) {
			record.Typed = append(record.Typed, variable.Key)
		}
	}
	slices.Sort(record.Params)
	return record
}
