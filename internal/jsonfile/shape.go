package jsonfile

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nopy/internal/suggest"
)

// Shape says what a value must look like. It is a subset of JSON Schema and
// marshals as one, so editors and nopy judge a file by the same description.
type Shape struct {
	Description string   `json:"description,omitempty"`
	Type        string   `json:"type,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Minimum     *int     `json:"minimum,omitempty"`
	Items       *Shape   `json:"items,omitempty"`
	AnyOf       []*Shape `json:"anyOf,omitempty"`
	Properties  Fields   `json:"properties,omitempty"`
	Required    []string `json:"required,omitempty"`
	// Others is the *Shape of members that Properties does not name, or false to refuse them.
	Others any `json:"additionalProperties,omitempty"`
}

// Fields names the members of an object.
type Fields map[string]*Shape

// String is text, limited to choices when some are given.
func String(choices ...string) *Shape { return &Shape{Type: "string", Enum: choices} }

// Boolean is true or false.
func Boolean() *Shape { return &Shape{Type: "boolean"} }

// Integer is a whole number of at least minimum.
func Integer(minimum int) *Shape { return &Shape{Type: "integer", Minimum: &minimum} }

// List is an array of items.
func List(items *Shape) *Shape { return &Shape{Type: "array", Items: items} }

// Map is an object with any keys.
func Map(values *Shape) *Shape { return &Shape{Type: "object", Others: values} }

// Closed is an object with no other members than fields.
func Closed(fields Fields) *Shape { return &Shape{Type: "object", Properties: fields, Others: false} }

// Open is an object that may have more members than fields.
func Open(fields Fields, required ...string) *Shape {
	return &Shape{Type: "object", Properties: fields, Required: required}
}

// Either is one of several shapes of different types.
func Either(shapes ...*Shape) *Shape { return &Shape{AnyOf: shapes} }

// Doc adds a description.
func (s *Shape) Doc(description string) *Shape {
	s.Description = description
	return s
}

var typeNames = map[string]string{
	"string": "a string", "boolean": "true or false", "integer": "a whole number",
	"number": "a number", "array": "a list", "object": "an object", "null": "null",
}

func typeOf(node *Node) string {
	switch node.Raw[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if number := gjson.Parse(node.Raw).Num; number == math.Trunc(number) && math.Abs(number) <= math.MaxInt32 {
		return "integer"
	}
	return "number"
}

// Check returns every way in which node departs from the shape. It quotes no
// value, as any of them may be a secret.
func (s *Shape) Check(node *Node) error {
	alternatives := s.AnyOf
	if alternatives == nil {
		alternatives = []*Shape{s}
	}
	var wanted []string
	for _, shape := range alternatives {
		if shape.Type == "" || shape.Type == typeOf(node) {
			return shape.checkContent(node)
		}
		wanted = append(wanted, typeNames[shape.Type])
	}
	return node.Errorf("must be %s, not %s", strings.Join(wanted, " or "), typeNames[typeOf(node)])
}

func (s *Shape) checkContent(node *Node) error {
	if s.Enum != nil && !slices.Contains(s.Enum, node.Text()) {
		return node.Errorf("must be one of %s\n%s", strings.Join(s.Enum, ", "), suggest.Hint(node.Text(), s.Enum, "write one of those"))
	}
	if s.Minimum != nil && node.Int(0) < *s.Minimum {
		return node.Errorf("must be at least %d", *s.Minimum)
	}
	var problems []error
	for _, key := range s.Required {
		if node.Get(key) == nil {
			problems = append(problems, node.Errorf("lacks the field %q\nadd it", key))
		}
	}
	for _, child := range node.Children {
		problems = append(problems, s.CheckMember(child))
	}
	return errors.Join(problems...)
}

// CheckMember checks one item or member of a value that has this shape.
func (s *Shape) CheckMember(child *Node) error {
	others, _ := s.Others.(*Shape)
	for _, shape := range []*Shape{s.Items, s.Properties[child.Key], others} {
		if shape != nil {
			return shape.Check(child)
		}
	}
	if s.Others == nil {
		return nil
	}
	known := slices.Sorted(maps.Keys(s.Properties))
	return child.Errorf("is an unknown key\n%s", suggest.Hint(child.Key, known, "the keys here are "+strings.Join(known, ", ")))
}
