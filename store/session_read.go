package store

import (
	"slices"

	"nopy/internal/jsonfile"
	"nopy/model/vars"
)

func sessionShape() *jsonfile.Shape {
	names, values := jsonfile.List(jsonfile.String()), jsonfile.Map(&jsonfile.Shape{})
	naming := jsonfile.Open(jsonfile.Fields{"position": jsonfile.Integer(0), "target": jsonfile.String(), "params": names})
	record := jsonfile.Open(jsonfile.Fields{
		"key": jsonfile.String(), "variables": values, "id": jsonfile.String(), "aliases": names, "hosts": names,
		"named": jsonfile.List(naming), "reached": jsonfile.Boolean(), "params": names, "drawn": names, "given": names,
		"perHost": names, "asIs": names, "withheld": names, "blank": values, "typed": names,
	}, "key")
	auth := jsonfile.Open(jsonfile.Fields{
		"method":   jsonfile.String(MethodKey, MethodPassword, MethodConnector),
		"username": jsonfile.String(), "port": jsonfile.Integer(1), "keyFile": jsonfile.String(),
	}, "method")
	return jsonfile.Open(jsonfile.Fields{"cubes": jsonfile.List(record), "hosts": names, "env": values, "auth": auth}, "cubes", "auth")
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
		Auth: Auth{auth.Get("method").Text(), auth.Get("username").Text(), auth.Get("port").Int(0), auth.Get("keyFile").Text()},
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
		Withheld: item.Get("withheld").Texts(), Blank: item.Get("blank").Values(), Typed: item.Get("typed").Texts(), Place: item.Place(),
	}
	for _, named := range item.Get("named").Items() {
		record.Named = append(record.Named, Naming{named.Get("position").Int(0), named.Get("target").Text(), named.Get("params").Texts()})
	}
	if record.GivenIsGuessed = record.ID == "" && record.Given == nil; record.GivenIsGuessed {
		record.Given = slices.DeleteFunc(record.Variables.Keys(), func(key string) bool {
			fromEnv := env[key] != "" && env[key].Plain() == record.Variables[key].Plain()
			return fromEnv || slices.Contains(record.Params, key) || slices.Contains(record.PerHost, key)
		})
	}
	return record
}
