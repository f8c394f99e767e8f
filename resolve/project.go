package resolve

import (
	"errors"
	"maps"

	"nopy/js"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/project/supply"
	"nopy/resolve/expand"
	"nopy/resolve/values"
)

// Project is what a plan is made from.
type Project struct {
	Config  *config.Config
	Catalog catalog.Catalog
	Engine  *js.Engine
	Supply  *supply.Supply
	Masker  *secret.Masker
	Warn    func(message string)
}

func (p Project) names() expand.Names { return expand.Names{Config: p.Config, Catalog: p.Catalog} }

// Find returns the cube with the id, or an error that helps to find it.
func (p Project) Find(id string) (*plan.Cube, error) { return p.names().Find(id) }

// CheckNames reports each name that is neither a cube nor a target.
func (p Project) CheckNames(names []string) error {
	var problems []error
	for _, name := range names {
		if !p.names().IsTarget(name) {
			_, err := p.Find(name)
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func (p Project) secrets() values.Secrets { return values.FindSecrets(p.Config, p.Catalog, p.Supply) }

// SecretKeys returns the keys that are secret in this run.
func (p Project) SecretKeys() map[string]bool { return p.secrets().Keys }

// HideConfiguredSecrets has every value that the config gives a secret key
// masked, whether or not a run uses it.
func (p Project) HideConfiguredSecrets() {
	secrets := p.secrets()
	// Where only the environment makes a key secret, the config's value for it is none.
	maps.DeleteFunc(secrets.Keys, func(key string, _ bool) bool { return secrets.Undeclared[key] })
	p.Supply.HideFiles(p.Config.EnvFiles, secrets.Keys)
	envs := p.Config.Envs()
	for key := range secrets.Keys {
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
