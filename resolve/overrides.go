package resolve

import (
	"fmt"
	"slices"
	"strings"

	"nopy/internal/suggest"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Override is KEY=value or CUBE.KEY=value from the command line.
type Override struct {
	Name, Text string
	cube, key  string
}

// scopeOverrides splits each name, and puts first the overrides that win: those for one cube.
func (p *Planner) scopeOverrides() {
	var scoped, general []Override
	for _, override := range p.Overrides {
		override.key = override.Name
		if dot := strings.LastIndex(override.Name, "."); dot >= 0 && p.Catalog[override.Name[:dot]] != nil {
			override.cube, override.key = override.Name[:dot], override.Name[dot+1:]
			scoped = append(scoped, override)
		} else {
			general = append(general, override)
		}
		if p.secretKeys[override.key] {
			p.Masker.Add(override.Text)
		}
	}
	p.Overrides = slices.Concat(scoped, general)
}

func (o Override) reaches(cubeID, key string) bool {
	return o.key == key && (o.cube == "" || o.cube == cubeID)
}

// checkOverridesUsed refuses an override that reaches nothing: it is a typo, and the real key would keep its default.
func (r *resolver) checkOverridesUsed(result *plan.Plan) {
	if len(r.Overrides) == 0 {
		return
	}
	for _, override := range r.Overrides {
		var known []string
		reached, outranked := 0, 0
		for _, step := range result.Steps {
			for _, key := range step.Cube.Keys {
				if override.reaches(step.Cube.ID, key) {
					reached++
					if step.Variable(key).Origin() == vars.FromParam {
						outranked++
					}
				}
				if strings.Contains(override.Name, ".") {
					key = step.Cube.ID + "." + key
				}
				known = append(known, key)
			}
		}
		switch reached {
		case 0:
			r.report(fmt.Errorf("no planned cube declares %s\n%s", override.Name, suggest.Hint(override.Name, known, "`nopy show CUBE` lists a cube's variables")))
		case outranked:
			r.warn("%s= has no effect: a dependency, hook or target passes that key, which outranks the command line", override.Name)
		}
	}
}
