package plan

// StandingServices returns the services that were named, or only gathered by what was named. A run with one ends at a signal.
func (p *Plan) StandingServices() map[*Step]bool {
	standing, seen := map[*Step]bool{}, map[*Step]bool{}
	var gather func(step *Step)
	gather = func(step *Step) {
		if step.Cube.IsService() && !step.LeftOut {
			standing[step] = true
		}
		if seen[step] || !step.Cube.OnlyGathers() {
			return
		}
		seen[step] = true
		for _, link := range step.Links {
			if link.Kind != OnFailure {
				gather(link.Step)
			}
		}
	}
	for _, root := range p.Roots {
		gather(root.Step)
	}
	return standing
}
