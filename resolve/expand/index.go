package expand

import (
	"slices"

	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/resolve/values"
)

// cubeSteps holds one cube's steps on one host, so that finding a step to merge with does not look at them all.
type cubeSteps struct {
	// all has the visits too. The rest holds only the steps that other requests may merge with.
	all, mergeable []*Node
	byIdentity     map[string][]*Node
	byRecord       map[*values.Record][]*Node
	byProduct      map[string][]*Node
	// byInput has the keys that some request has passed, and for each the steps by their value.
	byInput map[string]map[string][]*Node
	// placings lists each time that a step was put last.
	placings []placing
}

type placing struct {
	node     *Node
	position int
}

func (h *Host) stepsOf(cube *plan.Cube) *cubeSteps {
	if h.cubes[cube] == nil {
		h.cubes[cube] = &cubeSteps{}
	}
	return h.cubes[cube]
}

func file[K comparable](index *map[K][]*Node, key K, node *Node) {
	if *index == nil {
		*index = map[K][]*Node{}
	}
	(*index)[key] = append((*index)[key], node)
}

func (s *cubeSteps) add(node *Node) {
	s.all = append(s.all, node)
	if node.Visits {
		return
	}
	s.mergeable = append(s.mergeable, node)
	file(&s.byIdentity, node.Values.Identity, node)
	if node.Record != nil {
		file(&s.byRecord, node.Record, node)
	}
	for _, pattern := range node.Values.Files.Generates {
		if pattern[0] != '!' {
			file(&s.byProduct, pattern, node)
		}
	}
	for key, byValue := range s.byInput {
		file(&byValue, node.Values.Variable(key).Input.Canonical(), node)
	}
}

func (s *cubeSteps) notePlaced(node *Node) {
	if !node.Visits {
		s.placings = append(s.placings, placing{node, node.Position})
	}
}

// anyPlacedAfter reports whether a step that stands behind the given one fits.
func (s *cubeSteps) anyPlacedAfter(node *Node, fits func(*Node) bool) bool {
	for _, later := range slices.Backward(s.placings) {
		if later.position <= node.Position {
			break
		}
		if fits(later.node) {
			return true
		}
	}
	return false
}

// mayAgreeWith returns a short list of steps, in the order in which they were made, among which are all that have these inputs.
func (s *cubeSteps) mayAgreeWith(inputs vars.Values) []*Node {
	shortest := s.mergeable
	for key, input := range inputs {
		if len(shortest) <= 1 {
			break
		}
		if steps := s.withKey(key)[input.Canonical()]; len(steps) < len(shortest) {
			shortest = steps
		}
	}
	return shortest
}

func (s *cubeSteps) withKey(key string) map[string][]*Node {
	if s.byInput == nil {
		s.byInput = map[string]map[string][]*Node{}
	}
	if s.byInput[key] == nil {
		var byValue map[string][]*Node
		for _, node := range s.mergeable {
			file(&byValue, node.Values.Variable(key).Input.Canonical(), node)
		}
		s.byInput[key] = byValue
	}
	return s.byInput[key]
}
