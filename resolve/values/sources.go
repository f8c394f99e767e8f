package values

import (
	"fmt"
	"slices"

	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/supply"
)

// key is what the sources are asked for.
type key struct {
	name string
	// field is nil for a key that the schema does not name.
	field    *vars.Field
	isSecret bool
	// outranked is true once a higher source has given a value, so that a lower one need not fetch or fail.
	outranked bool
}

// A source returns its assignments to a key, the highest first.
type source func(*draft, key) ([]vars.Assignment, error)

// ranking lists the sources, the highest first. A form's answers come in later, below the command line.
var ranking = []source{
	(*draft).fromParameter,
	(*draft).fromCommandLine,
	(*draft).fromSession,
	unlessTyped((*draft).fromHost),
	(*draft).fromSecretVariable,
	unlessTyped((*draft).fromSecretSource),
	unlessTyped((*draft).fromDotenv),
	(*draft).fromYieldingSession,
	unlessTyped((*draft).fromConfig),
	(*draft).fromBlankSecret,
	unlessTyped((*draft).fromDefault),
}

func (d *draft) assignments(k key, sources []source) (all []vars.Assignment, err error) {
	for _, source := range sources {
		k.outranked = len(all) > 0
		assignments, err := source(d, k)
		if err != nil {
			return nil, err
		}
		all = append(all, assignments...)
	}
	return all, nil
}

// unlessTyped rules a source out where a person's secret took its place in the recorded run.
func unlessTyped(inner source) source {
	return func(d *draft, k key) ([]vars.Assignment, error) {
		if d.wasTyped(k.name) {
			return nil, nil
		}
		return inner(d, k)
	}
}

func (d *draft) fromParameter(k key) ([]vars.Assignment, error) {
	value, isPassed := d.Params[k.name]
	if !isPassed {
		return nil, nil
	}
	_, isDrawn := d.Drawn[k.name]
	return []vars.Assignment{{Value: value, Origin: vars.FromParam, Place: d.PassedBy, Traits: vars.Drawn.If(isDrawn)}}, nil
}

func (d *draft) fromCommandLine(k key) (assignments []vars.Assignment, _ error) {
	for _, override := range d.settler.Overrides {
		if k.field != nil && override.Reaches(d.Cube.ID, k.name) {
			assignments = append(assignments, vars.Assignment{Value: vars.Text(override.Text), Origin: vars.FromCLI, Traits: vars.Given})
		}
	}
	return assignments, nil
}

func (d *draft) fromSession(k key) ([]vars.Assignment, error) {
	if d.sessionYields(k.name) {
		return nil, nil
	}
	return d.recorded(k), nil
}

func (d *draft) fromYieldingSession(k key) ([]vars.Assignment, error) {
	if !d.sessionYields(k.name) {
		return nil, nil
	}
	return d.recorded(k), nil
}

// sessionYields reports whether a recorded value gives way to what this run has: a new host's own value,
// a dotenv file, which a task of the recorded run may have rewritten, or a secret that is supplied only now.
func (d *draft) sessionYields(name string) bool {
	if d.Record == nil || d.wasTyped(name) {
		return false
	}
	return d.settler.Secrets.Undeclared[name] || !slices.Contains(d.Record.Given, name) && (d.Host.IsNew || d.Cube.IsLocalTask())
}

func (d *draft) fromHost(k key) ([]vars.Assignment, error) { return d.Host.Env[k.name], nil }

func (d *draft) fromSecretVariable(k key) ([]vars.Assignment, error) {
	if !k.isSecret {
		return nil, nil
	}
	text, isSet := d.settler.Supply.FromEnvironment(k.name)
	if !isSet {
		return nil, nil
	}
	assignment := vars.Assignment{Value: vars.Text(text), Origin: vars.FromEnv, Place: secret.Variable(k.name)}
	if err := supply.CheckText(text); err != nil {
		if !k.outranked && !d.Lenient {
			return nil, fmt.Errorf("%s cannot supply %s: %w\ngive it the secret, or unset it", assignment.Place, k.name, err)
		}
		assignment.Value = vars.Unknown
	}
	return []vars.Assignment{assignment}, nil
}

// fromSecretSource reads the source only for a value that wins and is needed. Otherwise its secret is vars.Unknown.
func (d *draft) fromSecretSource(k key) (_ []vars.Assignment, err error) {
	s := d.settler
	source, has := s.Config.SecretSources[k.name]
	if !has {
		return nil, nil
	}
	assignment := vars.Assignment{Value: vars.Unknown, Origin: vars.FromEnv, Place: source.Place}
	if !k.outranked && (!d.Lenient || s.fetched[k.name]) {
		defer s.startWaiting()()
		s.fetched[k.name] = true
		assignment.Value, err = s.Supply.FromSource(d.ctx, k.name)
	}
	return []vars.Assignment{assignment}, err
}

func (d *draft) fromDotenv(k key) (assignments []vars.Assignment, err error) {
	s := d.settler
	if k.field == nil || !d.takesDotenv() {
		return nil, nil
	}
	if s.dotenv == nil {
		if s.dotenv, err = s.Supply.ReadEnvFiles(s.Config.EnvFiles, s.Secrets.Keys); err != nil {
			return nil, err
		}
	}
	for i, setting := range s.dotenv[k.name] {
		if i == 0 && setting.Err != nil && !k.outranked {
			return nil, setting.Err
		}
		assignments = append(assignments, vars.Assignment{Value: vars.Text(setting.Text), Origin: vars.FromEnv, Place: setting.Place, Traits: vars.Dotenv})
	}
	return assignments, nil
}

func (d *draft) takesDotenv() bool { return d.Cube.IsLocalTask() && len(d.settler.Config.EnvFiles) > 0 }

func (d *draft) fromConfig(k key) ([]vars.Assignment, error) {
	return d.settler.Config.Env[k.name], nil
}

// fromBlankSecret spares a replay asking for a secret that was empty.
func (d *draft) fromBlankSecret(k key) ([]vars.Assignment, error) {
	if k.outranked || k.field == nil || d.Record == nil || d.Record.Blank[k.name] == "" || slices.Contains(d.Dropped, k.name) {
		return nil, nil
	}
	traits := vars.Typed | vars.Defaulted.If(slices.Contains(d.Record.Defaults, k.name))
	return []vars.Assignment{{Value: d.Record.Blank[k.name], Origin: vars.FromSession, Place: d.Record.Place, Traits: traits}}, nil
}

func (d *draft) fromDefault(k key) ([]vars.Assignment, error) {
	s := d.settler
	if k.field == nil || k.outranked && !s.Explains || s.Replays && s.Secrets.Keys[k.name] {
		return nil, nil
	}
	value, isFinal, err := d.Manifest.Default(k.name)
	if k.outranked {
		err = nil // a default that loses may fail
	}
	// A default that was built from a secret serves a replay only if it is built that way again.
	if value == "" || d.withheld(k.name) && !s.Masker.Holds(value, ShortestSecret) {
		return nil, err
	}
	if s.Removal && value.HoldsReference() {
		d.defaultless = append(d.defaultless, k.name)
		return nil, err
	}
	traits := vars.Defaulted | vars.Typed | vars.Final.If(isFinal && !value.HoldsReference())
	return []vars.Assignment{{Value: value, Origin: vars.FromDefault, Place: d.Manifest.Path, Traits: traits}}, err
}
