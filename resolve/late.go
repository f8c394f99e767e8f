package resolve

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/hooks"
	"nopy/resolve/values"
)

// Settle returns a step with its late values, as far as they are known. It is safe for concurrent use.
func (p *Planner) Settle(ctx context.Context, step *plan.Step, late plan.Late) (*plan.Step, error) {
	p.engineInUse.Lock()
	defer p.engineInUse.Unlock()
	manifest, err := p.project.Engine.ManifestOf(step.Cube)
	if err != nil {
		return nil, err
	}
	settled, err := p.settler.SettleAgain(ctx, step, manifest, late)
	if err != nil {
		return nil, err
	}
	for _, planned := range step.Variables {
		key, now := planned.Key, settled.Variable(planned.Key)
		switch {
		case !planned.Open || planned.Awaited && late.Data[key] == "" || now.Value.Equal(planned.Value):
		case slices.Contains(step.Relied, key):
			return nil, fmt.Errorf("task %s: a dotenv file has changed %s during the run, and a request passes the value that it had\nrun it again, or pass %[2]s=value", step.Cube.ID, key)
		case late.Data[key] != "" && step.Host.HasShell() && step.OutputsName(key):
			return nil, fmt.Errorf("cube %s: pyinfra's data for %s sets %s, but the manifest's outputs read that key and cannot see that data\n"+
				"pass %[3]s=value, or set it in the config", step.Cube.ID, late.DataOf, key)
		}
	}
	return settled, nil
}

// Recheck runs hooks again with the real values of their step, and fails unless they ask for what the plan has. It is safe for concurrent use.
func (p *Planner) Recheck(check *plan.Recheck, settled *plan.Step, late plan.Late) error {
	p.engineInUse.Lock()
	defer p.engineInUse.Unlock()
	manifest, err := p.project.Engine.ManifestOf(check.Step.Cube)
	if err != nil {
		return err
	}
	outputs := vars.Values{}
	for reference, texts := range late.Outputs {
		outputs[string(reference)] = asOneValue(texts)
	}
	// The planned values are tried again too, so that neither a draw nor a file that has changed since counts as a difference.
	// The two copies of the manifest keep in step, so a counter in it does not either.
	pair := manifest.LoadTimeOutputs(outputs).Fingerprint()
	invocation := hooks.Invocation{Manifest: manifest, Kind: check.Kind, Host: check.Host}
	planned, err := p.requestsOf(invocation, "planned "+pair, check.Step, nil)
	if err != nil {
		return err
	}
	actual, err := p.requestsOf(invocation, "actual "+pair, settled, outputs)
	difference := "fails"
	if err == nil {
		difference = p.differenceOf(planned, actual, late.Outputs)
	} else if !mayQuoteSecret(check, settled) {
		difference += " (" + strings.ReplaceAll(err.Error(), "\n", "; ") + ")"
	}
	if difference == "" {
		return nil
	}
	return fmt.Errorf("%s: with the real value of %s it %s, and the plan cannot change any more\n"+
		"decide by that value in the script, or give it to nopy from the start", invocation.Place(check.Step.Cube), lateNames(check, settled, late), difference)
}

// mayQuoteSecret reports whether hooks have seen a secret, of which their error could hold any form.
func mayQuoteSecret(check *plan.Recheck, settled *plan.Step) bool {
	return settled.HasSecret() || settled.HookSecrets != nil ||
		slices.ContainsFunc(check.Awaits, func(await plan.Await) bool { return slices.ContainsFunc(await.Steps, (*plan.Step).HasSecretOutput) })
}

// asOneValue returns the text of one step's output, and a list for several.
func asOneValue(texts []string) vars.Value {
	if len(texts) == 1 {
		return vars.Text(texts[0])
	}
	return vars.Texts(texts)
}

func (p *Planner) requestsOf(invocation hooks.Invocation, copyName string, step *plan.Step, outputs vars.Values) (flat []expand.Request, err error) {
	requests, err := p.hooks.Rerun(invocation, copyName, step, outputs)
	for i := 0; err == nil && i < len(requests); i++ {
		var entries []expand.Request
		entries, err = p.project.names().Flatten(requests[i], step.Variables)
		flat = append(flat, entries...)
	}
	return flat, err
}

// differenceOf says how real requests depart from the planned ones by more than an output in the place of its reference.
func (p *Planner) differenceOf(planned, actual []expand.Request, outputs map[vars.Value][]string) string {
	for i := range max(len(planned), len(actual)) {
		switch {
		case len(actual) > len(planned) && (i == len(planned) || planned[i].Cube != actual[i].Cube):
			return "also asks for " + actual[i].Cube
		case i == len(actual) || planned[i].Cube != actual[i].Cube:
			return "does not ask for " + planned[i].Cube + " there"
		case !reflect.DeepEqual(planned[i].Options, actual[i].Options):
			return "asks for " + actual[i].Cube + " with other options"
		}
		for _, key := range slices.Concat(planned[i].Params.Keys(), actual[i].Params.Keys()) {
			if !p.isPassedOn(actual[i].Cube, key, planned[i].Params[key], actual[i].Params[key], outputs) {
				return fmt.Sprintf("passes another %s to %s", key, actual[i].Cube)
			}
		}
	}
	return ""
}

// isPassedOn reports whether a cube gets from a planned parameter what it would from the actual one.
func (p *Planner) isPassedOn(cube, key string, planned, actual vars.Value, outputs map[vars.Value][]string) bool {
	withKnown := func(value vars.Value) vars.Value { return withOutputs(value, outputs) }
	if planned == "" || actual == "" {
		return planned == actual
	}
	if withKnown(planned).Equal(withKnown(actual)) {
		return true
	}
	manifest, err := p.project.Engine.ManifestOf(p.project.Catalog[cube])
	if err != nil {
		return false
	}
	input := func(value vars.Value) vars.Value {
		if filled := values.Fill(manifest, key, value, outputs); filled != "" {
			return values.Input(manifest, key, filled)
		}
		return withKnown(value)
	}
	return input(planned).Equal(input(actual))
}

// withOutputs returns a value as output() would have made it. A reference that is not known yet stays, as text.
func withOutputs(value vars.Value, outputs map[vars.Value][]string) vars.Value {
	return value.Substitute(func(reference vars.Reference) vars.Value {
		if texts := outputs[reference.Text]; texts != nil {
			return asOneValue(texts)
		}
		return vars.Text("\x00" + string(reference.Text))
	})
}

// lateNames names the late values of a recheck that are known by now. It shows none, as one may be secret.
func lateNames(check *plan.Recheck, settled *plan.Step, late plan.Late) string {
	var names []string
	for _, planned := range check.Step.Variables {
		now := settled.Variable(planned.Key)
		isRead := slices.Contains(check.OpenKeys, planned.Key) || planned.Awaited &&
			slices.ContainsFunc(check.Awaits, func(await plan.Await) bool { return strings.Contains(string(planned.Input), string(await.Text)) })
		if isRead && now.Value != planned.Value {
			names = append(names, fmt.Sprintf("%s (from %s)", planned.Key, sourceOf(planned, now)))
		}
	}
	var ambient []string
	for _, await := range check.Awaits {
		isOfKey := slices.ContainsFunc(check.Step.Awaits, func(own plan.Await) bool { return own.Text == await.Text })
		switch {
		case late.Outputs[await.Text] == nil:
		case slices.Contains(check.Ambient, await.Text):
			ambient = append(ambient, "the output "+await.String())
		case !isOfKey || names == nil:
			names = append(names, "the output "+await.String())
		}
	}
	return cmp.Or(strings.Join(names, " and "), strings.Join(ambient, " or "))
}

func sourceOf(planned, now plan.Variable) string {
	if planned.Awaited && now.Origin() == planned.Origin() {
		references, _ := planned.Input.References() // planning has checked them
		return "the output " + references[0].String()
	}
	if len(now.Assignments) == 0 {
		return planned.Winner().Place
	}
	return now.Winner().Place
}
