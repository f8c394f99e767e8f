package expand

import (
	"nopy/model/plan"
	"nopy/model/vars"
)

// cubeSteps holds the steps of one cube on one host that other requests may merge with.
type cubeSteps struct {
	// mergeable are in the order in which they were made. placed has a step for each time that it was put last.
	mergeable, placed []*Node
	// indexes are made when they are first needed, so that finding a step does not look at them all.
	indexes map[string]*index
}

// index holds the first so many steps by the texts of one property.
type index struct {
	count  int
	byText map[string][]*Node
}

// property is something that steps are looked up by.
type property struct {
	name    string
	textsOf func(*Node) []string
}

var (
	byIdentity = property{"identity", func(n *Node) []string { return []string{n.Values.Identity} }}
	byProduct  = property{"product", func(n *Node) []string { return n.Values.Files.Generates }}
	byRecord   = property{"record", func(n *Node) []string {
		if n.Record == nil {
			return nil
		}
		return []string{n.Record.ID}
	}}
)

func (h *Host) stepsOf(cube *plan.Cube) *cubeSteps {
	if h.cubes[cube] == nil {
		h.cubes[cube] = &cubeSteps{}
	}
	return h.cubes[cube]
}

// having returns the steps for which a property has a text, in the order in which they were made.
func (s *cubeSteps) having(p property, text string) []*Node {
	if s.mergeable == nil {
		return nil
	}
	if s.indexes == nil {
		s.indexes = map[string]*index{}
	}
	if s.indexes[p.name] == nil {
		s.indexes[p.name] = &index{byText: map[string][]*Node{}}
	}
	own := s.indexes[p.name]
	for _, node := range s.mergeable[own.count:] {
		for _, text := range p.textsOf(node) {
			own.byText[text] = append(own.byText[text], node)
		}
	}
	own.count = len(s.mergeable)
	return own.byText[text]
}

// mayAgreeWith returns a short list of steps, among which are all that have these inputs.
func (s *cubeSteps) mayAgreeWith(inputs vars.Values) []*Node {
	shortest := s.mergeable
	for key, input := range inputs {
		if len(shortest) <= 1 {
			break
		}
		byInput := property{"input " + key, func(n *Node) []string { return []string{n.Values.Variable(key).Input.Canonical()} }}
		if steps := s.having(byInput, input.Canonical()); len(steps) < len(shortest) {
			shortest = steps
		}
	}
	return shortest
}

// placedAfter returns the steps of the same cube that stand behind a placed one on its host.
func (n *Node) placedAfter() []*Node { return n.Host.stepsOf(n.Cube).placed[n.rank:] }
