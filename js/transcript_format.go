package js

import (
	"nopy/internal/codec"
	"nopy/model/plan"
	"nopy/model/vars"
)

// walkOutline visits all that is known of a manifest without a question.
func (m *Manifest) walkOutline(w codec.Walker) {
	codec.Text(w, &m.ID)
	codec.Text(w, &m.Name)
	codec.List(w, &m.Secrets, codec.Text)
	codec.List(w, &m.Keys, codec.Text)
	codec.List(w, &m.Fields, func(w codec.Walker, field *vars.Field) {
		codec.Text(w, &field.Key)
		codec.Text(w, &field.Description)
		codec.List(w, &field.Kinds, codec.Text)
		codec.List(w, &field.Choices, codec.Text)
		w.Flags(&field.Optional, &field.Nullable, &field.HasDefault)
	})
	codec.List(w, &m.Outputs, func(w codec.Walker, output *plan.Output) {
		codec.Text(w, &output.Key)
		codec.Text(w, &output.Run)
		w.Flags(&output.Sudo, &output.Secret)
	})
	codec.List(w, &m.References, codec.Text)
	codec.List(w, &m.phases, codec.Text)
	w.Flags(&m.Confirm, &m.transformsWhole)
}

func walkDefault(w codec.Walker, found *defaultValue) {
	codec.Text(w, &found.value)
	w.Flags(&found.final)
}

func walkIssues(w codec.Walker, issues *[]Issue) {
	codec.List(w, issues, func(w codec.Walker, issue *Issue) {
		codec.Text(w, &issue.Key)
		codec.Text(w, &issue.Message)
	})
}

func walkParsed(w codec.Walker, result *parsed) {
	codec.Map(w, &result.values)
	walkIssues(w, &result.issues)
}

func (c Call) walk(w codec.Walker) {
	codec.Text(w, &c.Phase)
	codec.Text(w, &c.Host)
	codec.Map(w, &c.Values)
	codec.Map(w, &c.Hidden)
	codec.Map(w, &c.Outputs)
	codec.List(w, &c.Awaited, codec.Text)
	codec.List(w, &c.Unset, codec.Text)
}

func walkExpansion(w codec.Walker, expansion *Expansion) {
	codec.List(w, &expansion.Hooks, func(w codec.Walker, hook *Hook) {
		codec.List(w, &hook.Specs, walkSpec)
		codec.List(w, &hook.Read, codec.Text)
		codec.List(w, &hook.Outputs, codec.Text)
	})
}

func walkSpec(w codec.Walker, spec *vars.Spec) {
	codec.Text(w, &spec.Cube)
	codec.Map(w, &spec.Params)
	codec.List(w, &spec.On, codec.Text)
	codec.Text(w, &spec.Parallel)
	w.Flags(&spec.IfChanged)
}
