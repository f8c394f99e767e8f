package plan

import "slices"

// Suppliers are the steps whose products a step expects to find.
type Suppliers struct {
	// All has its DirectSuppliers, and also looks through tasks with no product: one such as a test is asked for along with what it has tested.
	All []*Step
	// isDirect has an entry for each of them.
	isDirect map[*Step]bool
}

// DirectSuppliers returns the step's dependencies and before hooks, also through tasks that only gather.
func (s *Step) DirectSuppliers() []*Step {
	return s.Prerequisites(func(step *Step) bool { return step.Cube.OnlyGathers() })
}

// Suppliers returns those of the step.
func (s *Step) Suppliers() Suppliers {
	all := s.Prerequisites(func(step *Step) bool { return step.Cube.IsLocalTask() && step.Files.Generates == nil })
	isDirect := make(map[*Step]bool, len(all))
	for _, step := range all {
		isDirect[step] = false
	}
	for _, step := range s.DirectSuppliers() {
		isDirect[step] = true
	}
	return Suppliers{all, isDirect}
}

// IsDirect reports whether a step is one of the DirectSuppliers.
func (s Suppliers) IsDirect(step *Step) bool { return s.isDirect[step] }

// Follows reports whether the step asks for another to run ahead of it, directly or not.
func (s *Step) Follows(other *Step) bool {
	return slices.Contains(s.Prerequisites(func(*Step) bool { return true }), other)
}

// AcceptsReplacement reports whether the step still gets the right file once another task has written over what maker, one of its suppliers, has made.
func (s Suppliers) AcceptsReplacement(maker, other *Step) bool {
	_, isSupplier := s.isDirect[other]
	switch {
	case maker.Cube == other.Cube:
		return isSupplier || maker.HasValuesOf(other)
	case s.IsDirect(maker):
		return s.IsDirect(other) && other.Follows(maker) // as one does that strips or signs the file
	}
	return isSupplier
}
