package resolve

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"nopy/internal/textfile"
	"nopy/js"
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
func (r *resolver) learnSecrets() {
	r.secretKeys, r.hookKeys = r.SecretKeys(), slices.Clone(r.Config.Secrets)
	for _, cube := range r.Catalog {
		if len(r.hookKeys) > 0 {
			r.hookKeys = slices.DeleteFunc(r.hookKeys, func(key string) bool { return slices.Contains(cube.Keys, key) })
		}
	}
}

// runHooks runs one phase. Hooks stop at a secret that is yet to be fetched, and run again once it is.
func (h *hostState) runHooks(manifest *js.Manifest, phase js.Phase, values vars.Values) ([]vars.Spec, error) {
	for {
		expansion, err := manifest.Expand(js.Call{Phase: phase, Values: values, Hidden: h.hookSecrets})
		wanted := slices.IndexFunc(expansion.Read, func(key string) bool { return h.hookSecrets[key] == vars.Unknown })
		if wanted < 0 {
			h.drew = expansion.Drew
			return expansion.Specs, err
		}
		if err := h.fetchHookSecret(expansion.Read[wanted], true); err != nil {
			return nil, err
		}
	}
}

// fetchHookSecret leaves a secret unfetched while getting it could fail and no hook has asked for it.
func (h *hostState) fetchHookSecret(key string, wanted bool) error {
	supplied, err := h.suppliedSecret(key, wanted && h.env[key] == nil)
	if assignments := slices.Concat(h.env[key], supplied, h.Config.Env[key]); err == nil && assignments != nil {
		h.hookSecrets[key] = assignments[0].Value
		if value := assignments[0].Value; !wanted && (value == unread || value.IsBlank()) {
			h.hookSecrets[key] = vars.Unknown
		}
	}
	return err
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
		if err := supply.CheckText(text); err != nil && needed && r.Purpose == Deploy {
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

func spelledIn(path string, value vars.Value) bool {
	source, _ := textfile.Read(path) // it was read a moment ago
	return !slices.ContainsFunc(value.Leaves(), func(leaf string) bool { return !bytes.Contains(source, []byte(leaf)) })
}

// markDerivedSecrets runs last, when every secret of the run is known. A recorded
// value, and a default as the manifest spells it, stand in a file already, so hiding them would gain nothing.
func (r *resolver) markDerivedSecrets(result *plan.Plan) {
	for _, step := range result.Steps() {
		for i := range step.Variables {
			variable := &step.Variables[i]
			switch origin := variable.Origin(); {
			case variable.Secret:
			case origin == vars.FromParam:
				variable.Secret = r.Masker.Holds(variable.Input, 1)
			case origin != vars.FromSession && r.Masker.Holds(variable.Input, shortestTelling):
				variable.Secret = origin != vars.FromDefault || !spelledIn(step.Cube.ManifestPath(), variable.Input)
			}
			// An object's transform can move a secret into another key.
			if variable.Value != variable.Input && r.Masker.Holds(variable.Value, shortestTelling) {
				variable.Secret = true
			}
		}
	}
}
