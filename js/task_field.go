package js

import (
	"fmt"
	"strconv"
)

// FieldError returns a problem that a plan has with a task's field, led by that field's place.
func (m *Manifest) FieldError(field string, problem error) error {
	places := m.engine.placesOf(m.Path, fieldPath{strconv.Itoa(m.entry), field})
	return m.script.errorAt(places, fmt.Sprintf("task %s: %v", m.ID, problem))
}
