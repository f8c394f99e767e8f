package replay

import (
	"maps"
	"slices"
	"strings"

	"nopy/js"
	"nopy/model/host"
	"nopy/model/vars"
	"nopy/resolve/expand"
	"nopy/resolve/values"
	"nopy/store"
)

// Two kinds of session say less than today's. One from before steps had ids does not say who gave a value.
// One that was written by hand or by the TypeScript nopy does not say who asked for a step either, and has its values as they were typed.

// upgrade returns a stored step with its values in today's form.
func (r *Replay) upgrade(stored store.Record, position int) *record {
	upgraded := &record{
		Record:     values.Record{Record: stored, Position: position},
		isUnlinked: stored.Unlinked(), written: stored.Variables,
	}
	cube := r.preview.Catalog[stored.Key]
	if cube == nil || !stored.Unlinked() && !stored.GivenIsGuessed {
		return upgraded
	}
	manifest, err := r.preview.Engine.ManifestOf(cube)
	if err != nil {
		return upgraded // its step reports that
	}
	if stored.GivenIsGuessed {
		upgraded.dropDefaultsFromGiven(manifest)
	}
	if stored.Unlinked() {
		upgraded.readTypedValues(manifest)
	}
	return upgraded
}

func (r *record) dropDefaultsFromGiven(manifest *js.Manifest) {
	r.Given = slices.DeleteFunc(slices.Clone(r.Given), func(key string) bool {
		value, _, _ := manifest.Default(key) // one that fails is not the recorded one
		if again, _, _ := manifest.Default(key); again != value {
			r.drawnDefaults = append(r.drawnDefaults, key)
		}
		return !r.isUnlinked && value != "" && value.Equal(r.Variables[key])
	})
}

func (r *record) readTypedValues(manifest *js.Manifest) {
	r.Variables = maps.Clone(r.Variables)
	r.AsIs = slices.DeleteFunc(slices.Clone(r.AsIs), func(key string) bool { return slices.Contains(manifest.Keys, key) })
	for _, key := range r.Variables.Keys() {
		value, field := r.Variables[key], values.FieldOf(manifest, key)
		switch {
		case slices.Contains(r.AsIs, key):
		case field != nil && isDefaultsOutput(manifest, *field, value):
			r.AsIs = append(r.AsIs, key)
		case field == nil || slices.Contains(field.Kinds, vars.Any):
			r.Variables[key] = values.Input(manifest, key, fromForm(field, value))
		default:
			r.Variables[key] = fromForm(field, value)
		}
	}
}

// isDefaultsOutput recognises a default, which the TypeScript nopy recorded after the schema's transforms.
func isDefaultsOutput(manifest *js.Manifest, field vars.Field, value vars.Value) bool {
	if !field.HasDefault {
		return false
	}
	output, _ := manifest.Output(field.Key, "") // a default that fails was not recorded
	raw, isFinal, _ := manifest.Default(field.Key)
	onlyOutputHasType := output.Kind() == value.Kind() && !slices.Contains(field.Kinds, value.Kind()) && !slices.Contains(field.Kinds, vars.Any)
	return output != "" && (output.Equal(value) && (isFinal || !raw.Equal(value)) || onlyOutputHasType)
}

// fromForm reads a value as it was typed into a form that had only text.
func fromForm(field *vars.Field, value vars.Value) vars.Value {
	switch text := value.Plain(); {
	case field == nil || !value.IsText():
	case text == "" && field.Optional && !field.HasDefault:
		return vars.Null
	case slices.Contains(field.Kinds, vars.Array) && !slices.Contains(field.Kinds, vars.String) && !strings.HasPrefix(strings.TrimSpace(text), "["):
		var items []vars.Value
		for item := range strings.SplitSeq(text, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, vars.Text(item))
			}
		}
		return vars.List(items)
	}
	return value
}

// nameUnlinkedRecords counts each unlinked record as named, last on the command line, unless another entry's dependency or hook takes it.
// It previews each entry alone. The last goes first, as a cube is recorded after its dependencies.
func (r *Replay) nameUnlinkedRecords(set *recordSet, on *values.HostSources) {
	if len(set.unlinkedByCube) == 0 {
		return
	}
	reached, named := map[*values.Record]bool{}, store.UserRequest{Segment: r.lastSegment}
	r.markReached(reached, set.records, on, set.userRequests)
	for _, recorded := range slices.Backward(set.records) {
		if recorded.isUnlinked && !reached[&recorded.Record] {
			r.markReached(reached, set.records, on, []userRequest{newUserRequest(recorded, named)})
		}
	}
	for _, recorded := range set.records {
		if recorded.isUnlinked && !reached[&recorded.Record] {
			set.taken[&recorded.Record] = true
			set.userRequests = append(set.userRequests, newUserRequest(recorded, named))
		}
	}
}

// markReached previews some entries, and marks the other records that their requests take.
func (r *Replay) markReached(reached map[*values.Record]bool, records []*record, on *values.HostSources, userRequests []userRequest) {
	alone, options := newRecordSet(records, on.IsNew), r.preview
	options.RunHosts = []host.Host{on.Host}
	options.OpenRecords = func(other *values.HostSources, isOfRun bool) expand.Records {
		if !isOfRun {
			return nil
		}
		*other = *on
		return alone
	}
	var roots []expand.Root
	for _, named := range userRequests {
		roots = append(roots, named.root())
	}
	options.Segments = []expand.Segment{expand.Given(roots)}
	_, _ = expand.Expand(r.ctx, options) // the real plan reports its problems
	for _, named := range userRequests {
		delete(alone.taken, named.request.Record)
	}
	maps.Copy(reached, alone.taken)
}

// previewOf returns the options of a preview that runs in silence and has no override.
func previewOf(options expand.Options) expand.Options {
	settings := options.Hooks.Settler.Options
	settings.Overrides, settings.Explains = nil, false
	runner := *options.Hooks
	runner.Settler, runner.Silent = values.NewSettler(settings), true
	options.Hooks, options.Preview, options.Validate, options.Spared = &runner, true, false, nil
	return options
}
