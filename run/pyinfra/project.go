package pyinfra

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
)

// addressKeys are pyinfra's keys that say which machine a host is.
var addressKeys = []string{"ssh_hostname", "ssh_port"}

// projectJob tells the worker where the inventory is, and which values give way to a host's own data.
func (e *Executor) projectJob(step *plan.Step) map[string]any {
	dir, inventory := host.InventoryFunction(step.Host.Name)
	if step.Host.IsPlainSSH() {
		inventory = asList(step.Host)
	}
	open, expects := []string{}, false
	missing := map[string]string{}
	for _, variable := range step.Variables {
		if variable.Expected() {
			missing[variable.Key] = howToGive(variable)
		}
		if step.LeavesToData(variable) {
			open = append(open, variable.Key)
			expects = expects || variable.Expected()
		}
	}
	return map[string]any{
		"project": e.Settings.Dir, "cube": step.Cube.Dir, "config": e.Settings.Config, "pythonPath": append([]string{}, e.Settings.PythonPath...),
		"inventory": cmp.Or(inventory, step.Host.Name), "inventoryPath": dir, "open": open, "expects": expects, "unset": append([]string{}, step.Unset()...),
		"missing": missing,
	}
}

func howToGive(variable plan.Variable) string {
	if variable.DeclaredSecret {
		return "set " + secret.Variable(variable.Key)
	}
	return "pass " + variable.Key + "=value"
}

func dataOf(request call) vars.Values {
	data := vars.Values{}
	for key, raw := range request.Data {
		data[key] = vars.Value(raw)
	}
	return data
}

// complete answers with a host's values, once its own data has been through the schema.
func (r *stepRunner) complete(ctx context.Context, request call) (answer reply, err error) {
	step, err := r.Complete(ctx, r.step, request.Host, dataOf(request))
	if err != nil {
		return answer, err
	}
	answer.Values, answer.Unset = map[string]json.RawMessage{}, step.Unset()
	for _, variable := range step.Variables {
		if !variable.Expected() {
			answer.Values[variable.Key] = json.RawMessage(variable.Value)
		}
	}
	return answer, nil
}

// checkOutputsReach refuses a host that group_data has moved, since its outputs would be read from another machine.
func (r *stepRunner) checkOutputsReach(request call) error {
	step := r.step
	if !step.TakesData || step.Outputs == nil || !step.Host.IsPlainSSH() || slices.ContainsFunc(step.Variables, func(v plan.Variable) bool { return slices.Contains(addressKeys, v.Key) }) {
		return nil
	}
	if request.Target.Name != step.Host.Name || request.Target.Port != cmp.Or(step.Host.Port, r.Settings.Auth.Port) {
		return fmt.Errorf("group_data gives %s another address or port, where nopy would not read its outputs; set that in the ssh config instead", step.Host.Name)
	}
	return nil
}
