package resolve

import (
	"fmt"
	"slices"

	"nopy/internal/suggest"
	"nopy/model/plan"
	"nopy/model/vars"
)

// warnOfReplacedEnvironment says where a default hides a variable of the caller, who may have meant it as in make.
func (p *Planner) warnOfReplacedEnvironment() error {
	for _, step := range p.latest.Plan.Steps {
		if p.Request.Purpose != Deploy || step.LeftOut || !step.Cube.InheritsEnvironment() {
			continue
		}
		for _, variable := range step.Variables {
			if variable.Origin() != vars.FromDefault || len(variable.Assignments) == 0 || variable.Blank {
				continue
			}
			if text, isSet := p.project.Supply.Inherited(variable.Key); isSet && text != variable.Text() && text != variable.Winner().Value.Plain() {
				p.warn(fmt.Sprintf("task %s: its default for %s replaces the environment variable of that name\nto give it that value, pass %[2]s=value", step.Cube.ID, variable.Key))
			}
		}
	}
	return nil
}

// warnOfMisspelledKeys says where a step keeps its default for a key that the config nearly spells.
// It is no error, since a script may read a key that no schema declares.
func (p *Planner) warnOfMisspelledKeys() error {
	type use struct {
		cube *plan.Cube
		key  string
	}
	meant := map[use]string{}
	for _, step := range p.latest.Plan.Steps {
		for _, variable := range step.Variables {
			if variable.Origin() != vars.FromEnv && variable.Origin() != vars.FromHost {
				continue
			}
			own := use{step.Cube, variable.Key}
			if _, isKnown := meant[own]; !isKnown {
				meant[own] = p.keyMeantBy(variable.Key, step.Cube)
			}
			if meant[own] != "" && step.Variable(meant[own]).Origin() == vars.FromDefault {
				p.warn(fmt.Sprintf("%s: no cube declares %s, and %s keeps its default for %s\ndid you mean %[4]q?", variable.Winner().Place, variable.Key, step.Cube.ID, meant[own]))
			}
		}
	}
	return nil
}

// keyMeantBy returns the cube's key that an undeclared one nearly spells, or "".
func (p *Planner) keyMeantBy(key string, cube *plan.Cube) string {
	if slices.Contains(cube.Keys, key) {
		return ""
	}
	meant := suggest.Misspelled(key, cube.Keys)
	if meant == "" {
		return ""
	}
	for _, other := range p.project.Catalog {
		if slices.Contains(other.Keys, key) {
			return ""
		}
	}
	return meant
}
