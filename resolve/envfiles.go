package resolve

import (
	"fmt"
	"maps"

	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// fromEnvFiles returns what the config's dotenv files give to a key of a local task. Nothing else reads them.
func (p *Planner) fromEnvFiles(key string) (assignments []vars.Assignment, err error) {
	if p.envFiles == nil {
		if p.envFiles, err = p.Supply.ReadEnvFiles(p.Config.EnvFiles, p.secretKeys); err != nil {
			return nil, err
		}
	}
	for i, setting := range p.envFiles[key] {
		if i == 0 && setting.Err != nil {
			return nil, setting.Err
		}
		assignments = append(assignments, vars.Assignment{Value: vars.Text(setting.Text), Origin: vars.FromEnv, Place: setting.Place})
	}
	return assignments, nil
}

// envSetting is a line of a dotenv file.
type envSetting struct{ key, place string }

// settingBehind returns the line that a variable's value was made from, if any.
func (p *phaseRun) settingBehind(variable plan.Variable) envSetting {
	if variable.Origin() == vars.FromParam {
		return p.step.paramSettings[variable.Key]
	}
	if settings := p.envFiles[variable.Key]; settings != nil && variable.Origin() == vars.FromEnv && variable.Assignments[0].Place == settings[0].Place {
		return envSetting{variable.Key, settings[0].Place}
	}
	return envSetting{}
}

// markMadeFromEnvFiles finds the parameters that turn out otherwise with another value in a dotenv file.
func (p *phaseRun) markMadeFromEnvFiles() {
	for _, variable := range p.step.variables {
		setting := p.settingBehind(variable)
		if setting.place == "" || p.requests == nil {
			continue
		}
		values := maps.Clone(p.values)
		values[variable.Key] = anotherOfItsKind(variable.Value)
		others := p.probe(js.Low, p.call(values, firstStandIn))
		for i := range p.requests {
			asked := &p.requests[i]
			other, found := p.counterpart(i, others)
			for key := range asked.Params {
				if !found || other[key] == p.steady[i].Params[key] {
					continue
				}
				if asked.envSettings == nil {
					asked.envSettings = map[string]envSetting{}
				}
				asked.envSettings[key] = setting
			}
		}
	}
}

func anotherOfItsKind(value vars.Value) vars.Value {
	pair, isPlain := map[vars.Kind][2]vars.Value{
		vars.Number: {"1", "2"}, vars.Boolean: {"true", "false"}, vars.Array: {"[]", "[null]"}, vars.Object: {"{}", `{"":null}`},
	}[value.Kind()]
	switch {
	case !isPlain:
		return scrambled(value, false)
	case value == pair[0]:
		return pair[1]
	}
	return pair[0]
}

// keepsEnvFilesLocal refuses a request that passes a value from a dotenv file on to a server.
func (g *graph) keepsEnvFilesLocal(wanted *draft) bool {
	if wanted.envSettings == nil || wanted.cube.IsLocalTask() || g.host.Name == host.Local {
		return true
	}
	for _, key := range wanted.Params.Keys() {
		if setting, found := wanted.envSettings[key]; found {
			g.report(fmt.Errorf("%s: %s of %s comes from %s, and a dotenv file never changes a server\n"+
				"pass %s=VALUE, or let %[3]s take its value from the config", wanted.passedBy, key, wanted.cube.ID, setting.place, setting.key))
			return false
		}
	}
	return true
}
