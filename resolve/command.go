package resolve

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Command is what `nopy exec` runs.
type Command struct {
	// Words are a shell line if there is one, and else a program with its arguments.
	Words        []string
	Sudo, Attach bool
}

// consoleInBash keeps a line alive after a Ctrl-C that its program has dealt with. dash would end.
const consoleInBash = `[ -t 0 ] && command -v bash >/dev/null && exec bash --norc -c "$1" "$0"; `

func (c Command) script() string {
	if len(c.Words) > 1 {
		return `exec "$@"`
	}
	if c.Attach {
		return consoleInBash + `exec sh -c "$1" "$0"`
	}
	return "set +eu --; " + c.Words[0] // as for sh -c
}

// Command returns the plan of `nopy exec`: a remote task on each host. Of the config's values it has only those that say how to log in.
func (p Project) Command(command Command, hosts []host.Host, port int) (*plan.Plan, error) {
	if command.Attach {
		if err := checkOneHost("-i", hosts, "name one with --host"); err != nil {
			return nil, err
		}
	}
	task := &plan.Task{Run: command.script(), Remote: true, Sudo: command.Sudo, Attach: command.Attach, LikeSSH: true}
	cube := &plan.Cube{ID: "exec", Dir: p.Config.Pyinfra.Dir, Task: task}
	result, secretKeys := &plan.Plan{Hosts: hosts}, p.SecretKeys()
	var problems []error
	for _, target := range hosts {
		step := &plan.Step{ID: plan.ID(target, cube.ID), Cube: cube, Host: target, Variables: []plan.Variable{{Key: plan.ArgumentsKey, Value: vars.Texts(command.Words)}}}
		own, err := p.Config.EnvOfHost(target.WithPort(port))
		env := maps.Clone(p.Config.Env)
		maps.Copy(env, own)
		for _, key := range slices.Sorted(maps.Keys(env)) {
			if strings.HasPrefix(key, "ssh_") && !secretKeys[key] {
				value := vars.Guess(env[key][0].Value)
				step.Variables = append(step.Variables, plan.Variable{Key: key, Value: value, Input: value})
			}
		}
		result.Steps = append(result.Steps, step)
		problems = append(problems, err)
	}
	return result, errors.Join(problems...)
}
