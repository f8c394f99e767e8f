package vars

// Kind is the type of value that a schema field takes as its input.
type Kind string

// The kinds that nopy converts text to. Any stands for every other schema.
const (
	Any     Kind = "any"
	String  Kind = "string"
	Number  Kind = "number"
	Boolean Kind = "boolean"
	Array   Kind = "array"
	Object  Kind = "object"
)

// Field describes one key of a cube's schema.
type Field struct {
	Key         string
	Description string
	// Kinds lists what the field accepts: one kind, or several for a union.
	Kinds []Kind
	// Choices lists every accepted value of an enum, a literal or a union of them.
	Choices []Value
	// Optional fields may stay without a value.
	Optional   bool
	Nullable   bool
	HasDefault bool
}
