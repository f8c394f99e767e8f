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

// Command returns the plan of `nopy exec`: a remote task on each host. One word is a shell line, and several are a program with its arguments.
// Of the config's values it has only those that say how to log in.
func (p Project) Command(words []string, sudo bool, hosts []host.Host, port int) (*plan.Plan, error) {
	script := `exec "$@"`
	if len(words) == 1 {
		script = "set +eu --; " + words[0] // as for sh -c
	}
	cube := &plan.Cube{ID: "exec", Dir: p.Config.Pyinfra.Dir, Task: &plan.Task{Run: script, Remote: true, Sudo: sudo, LikeSSH: true}}
	result, secretKeys := &plan.Plan{Hosts: hosts}, p.SecretKeys()
	var problems []error
	for _, target := range hosts {
		step := &plan.Step{ID: plan.ID(target, cube.ID), Cube: cube, Host: target, Variables: []plan.Variable{{Key: plan.ArgumentsKey, Value: vars.Texts(words)}}}
		own, err := p.Config.EnvOfHost(target.WithPort(port))
		env := maps.Clone(p.Config.Env)
		maps.Copy(env, own)
		for _, key := range slices.Sorted(maps.Keys(env)) {
			if value := vars.Guess(env[key][0].Value); strings.HasPrefix(key, "ssh_") && !secretKeys[key] {
				step.Variables = append(step.Variables, plan.Variable{Key: key, Value: value, Input: value})
			}
		}
		result.Steps, problems = append(result.Steps, step), append(problems, err)
	}
	return result, errors.Join(problems...)
}
