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

// markOpen marks the variables that a late source would outrank: a host's data, or a dotenv file that a task rewrites.
func (d *draft) markOpen(missing []string) {
	for i := range d.Manifest.Fields {
		variable := &d.variables[i]
		switch isMissing := slices.Contains(missing, variable.Key); {
		case d.takesData:
			variable.Open = variable.Is(vars.Defaulted) && (!isMissing || d.mayExpect(variable.Key))
		case d.takesDotenv():
			variable.Open = !isMissing && !d.wasTyped(variable.Key) && !d.outranksDotenv(*variable)
		}
	}
}

func (d *draft) outranksDotenv(variable plan.Variable) bool {
	_, hasSource := d.settler.Config.SecretSources[variable.Key]
	return hasSource || variable.Origin() == vars.FromParam || variable.Is(vars.Given) || variable.Winner().Place == secret.Variable(variable.Key)
}

// mayExpect reports whether a key with no value may come from a host's data. One that the recorded run had from elsewhere may not.
func (d *draft) mayExpect(key string) bool {
	wasSupplied := d.Record != nil && slices.Contains(d.Record.Withheld, key) && !slices.Contains(d.Record.Defaults, key)
	return d.takesData && !d.wasTyped(key) && !wasSupplied
}

// keysLeftToData tells apart two requests with equal values, of which a host's data would change only one.
func (d *draft) keysLeftToData() (keys []string) {
	for _, variable := range d.variables {
		if d.takesData && variable.Open {
			keys = append(keys, variable.Key)
		}
	}
	return keys
}

// SettleAgain returns a step with its late values, as far as they are known. If none is new, that is the step itself.
func (s *Settler) SettleAgain(ctx context.Context, step *plan.Step, manifest *js.Manifest, late plan.Late) (*plan.Step, error) {
	// A key that a transform made has no input, and is made again.
	variables := slices.DeleteFunc(slices.Clone(step.Variables), func(variable plan.Variable) bool { return variable.Input == "" })
	d := &draft{Request: Request{Cube: step.Cube, Manifest: manifest, Host: &Host{Host: step.Host}}, ctx: ctx, settler: s, variables: variables}
	s.dotenv = nil
	anyIsNew := false
	for i := range variables {
		assignments, isNew, err := d.lateAssignments(i, late)
		if err != nil {
			return nil, err
		}
		if !isNew {
			continue
		}
		anyIsNew = true
		variable := &variables[i]
		variable.Assignments, variable.Awaited = assignments, false
		variable.Secret = variable.Secret || s.Masker.Holds(variable.Winner().Value, 1)
		d.convert(i)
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

func (d *draft) lateAssignments(index int, late plan.Late) (_ []vars.Assignment, isNew bool, err error) {
	variable := d.variables[index]
	if data := late.Data[variable.Key]; variable.Open && data != "" {
		return []vars.Assignment{{Value: data, Origin: vars.FromHost, Place: "pyinfra's data for " + late.DataOf}}, true, nil
	}
	if variable.Expected() && late.DataOf != "" {
		return nil, false, fmt.Errorf("cube %s: no value for %s on %s\nset it in the inventory or in group_data, or give it to nopy", d.Cube.ID, variable.Key, late.DataOf)
	}
	if variable.Open && d.takesDotenv() {
		if assignments, isNew, err := d.afterRewrite(index); isNew || err != nil {
			return assignments, isNew, err
		}
	}
	if !variable.Awaited {
		return nil, false, nil
	}
	filled := Fill(d.Manifest, variable.Key, variable.Input, late.Outputs)
	assignment := vars.Assignment{Value: filled, Origin: variable.Origin(), Place: "an output; " + variable.Winner().Place}
	return []vars.Assignment{assignment}, filled != "", nil
}

// afterRewrite returns a variable's assignments with the dotenv files as they are now.
func (d *draft) afterRewrite(index int) (_ []vars.Assignment, isNew bool, err error) {
	variable, field := d.variables[index], d.field(index)
	k := key{name: variable.Key, field: field}
	now, err := d.fromDotenv(k)
	switch {
	case err != nil:
		return nil, false, err
	case now != nil:
		return now, !variable.Is(vars.Dotenv) || now[0].Value != variable.Winner().Value, nil
	case !variable.Is(vars.Dotenv):
		return nil, false, nil
	}
	below := slices.DeleteFunc(slices.Clone(variable.Assignments), func(assignment vars.Assignment) bool { return assignment.Traits&vars.Dotenv != 0 })
	if len(below) == 0 {
		below, err = d.fromDefault(k)
	}
	isMissing := len(below) == 0 && !field.Optional || len(below) > 0 && below[0].Value.HoldsReference()
	if err == nil && isMissing {
		err = fmt.Errorf("cube %s: no value for %s, which %s had when the run began\nhave the task that rewrites the file keep it, or pass %[2]s=value",
			d.Cube.ID, variable.Key, variable.Winner().Place)
	}
	return below, true, err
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
