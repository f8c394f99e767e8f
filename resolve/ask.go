package resolve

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

// Asker puts a cube's form to someone, and returns the text of each answer that changes a value.
type Asker interface {
	Form(ctx context.Context, form vars.Form) (map[string]string, error)
}

// Unattended is the Asker of -D. It answers nothing, so a value that is still missing is an error.
type Unattended struct{}

// Form returns no answers.
func (Unattended) Form(context.Context, vars.Form) (map[string]string, error) {
	return map[string]string{}, nil
}

// form holds the answers for one use of a cube, which every host shares.
type form struct {
	asking   string
	lastHost host.Host
	answers  map[string]string
}

// formFor finds the form of the same step on an earlier host. A cube's only
// form also serves another host's use with parameters of that host.
func (h *hostState) formFor(d *draft) (shared *form, isNew bool) {
	forms := h.forms[d.cube]
	i := slices.IndexFunc(forms, func(f *form) bool { return f.asking == d.asking.name })
	if i < 0 && len(forms) == 1 && forms[0].lastHost != h.host {
		i = 0
	}
	if isNew = i < 0; isNew {
		i, forms = len(forms), append(forms, &form{asking: d.asking.name, answers: map[string]string{}})
	}
	forms[i].lastHost, h.forms[d.cube] = h.host, forms
	return forms[i], isNew
}

// ask shows the whole form on a cube's first use. After that, and in a replay, it asks only for what is missing.
func (h *hostState) ask(d *draft) error {
	shared, isNew := h.formFor(d)
	d.apply(shared.answers)
	missing := h.missing(d)
	var questions []vars.Question
	for i, field := range d.manifest.Fields {
		variable := d.variables[i]
		switch isMissing := slices.Contains(missing, field.Key); {
		case isMissing && !d.mayExpect(field.Key):
			field.Optional, field.HasDefault = false, false
		case !isNew || h.Replay != nil || d.cube.Task != nil || variable.Origin() >= vars.FromCLI:
			continue
		case isMissing:
			field.Optional, field.Description = true, field.Description+" (leave it empty to use the inventory's)"
		}
		question := vars.Question{Field: field, Secret: variable.Secret, Validate: validator(d.manifest, field, variable)}
		if len(variable.Assignments) > 0 {
			question.Current, question.Origin = variable.Assignments[0].Value, variable.Origin().String()
			if readings, err := field.Readings(question.Current); err == nil && !variable.AsIs {
				question.Current = readings[0]
			}
			question.Secret = question.Secret || h.Masker.Holds(question.Current, shortestTelling)
		}
		questions = append(questions, question)
	}
	if questions == nil {
		return nil
	}
	defer h.waiting()()
	answers, err := h.Asker.Form(h.ctx, vars.Form{Title: h.formTitle(d), Questions: questions})
	if err != nil {
		return err
	}
	maps.Copy(shared.answers, answers)
	d.apply(answers)
	return nil
}

func (d *draft) apply(answers map[string]string) {
	for i, field := range d.manifest.Fields {
		variable := &d.variables[i]
		if text, answered := answers[field.Key]; answered && variable.Origin() < vars.FromPrompt && (text != "" || !d.takesData || variable.Assignments != nil) {
			answer := vars.Assignment{Value: vars.Text(text), Origin: vars.FromPrompt}
			if text == "" && field.Optional {
				answer.Value = vars.Null
			}
			variable.Assignments = slices.Insert(variable.Assignments, 0, answer)
			variable.AsIs, variable.PerHost, variable.Given = false, false, true
		}
	}
}

// formTitle shows the values that tell two uses of a cube apart.
func (h *hostState) formTitle(d *draft) string {
	title := []string{d.cube.ID + ": " + d.cube.Name}
	for _, key := range d.Params.Keys() {
		if value := d.Params[key]; !h.secretKeys[key] && len(value) <= 40 {
			title = append(title, key+"="+h.Masker.Text(value.Plain()))
		}
	}
	return strings.Join(title, "  ")
}

func validator(manifest *js.Manifest, field vars.Field, variable plan.Variable) func(string) error {
	return func(text string) error {
		if text == "" && field.Optional || variable.AsIs && text == variable.Assignments[0].Value.Plain() {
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
