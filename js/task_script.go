package js

import (
	"slices"
	"strings"
	"unicode"

	"nopy/model/plan"
)

func (d *definition) command(name string) string {
	command := d.label(name)
	if present(d.exported.Get(name)) {
		checkCommand(fieldPath{name}, name, command)
	}
	return command
}

func checkCommand(at fieldPath, name, command string) {
	if strings.TrimSpace(command) == "" || strings.ContainsRune(command, 0) || len(command) > plan.LongestArgument/2 {
		at.fail("%s must be text of at most %d KiB, not empty and with no zero byte\nkeep a long script in a file of its own", name, (plan.LongestArgument+1)>>11)
	}
}

func (d *definition) readRun() (first string, rest []string) {
	entries, isArray := elements(d.exported.Get("run"))
	if !isArray {
		return d.command("run"), nil
	}
	if len(entries) == 0 {
		fieldPath{"run"}.fail("run is an empty list\nadd a script, or take the field away")
	}
	for index, entry := range entries {
		if !isText(entry) {
			entryOf("run", index).fail("run has %s as entry %d, not a script\nwrite: run: ['make', 'make install']", typeName(entry), index+1)
		}
		checkCommand(entryOf("run", index), "run", entry.String())
		if index > 0 {
			rest = append(rest, entry.String())
		}
	}
	return entries[0].String(), rest
}

// readSudo returns no account for root.
func (d *definition) readSudo() (sudo bool, account string) {
	value := d.exported.Get("sudo")
	if kind := typeName(value); !present(value) || kind == "true" || kind == "false" {
		return d.flag("sudo"), ""
	}
	if isText(value) {
		account = value.String()
	}
	if account == "" || account[0] == '-' || strings.ContainsFunc(account, unicode.IsControl) {
		fieldPath{"sudo"}.fail("sudo must be true, false or the name of an account\nwrite: sudo: 'postgres'")
	}
	if account == "root" {
		return true, ""
	}
	return true, account
}

func (d *definition) readService() (service bool, ready string) {
	value := d.exported.Get("service")
	if kind := typeName(value); !present(value) || kind == "true" || kind == "false" {
		return d.flag("service"), ""
	}
	const hint = "write: service: { ready: 'pg_isready' }"
	object, isObject := record(value)
	if !isObject {
		fieldPath{"service"}.fail("service must be true, false or an object with a ready command\n%s", hint)
	}
	for _, key := range object.Keys() {
		if key != "ready" {
			fieldPath{"service", key}.fail("service has the unknown field %q\n%s", key, hint)
		}
	}
	if !isText(object.Get("ready")) {
		fieldPath{"service", "ready"}.fail("ready must be a command, not %s\n%s", typeName(object.Get("ready")), hint)
	}
	ready = object.Get("ready").String()
	checkCommand(fieldPath{"service", "ready"}, "ready", ready)
	return true, ready
}

func (d *definition) readEnv() (env map[string]string) {
	value := d.exported.Get("env")
	if !present(value) {
		return nil
	}
	object, isObject := record(value)
	if !isObject {
		fieldPath{"env"}.fail("env must be an object, not %s\nwrite: env: { CGO_ENABLED: '0' }", typeName(value))
	}
	env = map[string]string{}
	for _, name := range object.Keys() {
		entry, at := object.Get(name), fieldPath{"env", name}
		switch {
		case !plan.IsShellName(name):
			at.fail("env has %q, which cannot be an environment variable\nuse letters, digits and underscores", name)
		case slices.Contains(d.summary.Keys, name):
			at.fail("env sets %s, which is a key of the schema too\ntake it out of one of them", name)
		case !isText(entry):
			at.fail("env sets %s to %s, not a string\nwrite: env: { %[1]s: '0' }", name, typeName(entry))
		case strings.ContainsRune(entry.String(), 0) || len(name)+len(entry.String()) >= plan.LongestArgument:
			at.fail("env sets %s to text that no variable can hold\nkeep it below %d KiB, with no zero byte", name, (plan.LongestArgument+1)>>10)
		}
		env[name] = entry.String()
	}
	return env
}
