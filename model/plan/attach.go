package plan

import "slices"

// Attaches reports whether a step has nopy's own input and output.
func (p *Plan) Attaches() bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Cube.IsAttached() })
}
