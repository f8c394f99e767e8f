package resolve

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"

	"nopy/internal/textfile"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/config"
	"nopy/project/supply"
)

// HideConfiguredSecrets has every value that the config gives a secret key
// masked, whether or not a run uses it.
func (p Project) HideConfiguredSecrets() {
	secretKeys := p.SecretKeys()
	p.Supply.HideFiles(p.Config.EnvFiles, secretKeys)
	envs := slices.AppendSeq([]config.Env{p.Config.Env}, maps.Values(p.Config.HostEnv))
	for _, group := range p.Config.Groups {
		envs = append(envs, group.Env)
	}
	for key := range secretKeys {
		for _, env := range envs {
			for _, assignment := range env[key] {
				p.Masker.AddValue(assignment.Value)
			}
		}
		for _, target := range p.Config.Targets {
			for _, spec := range target.Specs {
				p.Masker.AddValue(spec.Params[key])
			}
		}
	}
}

// learnSecrets gathers the secret keys, and among them those that only hooks can read.
func (p *Planner) learnSecrets() {
	p.secretKeys, p.hookKeys = p.SecretKeys(), slices.Clone(p.Config.Secrets)
	for _, cube := range p.Catalog {
		if len(p.hookKeys) > 0 {
			p.hookKeys = slices.DeleteFunc(p.hookKeys, func(key string) bool { return slices.Contains(cube.Keys, key) })
		}
	}
}

// SecretKeys returns the keys that the config or any manifest calls secret.
func (p Project) SecretKeys() map[string]bool {
	keys := map[string]bool{}
	for _, key := range p.Config.Secrets {
		keys[key] = true
	}
	for _, cube := range p.Catalog {
		for _, key := range cube.Secrets {
			keys[key] = true
		}
	}
	return keys
}

func (r *resolver) hide(key string, value vars.Value) {
	if r.secretKeys[key] && value != vars.Unknown && !value.HoldsReference() {
		r.Masker.AddValue(value)
	}
}

// configLookup says how a key is looked up in the environment and the config.
type configLookup struct {
	isSecret bool
	// typed rules the config out: a person's secret took its place in the recorded run.
	typed bool
	// fetch has a source read, if nothing outranks it. Otherwise its secret is vars.Unknown.
	fetch bool
	// local has the dotenv files count.
	local bool
}

// withConfigured adds, below the given assignments, those of NOPY_SECRET_<KEY>, of the key's source, of the dotenv files and of the config's env.
func (r *resolver) withConfigured(all []vars.Assignment, key string, lookup configLookup) (_ []vars.Assignment, err error) {
	if text, set := r.Supply.FromEnvironment(key); set && lookup.isSecret {
		value := vars.Text(text)
		if err = supply.CheckText(text); err != nil && all == nil && lookup.fetch {
			return nil, fmt.Errorf("%s cannot supply %s: %w\ngive it the secret, or unset it", secret.Variable(key), key, err)
		} else if err != nil {
			value, err = vars.Unknown, nil
		}
		all = append(all, vars.Assignment{Value: value, Origin: vars.FromEnv, Place: secret.Variable(key)})
	}
	if lookup.typed {
		return all, nil
	}
	if source, has := r.Config.SecretSources[key]; has {
		value := vars.Unknown
		if all == nil && (lookup.fetch || r.fetched[key]) {
			defer r.waiting()()
			r.fetched[key] = true
			value, err = r.Supply.FromSource(r.ctx, key)
		}
		all = append(all, vars.Assignment{Value: value, Origin: vars.FromEnv, Place: source.Place})
	}
	if lookup.local && err == nil {
		var fromFiles []vars.Assignment
		fromFiles, err = r.fromEnvFiles(key)
		all = append(all, fromFiles...)
	}
	return append(all, r.Config.Env[key]...), err
}

// hookSecret returns a secret that no schema names. Until a hook wants it, one whose fetching could fail is vars.Unknown.
func (h *hostState) hookSecret(step *settled, key string, wanted bool) (variable plan.Variable, err error) {
	variable = plan.Variable{Key: key, Secret: true, DeclaredSecret: true, OverConfig: step.wasTyped(key)}
	if !variable.OverConfig {
		variable.Assignments = slices.Clone(step.env[key])
	}
	variable.Assignments, err = h.withConfigured(variable.Assignments, key, configLookup{isSecret: true, typed: variable.OverConfig, fetch: wanted})
	switch {
	case len(variable.Assignments) > 0:
		variable.Value, variable.OverConfig = variable.Assignments[0].Value, variable.OverConfig || overridesConfig(variable)
	case variable.OverConfig && wanted && err == nil:
		err = fmt.Errorf("cube %s: no value for %s, which its hooks read; it was given by hand, and the config does not stand in for it\nset %s", step.cube.ID, key, secret.Variable(key))
	case variable.OverConfig:
		variable.Value = vars.Unknown
	}
	return variable, err
}

// overridesConfig reports whether a person gave a secret in the place of another that the config has.
func overridesConfig(variable plan.Variable) bool {
	isPersons := func(assignment vars.Assignment) bool {
		return assignment.Origin == vars.FromPrompt || assignment.Origin == vars.FromCLI || assignment.Place == secret.Variable(variable.Key)
	}
	if len(variable.Assignments) == 0 || !isPersons(variable.Assignments[0]) {
		return false
	}
	next := slices.IndexFunc(variable.Assignments, func(other vars.Assignment) bool {
		return !isPersons(other) && (other.Origin == vars.FromEnv || other.Origin == vars.FromHost)
	})
	return next >= 0 && !sameText(variable.Assignments[next].Value, variable.Assignments[0].Value)
}

// shortestTelling is the length below which a secret inside a longer text is
// taken for chance, unless a manifest built that text.
const shortestTelling = 4

func spelledIn(path string, value vars.Value) bool {
	source, _ := textfile.Read(path) // it was read a moment ago
	return !slices.ContainsFunc(value.Leaves(), func(leaf string) bool { return !bytes.Contains(source, []byte(leaf)) })
}

// markDerivedSecrets marks the values that hold a secret. A recorded value, and a default as
// the manifest spells it, stand in a file already, so they count only where they are the secret itself.
func (r *resolver) markDerivedSecrets(step *node) {
	for i := range step.Variables {
		variable := &step.Variables[i]
		switch origin := variable.Origin(); {
		case variable.Secret:
		case origin == vars.FromParam:
			variable.Secret = r.Masker.Holds(variable.Input, 1)
		case r.Masker.Holds(variable.Input, shortestTelling):
			inAFile := origin == vars.FromSession || origin == vars.FromDefault && spelledIn(step.Cube.ManifestPath(), variable.Input)
			variable.Secret = !inAFile || r.Masker.Holds(variable.Input, math.MaxInt)
		}
		// An object's transform can move a secret into another key.
		if variable.Value != variable.Input && r.Masker.Holds(variable.Value, shortestTelling) {
			variable.Secret = true
		}
		if variable.Secret {
			// env may hold some other value for a key that is no secret, or a real secret where the person gave none.
			mustBeGivenAgain := variable.Given && (!variable.DeclaredSecret || variable.Input.IsBlank())
			variable.OverConfig = variable.OverConfig || mustBeGivenAgain || overridesConfig(*variable)
		}
	}
}
