package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/order"
	"nopy/resolve/values"
	"nopy/store"
)

// SessionOf returns the session that replays a plan. It holds every value but the secrets.
func SessionOf(ordered *order.Ordered, settler *values.Settler, auth host.Auth, now time.Time) *store.Session {
	conf, specs := settler.Config, host.Specs(ordered.Hosts)
	session := &store.Session{
		Version: store.Version, Timestamp: now.UTC().Format("2006-01-02T15:04:05.000Z"), Env: vars.Values{}, Auth: authOf(ordered.Hosts, auth), Profile: conf.Profile,
		Hosts: specs[:ordered.RunHosts], OtherHosts: specs[ordered.RunHosts:], LeftOut: host.Specs(ordered.Plan.LeftOut), Within: ordered.Plan.Within, Stages: stagesOf(ordered.Tree),
		Part: ordered.Plan.Part,
	}
	for key, assignments := range conf.Env {
		if value := assignments[0].Value; !settler.Secrets.Keys[key] && !settler.Masker.Holds(value, values.ShortestSecret) {
			session.Env[key] = value
		}
	}
	userRequests, named := userRequestsIn(ordered.Tree)
	records := map[string][]store.Record{}
	for _, node := range ordered.Nodes {
		record := recordOf(node)
		record.Named, record.Reached = userRequests[node], userRequests[node] == nil
		records[node.Host.Spec] = append(records[node.Host.Spec], record)
	}
	session.SetRecords(func(spec string) []store.Record { return records[spec] })
	realHosts := slices.DeleteFunc(slices.Clone(specs), func(spec string) bool { return spec == host.None.Spec })
	session.Name = now.Format("2006-01-02 15:04") + " - " + abridge(named) + " → " + abridge(realHosts)
	return session
}

func authOf(hosts []host.Host, auth host.Auth) store.Auth {
	if !slices.ContainsFunc(hosts, func(target host.Host) bool { return !target.OwnsAuth() }) {
		return store.Auth{Method: store.MethodConnector}
	}
	recorded := store.Auth{Method: store.MethodKey, Username: auth.User, Port: auth.Port, KeyFile: auth.KeyFile}
	if auth.UsePassword {
		recorded.Method = store.MethodPassword
	}
	return recorded
}

func stagesOf(tree *expand.Tree) (stages []store.Stage) {
	for _, list := range slices.Concat(tree.Segments...) {
		if !list.Staged {
			continue
		}
		for _, entry := range list.Entries {
			stage := store.Stage{Target: list.Target, Segment: list.Segment, Parallel: entry.Parallel}
			if entry.On != nil {
				for _, on := range entry.Hosts {
					stage.Hosts = append(stage.Hosts, on.Spec)
				}
			}
			stages = append(stages, stage)
		}
	}
	return stages
}

// userRequestsIn returns each time that the user asked for a step, and the names on the command line.
func userRequestsIn(tree *expand.Tree) (userRequests map[*expand.Node][]store.UserRequest, names []string) {
	userRequests = map[*expand.Node][]store.UserRequest{}
	positions, isListed := map[*expand.Host]int{}, map[string]bool{}
	for _, binding := range tree.Bindings {
		node, list := binding.Node, binding.Entry.List
		if !binding.IsNamed {
			continue
		}
		named := store.UserRequest{Position: positions[node.Host], Target: list.Target, Segment: list.Segment, Stage: binding.Entry.Stage}
		if list.Requester == nil {
			named.Params = binding.Request.Params.Keys()
		}
		userRequests[node] = append(userRequests[node], named)
		positions[node.Host]++
		name := cmp.Or(list.Target, node.Cube.ID)
		if !isListed[name] {
			names = append(names, name)
		}
		isListed[name] = true
	}
	return userRequests, names
}

func abridge(names []string) string {
	const shown = 6
	if len(names) > shown {
		names = append(slices.Clone(names[:shown-1]), "…")
	}
	return strings.Join(names, ", ")
}

func recordOf(node *expand.Node) store.Record {
	record := store.Record{Key: node.Cube.ID, ID: node.Name, Aliases: node.Aliases, Variables: vars.Values{}, Blank: vars.Values{}}
	for _, variable := range node.Values.Variables {
		addVariable(&record, node, variable)
	}
	for _, variable := range node.HookSecrets {
		if node.Values.MustBeSupplied(variable) && !slices.Contains(record.Typed, variable.Key) {
			record.Typed = append(record.Typed, variable.Key)
		}
	}
	slices.Sort(record.Params)
	return record
}

func addVariable(record *store.Record, node *expand.Node, variable plan.Variable) {
	key := variable.Key
	list := func(keys *[]string, applies bool) {
		if applies {
			*keys = append(*keys, key)
		}
	}
	list(&record.Params, variable.Origin() == vars.FromParam)
	list(&record.Typed, node.Values.MustBeSupplied(variable))
	list(&record.Defaults, variable.Is(vars.Defaulted) && !variable.Expected() && slices.Contains(node.Cube.Keys, key))
	switch {
	case variable.Expected(): // the inventory has it
	case variable.Input == "": // a transform made it, and will again
	case variable.Secret && variable.Input.IsBlank():
		record.Blank[key] = variable.Input
	case variable.Secret || variable.Input == vars.Unknown:
		record.Withheld = append(record.Withheld, key)
	default:
		record.Variables[key] = variable.Input
		list(&record.AsIs, variable.Is(vars.Final))
		list(&record.PerHost, variable.Origin() == vars.FromHost || variable.Is(vars.PerHost))
		list(&record.Given, variable.Is(vars.Given))
		list(&record.Drawn, variable.Is(vars.Drawn))
	}
}
