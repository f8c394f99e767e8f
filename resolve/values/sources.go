package values

import (
	"fmt"
	"slices"

	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/config"
	"nopy/project/supply"
)

// key is what the sources are asked for, with what they have given so far.
type key struct {
	name string
	// field is nil for a key that the schema does not name.
	field       *vars.Field
	assignments []vars.Assignment
	// err is the failure of a source that would have won. One that is outranked neither fetches nor fails.
	err error
}

func (k *key) add(assignments ...vars.Assignment) {
	k.assignments = append(k.assignments, assignments...)
}

func (k *key) hasWinner() bool { return k.assignments != nil || k.err != nil }

// rank asks the sources, the highest first. A form's answers come in later, below the command line.
func (d *draft) rank(k *key) {
	d.fromParameter(k)
	d.fromCommandLine(k)
	yields := d.sessionYields(k.name)
	if !yields {
		d.fromSession(k)
	}
	if d.wasUserSupplied(k.name) { // a person's secret took the place of all the rest in the recorded run
		d.fromSecretVariable(k)
		return
	}
	k.add(d.Host.Env[k.name]...)
	d.fromSecretVariable(k)
	d.fromSecretSource(k)
	d.fromSharedSource(k)
	d.fromDotenv(k)
	if yields {
		d.fromSession(k)
	}
	k.add(d.settler.Config.Env[k.name]...)
	d.fromBlankSecret(k)
	d.fromDefault(k)
}

func (d *draft) fromParameter(k *key) {
	_, isDrawn := d.Drawn[k.name]
	if value, isPassed := d.Params[k.name]; isPassed {
		k.add(vars.Assignment{Value: value, Origin: vars.FromParam, Place: d.PassedBy, Traits: vars.Drawn.If(isDrawn)})
	}
}

func (d *draft) fromCommandLine(k *key) {
	for _, override := range d.settler.Overrides {
		if k.field != nil && override.Reaches(d.Cube.ID, k.name) {
			k.add(vars.Assignment{Value: vars.Text(override.Text), Origin: vars.FromCLI, Traits: vars.Given})
		}
	}
}

func (d *draft) fromSecretVariable(k *key) {
	if !d.settler.Secrets.Keys[k.name] && (k.field == nil || !d.withheld(k.name)) {
		return
	}
	text, isSet := d.settler.Supply.FromEnvironment(k.name)
	if !isSet {
		return
	}
	assignment := vars.Assignment{Value: vars.Text(text), Origin: vars.FromEnv, Place: secret.Variable(k.name)}
	if err := supply.CheckText(text); err != nil {
		assignment.Value = vars.Unknown
		if !k.hasWinner() && !d.Lenient {
			k.err = fmt.Errorf("%s cannot supply %s: %w\ngive it the secret, or unset it", assignment.Place, k.name, err)
		}
	}
	k.add(assignment)
}

// fromSecretSource reads the source only for a value that wins and is needed. Otherwise its secret is vars.Unknown.
func (d *draft) fromSecretSource(k *key) {
	s := d.settler
	source, has := s.Config.SecretSources[k.name]
	if !has {
		return
	}
	assignment := vars.Assignment{Value: vars.Unknown, Origin: vars.FromEnv, Place: source.Place, Traits: vars.Sourced}
	if !k.hasWinner() && (!d.Lenient || s.fetched[k.name]) {
		defer s.startWaiting()()
		s.fetched[k.name] = true
		assignment.Value, k.err = s.Supply.FromSource(d.ctx, k.name)
	}
	k.add(assignment)
}

// fromSharedSource asks the source "*". Until that is read, it is taken to have each declared secret that a step may get from it.
func (d *draft) fromSharedSource(k *key) {
	s := d.settler
	source, serves := s.Config.SharedSource(k.name)
	if !serves || !s.Secrets.Keys[k.name] || s.Secrets.Undeclared[k.name] {
		return
	}
	assignment := vars.Assignment{Value: vars.Unknown, Origin: vars.FromEnv, Place: source.Place, Traits: vars.Sourced}
	isNeeded := !k.hasWinner() && !d.Lenient
	switch {
	case isNeeded || s.Supply.HasShared():
		defer s.startWaiting()()
		s.fetched[config.AnySecret] = true
		value, err := s.Supply.FromShared(d.ctx, k.name)
		assignment.Value = value
		if isNeeded {
			k.err = err
		}
	case d.Cube.IsLocalTask() || s.Config.CheckInherited(k.name, assignment) == nil:
		assignment.Place += `: the source "*", if it has the key`
	default:
		return
	}
	if assignment.Value != "" {
		k.add(assignment)
	}
}

func (d *draft) fromDotenv(k *key) {
	s := d.settler
	if k.field == nil || k.err != nil || !d.takesDotenv() {
		return
	}
	if s.dotenv == nil {
		s.dotenv, k.err = s.Supply.ReadEnvFiles(s.Config.EnvFiles, s.Secrets.Keys)
	}
	for _, setting := range s.dotenv[k.name] {
		if !k.hasWinner() {
			k.err = setting.Err
		}
		k.add(vars.Assignment{Value: vars.Text(setting.Text), Origin: vars.FromEnv, Place: setting.Place, Traits: vars.Dotenv})
	}
}

func (d *draft) takesDotenv() bool {
	return d.Cube.IsLocalTask() && d.Cube.InTaskFile() && len(d.settler.Config.EnvFiles) > 0
}

func (d *draft) fromDefault(k *key) {
	s := d.settler
	if k.field == nil || k.hasWinner() && !s.Explains || s.Replays && s.Secrets.Keys[k.name] {
		return
	}
	value, isFinal, err := d.Manifest.Default(k.name)
	if !k.hasWinner() {
		k.err = err
	}
	switch {
	case value == "":
	case d.withheld(k.name) && !s.Masker.Holds(value, ShortestSecret): // one that was built from a secret must be built that way again
	case s.Removal && value.HoldsReference():
		d.defaultless = append(d.defaultless, k.name)
	default:
		traits := vars.Defaulted | vars.Typed | vars.Final.If(isFinal && !value.HoldsReference())
		k.add(vars.Assignment{Value: value, Origin: vars.FromDefault, Place: d.Manifest.Path, Traits: traits})
	}
}

// isMissing reports whether a key must have a value and has none.
func (d *draft) isMissing(variable *plan.Variable, field *vars.Field) bool {
	if len(variable.Assignments) > 0 {
		return false
	}
	return field == nil || !field.Optional && !field.HasDefault || d.withheld(variable.Key) || slices.Contains(d.defaultless, variable.Key)
}
