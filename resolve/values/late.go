package values

import (
	"context"
	"fmt"
	"slices"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
)

// isOpen reports whether a late source would outrank a variable: a host's data, or a dotenv file that a task rewrites.
func (d *draft) isOpen(variable *plan.Variable, isMissing bool) bool {
	if isMissing {
		return d.mayExpect(variable.Key)
	}
	if d.takesData {
		return variable.Is(vars.Defaulted)
	}
	if !d.takesDotenv() || d.wasUserSupplied(variable.Key) {
		return false
	}
	return !variable.Is(vars.Sourced) && variable.Origin() != vars.FromParam && !variable.Is(vars.Given) && variable.Winner().Place != secret.Variable(variable.Key)
}

// mayExpect reports whether a key may stay without a value: a host's data may have it, and a removal may not read it.
// One that the recorded run had from elsewhere may not.
func (d *draft) mayExpect(key string) bool {
	wasSupplied := d.Record != nil && slices.Contains(d.Record.Withheld, key) && !slices.Contains(d.Record.Defaults, key)
	return (d.takesData || d.mayDoWithout()) && !d.wasUserSupplied(key) && !wasSupplied
}

// mayDoWithout reports whether a missing value fails only the script that reads it. A transform of the whole schema needs them all.
func (d *draft) mayDoWithout() bool { return d.settler.Removal && !d.Manifest.TransformsWhole() }

// SettleAgain returns a step with its late values, as far as they are known. If none is new, that is the step itself.
func (s *Settler) SettleAgain(ctx context.Context, step *plan.Step, manifest *js.Manifest, late plan.Late) (*plan.Step, error) {
	// A key that a transform made has no input, and is made again.
	variables := slices.DeleteFunc(slices.Clone(step.Variables), func(variable plan.Variable) bool { return variable.Input == "" })
	d := &draft{Request: Request{Cube: step.Cube, Manifest: manifest, Host: &HostSources{Host: step.Host}}, ctx: ctx, settler: s, variables: variables}
	s.dotenv = nil
	anyIsNew := false
	for variable, field := range d.each {
		k := key{name: variable.Key, field: field}
		isNew := d.rankLate(&k, variable, late)
		if k.err != nil {
			return nil, k.err
		}
		if isNew {
			anyIsNew = true
			variable.Assignments, variable.Awaited = k.assignments, false
			variable.Secret = variable.Secret || s.Masker.Holds(variable.Winner().Value, 1)
			d.convert(variable, field)
		}
	}
	if !anyIsNew {
		return step, nil
	}
	if err := d.parse(); err != nil {
		return nil, err
	}
	settled := *step
	settled.Variables, settled.Files = d.variables, d.files
	return &settled, nil
}

// rankLate asks the late sources, and reports whether they give a planned variable another value.
func (d *draft) rankLate(k *key, planned *plan.Variable, late plan.Late) (isNew bool) {
	switch data := late.Data[k.name]; {
	case planned.Open && data != "":
		k.add(vars.Assignment{Value: data, Origin: vars.FromHost, Place: "pyinfra's data for " + late.DataOf})
		return true
	case planned.Expected() && late.DataOf != "" && !d.mayDoWithout():
		k.err = fmt.Errorf("cube %s: no value for %s on %s\nset it in the inventory or in group_data, or give it to nopy", d.Cube.ID, k.name, late.DataOf)
	case planned.Open:
		d.fromDotenv(k)
	}
	switch {
	case k.hasWinner():
		return !planned.Is(vars.Dotenv) || k.err != nil || k.assignments[0].Value != planned.Winner().Value
	case planned.Open && planned.Is(vars.Dotenv):
		d.fromBelowDotenv(k, planned)
		return true
	case planned.Awaited:
		filled := Fill(d.Manifest, k.name, planned.Input, late.Outputs)
		k.add(vars.Assignment{Value: filled, Origin: planned.Origin(), Place: "an output; " + planned.Winner().Place})
		return filled != ""
	default:
		return false
	}
}

// fromBelowDotenv serves a key that a task has taken out of the dotenv files.
func (d *draft) fromBelowDotenv(k *key, planned *plan.Variable) {
	for _, assignment := range planned.Assignments {
		if assignment.Traits&vars.Dotenv == 0 {
			k.add(assignment)
		}
	}
	d.fromDefault(k)
	isMissing := k.assignments == nil && !k.field.Optional || k.assignments != nil && k.assignments[0].Value.HoldsReference()
	if k.err == nil && isMissing {
		k.err = fmt.Errorf("cube %s: no value for %s, which %s had when the run began\nhave the task that rewrites the file keep it, or pass %[2]s=value",
			d.Cube.ID, k.name, planned.Winner().Place)
	}
}

// Fill returns a key's value with outputs in the place of its references, or "" while any of them is not known.
func Fill(manifest *js.Manifest, key string, value vars.Value, outputs map[vars.Value][]string) vars.Value {
	references, _ := value.References() // planning has checked them
	if slices.ContainsFunc(references, func(reference vars.Reference) bool { return len(outputs[reference.Text]) == 0 }) {
		return ""
	}
	field := FieldOf(manifest, key)
	fill := func(typed func(vars.Value) vars.Value) vars.Value {
		return value.Substitute(func(reference vars.Reference) vars.Value {
			var items []vars.Value
			for _, text := range outputs[reference.Text] {
				items = append(items, typed(vars.Text(text)))
			}
			if TakesList(field, value, reference) {
				return vars.List(items)
			}
			return items[0]
		})
	}
	filled := fill(func(text vars.Value) vars.Value { return text })
	// An output is text, which within an array or an object may stand for a number.
	if field != nil && !filled.IsText() {
		if issues, _ := manifest.Check(key, filled); issues != nil {
			return fill(vars.Guess)
		}
	}
	return filled
}

// TakesList reports whether a reference is the whole value of a key that is declared as an array.
func TakesList(field *vars.Field, value vars.Value, reference vars.Reference) bool {
	return field != nil && slices.Contains(field.Kinds, vars.Array) && value == reference.Text
}
