package resolve

import (
	"fmt"
	"maps"
	"slices"

	"nopy/internal/config"
	"nopy/internal/plan"
	"nopy/internal/secret"
	"nopy/internal/vars"
)

// HideConfiguredSecrets has every value that the config gives a secret key
// masked, whether or not a run uses it.
func (p Project) HideConfiguredSecrets() {
	secretKeys := p.SecretKeys()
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

// learnSecrets gathers the secret keys, and the values of those that only hooks can read.
func (r *resolver) learnSecrets() {
	r.secretKeys, r.hookSecrets = r.SecretKeys(), vars.Values{}
	for _, key := range r.Config.Secrets {
		if text, set := r.Supply.FromEnvironment(key); set {
			r.hookSecrets[key] = vars.Text(text)
		} else if assignments := r.Config.Env[key]; assignments != nil {
			r.hookSecrets[key] = assignments[0].Value
		}
	}
	for _, cube := range r.Catalog {
		if len(r.hookSecrets) == 0 {
			break
		}
		for _, key := range cube.Keys {
			delete(r.hookSecrets, key)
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
	if r.secretKeys[key] {
		r.Masker.AddValue(value)
	}
}

// unread stands for a secret that a preview does not fetch from its source.
const unread vars.Value = `"` + secret.Mask + `"`

// suppliedSecret returns what the environment and the secret sources give a key.
// A source is read only when needed, that is when nothing outranks it.
func (r *resolver) suppliedSecret(key string, needed bool) (supplied []vars.Assignment, err error) {
	if text, set := r.Supply.FromEnvironment(key); set {
		if err := secret.CheckText(text); err != nil && needed && r.Purpose == Deploy {
			return nil, fmt.Errorf("%s cannot supply %s: %w\ngive it the secret, or unset it", secret.Variable(key), key, err)
		}
		supplied, needed = []vars.Assignment{{Value: vars.Text(text), Origin: vars.FromEnv, Place: secret.Variable(key)}}, false
	}
	if source, has := r.Config.SecretSources[key]; has {
		value := unread
		if needed && r.Purpose == Deploy {
			defer r.waiting()()
			value, err = r.Supply.FromSource(r.ctx, key)
		}
		supplied = append(supplied, vars.Assignment{Value: value, Origin: vars.FromEnv, Place: source.Place})
	}
	return supplied, err
}

// shortestTelling is the length below which a secret inside a longer text is
// taken for chance, unless a manifest built that text.
const shortestTelling = 4

// markDerivedSecrets runs last, when every secret of the run is known. A default
// or a recorded value stands in a file already, so hiding it would gain nothing.
func (r *resolver) markDerivedSecrets(result *plan.Plan) {
	for _, step := range result.Steps() {
		for i := range step.Variables {
			variable := &step.Variables[i]
			switch origin := variable.Origin(); {
			case variable.Secret:
			case origin == vars.FromParam:
				variable.Secret = r.Masker.Holds(variable.Input, 1)
			case origin != vars.FromDefault && origin != vars.FromSession:
				variable.Secret = r.Masker.Holds(variable.Input, shortestTelling)
			}
			// An object's transform can move a secret into another key.
			if variable.Value != variable.Input && r.Masker.Holds(variable.Value, shortestTelling) {
				variable.Secret = true
			}
		}
	}
}
