package values

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Prompter puts a cube's form to someone, and returns the text of each answer that changes a value.
// Without one, as under -D, a value that is still missing is an error.
type Prompter interface {
	Form(ctx context.Context, form vars.Form) (map[string]string, error)
}

// form holds the answers for one use of a cube, which every host shares.
type form struct {
	lastHost host.Host
	answers  map[string]string
}

// form finds the form of the same step on an earlier host. A cube's only
// form also serves another host's use with parameters of that host.
func (d *draft) form() (shared *form, isNew bool) {
	if d.settler.forms[d.Cube] == nil {
		d.settler.forms[d.Cube] = map[string]*form{}
	}
	forms := d.settler.forms[d.Cube]
	shared = forms[d.Name]
	if shared == nil && len(forms) == 1 {
		for _, only := range forms {
			if only.lastHost != d.Host.Host {
				shared = only
			}
		}
	}
	isNew = shared == nil
	if isNew {
		shared = &form{answers: map[string]string{}}
		forms[d.Name] = shared
	}
	shared.lastHost = d.Host.Host
	return shared, isNew
}

// ask shows the whole form on a cube's first use. After that, and in a replay, it asks only for what is missing.
func (d *draft) ask() error {
	if d.settler.Prompter == nil || d.Lenient {
		return nil
	}
	shared, isNew := d.form()
	d.apply(shared.answers)
	questions := d.questions(isNew && !d.settler.Replays && d.Cube.Task == nil && !d.Arranged)
	if questions == nil {
		return nil
	}
	defer d.settler.startWaiting()()
	answers, err := d.settler.Prompter.Form(d.ctx, vars.Form{Title: d.formTitle(), Questions: questions})
	if err != nil {
		return err
	}
	maps.Copy(shared.answers, answers)
	d.apply(answers)
	return nil
}

func (d *draft) questions(wholeForm bool) (questions []vars.Question) {
	for i, field := range d.Manifest.Fields {
		variable := d.variables[i]
		question := vars.Question{Field: field, Secret: variable.Secret}
		switch isMissing := d.isMissing(&variable, &field); {
		case isMissing && !d.mayExpect(field.Key):
			question.Optional, question.HasDefault = false, false
		case !wholeForm || variable.Origin() >= vars.FromCLI:
			continue
		case isMissing && d.mayDoWithout():
			question.Optional = true
			question.Description += " (leave it empty unless the removal needs it)"
		case isMissing:
			question.Optional = true
			question.Description += " (leave it empty to use the inventory's)"
		case defaultsToOutput(variable):
			question.Optional = true
			question.Description += " (leave it empty to use the output that is its default)"
		case len(variable.Assignments) > 0:
			question.Current, question.Origin = currentValue(field, variable), variable.Origin().String()
			question.Secret = question.Secret || d.settler.Masker.Holds(question.Current, ShortestSecret)
		}
		question.Validate = validator(d.Manifest, question.Field, variable)
		questions = append(questions, question)
	}
	return questions
}

func defaultsToOutput(variable plan.Variable) bool {
	return variable.Is(vars.Defaulted) && variable.Winner().Value.HoldsReference()
}

func currentValue(field vars.Field, variable plan.Variable) vars.Value {
	readings, err := field.Readings(variable.Winner().Value)
	if err != nil || variable.Is(vars.Final) {
		return variable.Winner().Value
	}
	return readings[0]
}

func (d *draft) apply(answers map[string]string) {
	for i, field := range d.Manifest.Fields {
		variable := &d.variables[i]
		text, isAnswered := answers[field.Key]
		leavesItForLater := text == "" && (d.mayExpect(field.Key) && variable.Assignments == nil || defaultsToOutput(*variable))
		if !isAnswered || leavesItForLater || variable.Origin() >= vars.FromPrompt {
			continue
		}
		answer := vars.Assignment{Value: vars.Text(text), Origin: vars.FromPrompt, Traits: vars.Given}
		if text == "" && field.Optional {
			answer.Value = vars.Null
		}
		variable.Assignments = slices.Insert(variable.Assignments, 0, answer)
	}
}

// formTitle shows the values that tell two uses of a cube apart.
func (d *draft) formTitle() string {
	const longestShown = 40
	title := []string{d.Cube.ID + ": " + d.Cube.Name}
	for _, name := range d.Params.Keys() {
		if value := d.Params[name]; !d.settler.Secrets.Keys[name] && len(value) <= longestShown {
			title = append(title, name+"="+d.settler.Masker.Text(value.Plain()))
		}
	}
	return strings.Join(title, "  ")
}

func validator(manifest *js.Manifest, field vars.Field, variable plan.Variable) func(string) error {
	return func(text string) error {
		if text == "" && field.Optional || variable.Is(vars.Final) && text == variable.Winner().Value.Plain() {
			return nil
		}
		value, err := read(manifest, field, vars.Text(text))
		if err != nil {
			return err
		}
		issues, err := manifest.Check(field.Key, value)
		if len(issues) > 0 {
			return errors.New(issues[0].Message)
		}
		return err
	}
}
