package config

import (
	"encoding/json"

	jf "nopy/internal/jsonfile"
)

// fileShape describes one .nopyrc.json, for nopy and for editors alike.
func fileShape() *jf.Shape {
	names := func() *jf.Shape { return jf.List(jf.String()) }
	values := func() *jf.Shape { return jf.Map(&jf.Shape{}) }
	file := jf.String().Doc("A file, relative to this one.")
	command := names().Doc("A program and its arguments, run in this file's folder.")
	fields := jf.Fields{
		"hosts":        names().Doc("Hosts that the picker offers and patterns match. web-[01:04] is a range."),
		"cubeDirs":     names().Doc("Folders to search for cubes, relative to this file."),
		"cubePackages": names().Doc("Installed npm packages that ship cubes."),
		"builtinCubes": jf.Boolean().Doc("Whether the built-in library is a source. Default: only when there is no other."),
		"env":          values().Doc("Values for every cube. They outrank schema defaults."),
		"envFiles":     names().Doc("Dotenv files, relative to this file, for the keys that local tasks declare. A later one wins."),
		"lock":         jf.String().Doc("The name of a lock that each deploy holds on its hosts. Empty for none."),
		"hostStateDir": jf.String().Doc("The folder on each host for the record of runs and for owed restarts, which a team's accounts can share. Default: ~/.local/state/nopy."),
		"confirm":      jf.Boolean().Doc("Show the plan and ask before any host is touched."),
		"secrets":      names().Doc("Keys to treat as secrets, besides those that manifests declare."),
		"inherit":      names().Doc("In a profile that replaces hosts: the secrets that it still takes from the files below it."),
		"secretSources": jf.Map(jf.Closed(jf.Fields{
			"env":     jf.String().Doc("An environment variable."),
			"file":    file,
			"command": command,
		})).Doc(`Where to read a secret when a planned cube needs it. The source "*" gives a JSON object, for each secret that has no source of its own.`),
		"groups": jf.Map(jf.Closed(jf.Fields{
			"hosts": names(),
			"hostsFrom": jf.Closed(jf.Fields{
				"file":    file,
				"command": command,
				"path":    jf.String().Doc("A gjson path into the JSON, such as web.value. Default: all of it."),
			}).Doc(`JSON with more members: a host, or a list of hosts or of {"host": ..., "env": {...}}.`),
			"env":     values(),
			"confirm": jf.Boolean().Doc("Show the plan and ask before a member is touched."),
		})).Doc("Named sets of hosts, with values for their members."),
		"hostEnv": jf.Map(values()).Doc("Values for one host. They outrank its groups' values."),
		"targets": jf.Map(jf.List(jf.Either(jf.String(), jf.List(jf.Either(jf.String(), values()))))).
			Doc(`Named lists of cubes, each "id" or ["id", {parameters}, {options}]. The options are "on", a host pattern or a list of them, and "parallel", a number or a share such as "25%".`),
		"log": jf.Closed(jf.Fields{
			"verbosity": jf.String(verbosities...).Doc("How much pyinfra says: nothing extra, -v, -vv or -vvv."),
			"debug":     jf.Boolean().Doc("Pass --debug to pyinfra."),
		}),
		"history": jf.Closed(jf.Fields{
			"maxSessions": jf.Integer(0).Doc("How many entries the history keeps; 0 records nothing. Default: 10."),
			"maxRuns":     jf.Integer(1).Doc("How many runs keep their journal. Default: 100."),
			"autoSave":    jf.Boolean().Doc("Whether runs are recorded. Default: true."),
		}),
		"execution": jf.Closed(jf.Fields{
			"continueOnError": jf.Boolean().Doc("Go on with the steps that do not depend on a failed one."),
			"parallel":        jf.Integer(1).Doc("How many hosts to deploy to at once. Default: 1."),
			"jobs":            jf.Integer(0).Doc("How many local tasks to run at once; 0 is one for each CPU. Default: 1."),
			"timeout":         jf.Either(jf.String(), jf.Integer(0)).Doc(`The longest a step may take: seconds, or a duration such as "10m".`),
		}),
		"pyinfra": jf.Closed(jf.Fields{
			"config":       jf.String().Doc("A pyinfra config file for every cube, relative to this file."),
			"pythonPath":   names().Doc("Folders that deploy scripts may import from, relative to this file."),
			"requirements": names().Doc("Python packages to install, with pyinfra, into an environment of nopy's own."),
		}),
		"safeDirs": names().Doc("Folders of other users whose config nopy may load. Read from ~/.nopyrc.json only."),
	}
	strategies := jf.Fields{}
	for key := range fields {
		strategies[key] = jf.String("merge", "override")
	}
	fields["resolution"] = jf.Closed(strategies).Doc("Keys whose value here replaces the inherited one.")
	fields["$schema"] = jf.String()
	return jf.Closed(fields).Doc("The configuration of a nopy project.")
}

// JSONSchema returns the JSON Schema of a config file.
func JSONSchema() []byte {
	schema, _ := json.MarshalIndent(struct { // shapes hold only plain data
		Dialect string `json:"$schema"`
		*jf.Shape
	}{"http://json-schema.org/draft-07/schema#", fileShape()}, "", "  ")
	return append(schema, '\n')
}
