package prompt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"charm.land/huh/v2"
	"github.com/charmbracelet/x/ansi"

	"nopy/internal/display"
	"nopy/model/secret"
	"nopy/model/vars"
)

var errRequired = errors.New("a value is required")

// Form asks a cube's questions and returns, by key, the text of each answer
// that differs from the current value.
func (t *Terminal) Form(ctx context.Context, form vars.Form) (map[string]string, error) {
	controls := make([]control, len(form.Questions))
	answers := make([]func() answer, len(form.Questions))
	for i, q := range form.Questions {
		controls[i], answers[i] = question{q}.control()
	}
	if err := t.ask(ctx, form.Title, controls...); err != nil {
		return nil, err
	}
	changed := map[string]string{}
	for i, q := range form.Questions {
		if a := answers[i](); a.changed {
			changed[q.Key] = a.text
		}
	}
	return changed, nil
}

// answer is what a control holds. Its text counts only when changed.
type answer struct {
	text    string
	changed bool
}

type question struct{ vars.Question }

// control picks the control that suits the question, and returns how to read it.
func (q question) control() (control, func() answer) {
	boolean := slices.Equal(q.Kinds, []vars.Kind{vars.Boolean})
	switch {
	case q.Secret:
		return q.input()
	case len(q.Choices) > 0:
		return q.menu(q.Choices)
	case boolean && (q.Current == "true" || q.Current == "false"):
		return q.toggle()
	case boolean: // a toggle has no position for "unset"
		return q.menu([]vars.Value{"true", "false"})
	}
	return q.input()
}

func (q question) check(a answer) error {
	switch {
	case !a.changed && q.Current == "" && !q.Optional:
		return errRequired
	case q.Validate == nil, !a.changed && (q.Current == "" || q.Current == vars.Null):
		return nil
	case !a.changed:
		return q.Validate(q.Current.Plain())
	}
	return q.Validate(a.text)
}

func (q question) caption() caption {
	var note string
	switch {
	case q.Current == "" && q.Optional:
		note = "optional, now unset"
	case q.Current == "":
		note = "required"
	case q.Secret:
		note = fmt.Sprintf("now %s (%s)", secret.Mask, q.Origin)
	case q.Current.Plain() == "":
		note = fmt.Sprintf("now empty (%s)", q.Origin)
	default:
		note = fmt.Sprintf("now %s (%s)", ansi.Truncate(display.Line(q.Current.Plain()), 36, "…"), q.Origin)
	}
	return caption{title: q.Key, description: q.Description, notes: []string{note}}
}

func (q question) input() (control, func() answer) {
	c := q.caption()
	if format := q.format(); format != "" {
		c.notes[0] += " · " + format
	}
	initial := q.Current.Plain()
	withheld := q.Current != "" && (q.Secret || q.Current == vars.Null || !editable(initial))
	if withheld {
		initial = ""
		c.notes = append(c.notes, "leave it empty to keep the current value")
	}
	in := newInput(c, initial, nil)
	if q.Secret {
		in.hide()
	}
	if withheld {
		in.blank = "(kept)"
	} else if q.Current == "" {
		in.blank = q.unset()
	}
	read := func() answer {
		text := in.text()
		retyped := q.Current != vars.Null && text == q.Current.Plain()
		return answer{text, text != initial && !retyped}
	}
	in.validate = func(string) error { return q.check(read()) }
	return in, read
}

// format says how to spell a value that is not plain text.
func (q question) format() string {
	if slices.Equal(q.Kinds, []vars.Kind{vars.String}) {
		return ""
	}
	names := map[vars.Kind]string{
		vars.String: "text", vars.Number: "a number", vars.Boolean: "true or false",
		vars.Array: "a JSON array […]", vars.Object: "a JSON object {…}", vars.Any: "text or JSON",
	}
	var formats []string
	for _, kind := range q.Kinds {
		formats = append(formats, names[kind])
	}
	return strings.Join(formats, " or ")
}

func (q question) unset() string {
	if q.Optional {
		return "(unset)"
	}
	return "(required)"
}

func (q question) menu(choices []vars.Value) (control, func() answer) {
	var options []huh.Option[vars.Value]
	start := q.Current
	if at := slices.IndexFunc(choices, q.Current.Equal); at >= 0 {
		start = choices[at]
	} else {
		choices = append([]vars.Value{start}, choices...)
	}
	for _, choice := range choices {
		label := display.Line(choice.Plain())
		if choice == "" {
			label = q.unset()
		} else if label == "" {
			label = "(empty)"
		}
		options = append(options, huh.NewOption(label, choice))
	}
	read := func(value vars.Value) answer { return answer{value.Plain(), value != start} }
	m := newMenu(q.caption(), options, start, func(value vars.Value) error { return q.check(read(value)) })
	return m, func() answer { return read(m.value) }
}

func (q question) toggle() (control, func() answer) {
	start := q.Current == "true"
	read := func(value bool) answer { return answer{strconv.FormatBool(value), value != start} }
	t := newToggle(q.caption(), start, func(value bool) error { return q.check(read(value)) })
	return t, func() answer { return read(t.value) }
}
