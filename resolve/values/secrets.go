package values

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"nopy/internal/textfile"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/project/supply"
)

// ShortestSecret is the length below which a secret inside a longer text counts as a coincidence, unless a manifest built that text.
const ShortestSecret = 4

// Secrets tells which keys are secret.
type Secrets struct {
	// Keys holds all of them. Undeclared holds those that only NOPY_SECRET_<KEY> makes secret.
	Keys, Undeclared map[string]bool
	// ForHooks lists those that no schema names, which only hooks can read.
	ForHooks []string
}

// FindSecrets gathers the keys that the config or any manifest calls secret, planned or not, and those that the environment supplies as one.
func FindSecrets(conf *config.Config, cubes catalog.Catalog, from *supply.Supply) Secrets {
	secrets := Secrets{Keys: map[string]bool{}, Undeclared: map[string]bool{}, ForHooks: slices.Clone(conf.Secrets)}
	for _, key := range conf.Secrets {
		secrets.Keys[key] = true
	}
	for _, cube := range cubes {
		for _, key := range cube.Secrets {
			secrets.Keys[key] = true
		}
		secrets.ForHooks = slices.DeleteFunc(secrets.ForHooks, func(key string) bool { return slices.Contains(cube.Keys, key) })
	}
	if !from.HasVariables() {
		return secrets
	}
	for _, cube := range cubes {
		for _, key := range cube.Keys {
			if _, isSupplied := from.FromEnvironment(key); isSupplied && !secrets.Keys[key] {
				secrets.Keys[key], secrets.Undeclared[key] = true, true
			}
		}
	}
	return secrets
}

// Mask has a value masked if its key is secret.
func (s *Settler) Mask(key string, value vars.Value) {
	if s.Secrets.Keys[key] && value != vars.Unknown && !value.HoldsReference() {
		s.Masker.AddValue(value)
	}
}

// HookSecret returns a secret that no schema names. Until a hook wants it, one whose fetching could fail is vars.Unknown.
func (s *Settler) HookSecret(ctx context.Context, step *Settled, name string, isWanted bool) (plan.Variable, error) {
	d := &draft{Request: Request{Cube: step.Cube, Host: step.host, Record: step.Record, Lenient: !isWanted}, ctx: ctx, settler: s}
	k := key{name: name}
	d.rank(&k)
	variable := plan.Variable{Key: name, Assignments: k.assignments, Secret: true, DeclaredSecret: true}
	variable.Value = variable.Winner().Value
	if k.hasWinner() || !d.wasUserSupplied(name) {
		return variable, k.err
	}
	if isWanted {
		return variable, fmt.Errorf("cube %s: no value for %s, which its hooks read; it was given by hand, and the config does not stand in for it\nset %s",
			step.Cube.ID, name, secret.Variable(name))
	}
	variable.Value = vars.Unknown
	return variable, nil
}

// HoldsSecret reports whether a variable is a secret, or has one in it. A recorded value and a literal
// default are in a file already, so they count only if they are the secret itself.
func (s *Settler) HoldsSecret(cube *plan.Cube, variable plan.Variable) bool {
	switch origin := variable.Origin(); {
	case variable.Secret:
		return true
	case variable.Value != variable.Input && s.Masker.Holds(variable.Value, ShortestSecret):
		return true // an object's transform can move a secret into another key
	case origin == vars.FromParam:
		return s.Masker.Holds(variable.Input, 1)
	case !s.Masker.Holds(variable.Input, ShortestSecret):
		return false
	default:
		isInFile := origin == vars.FromSession || origin == vars.FromDefault && appearsIn(cube.ManifestPath(), variable.Input)
		return !isInFile || s.Masker.Holds(variable.Input, math.MaxInt)
	}
}

func appearsIn(path string, value vars.Value) bool {
	source, _ := textfile.Read(path) // it was read a moment ago
	return !slices.ContainsFunc(value.Leaves(), func(leaf string) bool { return !bytes.Contains(source, []byte(leaf)) })
}

// MarkSecrets marks the variables that hold a secret. Call it once every secret of the run is known.
func (s *Settler) MarkSecrets(step *Settled) {
	for i := range step.Variables {
		step.Variables[i].Secret = s.HoldsSecret(step.Cube, step.Variables[i])
	}
}

// MustBeSupplied reports whether a person gave a secret for which the config cannot stand in on a replay.
func (s *Settled) MustBeSupplied(variable plan.Variable) bool {
	if s.Record.wasUserSupplied(s.host, variable.Key) {
		return true
	}
	// env may hold some other value for a key that is no secret, or a real secret where the person gave none.
	isUnlikeConfig := variable.Is(vars.Given) && (!variable.DeclaredSecret || variable.Input.IsBlank())
	return variable.Secret && (isUnlikeConfig || overridesConfig(variable))
}

// overridesConfig reports whether a person gave a secret in the place of another that the config has.
func overridesConfig(variable plan.Variable) bool {
	isPersons := func(assignment vars.Assignment) bool {
		return assignment.Origin == vars.FromPrompt || assignment.Origin == vars.FromCLI || assignment.Place == secret.Variable(variable.Key)
	}
	if !isPersons(variable.Winner()) {
		return false
	}
	next := slices.IndexFunc(variable.Assignments, func(other vars.Assignment) bool {
		return !isPersons(other) && (other.Origin == vars.FromEnv || other.Origin == vars.FromHost)
	})
	return next >= 0 && !variable.Assignments[next].Value.SameText(variable.Winner().Value)
}
