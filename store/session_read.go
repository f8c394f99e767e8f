package store

import (
	"slices"

	"nopy/internal/jsonfile"
	"nopy/model/plan"
	"nopy/model/vars"
)

func sessionShape() *jsonfile.Shape {
	names, values, count := jsonfile.List(jsonfile.String()), jsonfile.Map(&jsonfile.Shape{}), jsonfile.Integer(0)
	naming := jsonfile.Open(jsonfile.Fields{"position": count, "target": jsonfile.String(), "params": names, "segment": count, "stage": count})
	stage := jsonfile.Open(jsonfile.Fields{"target": jsonfile.String(), "segment": count, "hosts": names, "parallel": jsonfile.String()})
	record := jsonfile.Open(jsonfile.Fields{
		"key": jsonfile.String(), "variables": values, "id": jsonfile.String(), "aliases": names, "hosts": names,
		"named": jsonfile.List(naming), "reached": jsonfile.Boolean(), "params": names, "drawn": names, "given": names,
		"defaults": names, "perHost": names, "asIs": names, "withheld": names, "blank": values, "typed": names,
	}, "key")
	auth := jsonfile.Open(jsonfile.Fields{
		"method":   jsonfile.String(MethodKey, MethodPassword, MethodConnector),
		"username": jsonfile.String(), "port": jsonfile.Integer(1), "keyFile": jsonfile.String(),
	}, "method")
	return jsonfile.Open(jsonfile.Fields{
		"cubes": jsonfile.List(record), "hosts": names, "env": values, "auth": auth,
		"profile": jsonfile.String(), "otherHosts": names, "leftOut": names, "only": names, "skip": names, "within": jsonfile.Map(names),
		"stages": jsonfile.List(stage), "noDeps": jsonfile.Boolean(), "removal": jsonfile.Boolean(),
	}, "cubes", "auth")
}

// ReadSession checks and reads a session.
func ReadSession(node *jsonfile.Node) (*Session, error) {
	if err := sessionShape().Check(node); err != nil {
		return nil, err
	}
	auth := node.Get("auth")
	session := &Session{
		Version: node.Get("version").Text(), Name: node.Get("name").Text(), Timestamp: node.Get("timestamp").Text(),
		Hosts: node.Get("hosts").Texts(), Env: node.Get("env").Values(),
		Auth:    Auth{auth.Get("method").Text(), auth.Get("username").Text(), auth.Get("port").Int(0), auth.Get("keyFile").Text()},
		Profile: node.Get("profile").Text(), OtherHosts: node.Get("otherHosts").Texts(), LeftOut: node.Get("leftOut").Texts(),
		NoDeps: node.Get("noDeps").Bool(false), Removal: node.Get("removal").Bool(false),
		Part: plan.Part{Only: node.Get("only").Texts(), Skip: node.Get("skip").Texts()},
	}
	session.Within = map[string][]string{}
	for inventory := range node.Get("within").Values() {
		session.Within[inventory] = node.Get("within", inventory).Texts()
	}
	for _, stage := range node.Get("stages").Items() {
		session.Stages = append(session.Stages, Stage{stage.Get("target").Text(), stage.Get("segment").Int(0), stage.Get("hosts").Texts(), stage.Get("parallel").Text()})
	}
	for _, item := range node.Get("cubes").Items() {
		session.Cubes = append(session.Cubes, readRecord(item, session.Env))
	}
	return session, nil
}

func readRecord(item *jsonfile.Node, env vars.Values) Record {
	record := Record{
		Key: item.Get("key").Text(), Variables: item.Get("variables").Values(), ID: item.Get("id").Text(), Aliases: item.Get("aliases").Texts(),
		Hosts: item.Get("hosts").Texts(), Reached: item.Get("reached").Bool(false), Params: item.Get("params").Texts(),
		Drawn: item.Get("drawn").Texts(), Given: item.Get("given").Texts(), PerHost: item.Get("perHost").Texts(), AsIs: item.Get("asIs").Texts(),
		Withheld: item.Get("withheld").Texts(), Blank: item.Get("blank").Values(), Typed: item.Get("typed").Texts(), Defaults: item.Get("defaults").Texts(), Place: item.Place(),
	}
	for _, named := range item.Get("named").Items() {
		record.Named = append(record.Named, UserRequest{named.Get("position").Int(0), named.Get("target").Text(), named.Get("params").Texts(), named.Get("segment").Int(0), named.Get("stage").Int(0)})
	}
	record.GivenIsGuessed = record.ID == "" && record.Given == nil
	if record.GivenIsGuessed {
		record.Given = slices.DeleteFunc(record.Variables.Keys(), func(key string) bool {
			fromEnv := env[key] != "" && env[key].Plain() == record.Variables[key].Plain()
			return fromEnv || slices.Contains(record.Params, key) || slices.Contains(record.PerHost, key)
		})
	}
	return record
}
