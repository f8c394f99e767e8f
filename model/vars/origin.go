package vars

// Origin says where a value came from. A higher origin outranks a lower one.
type Origin int

// The origins, lowest first.
const (
	FromDefault Origin = iota
	FromEnv
	FromHost
	FromSession
	FromPrompt
	FromCLI
	FromParam
)

func (o Origin) String() string {
	return [...]string{"default", "env", "host", "session", "prompt", "cli", "param"}[o]
}

// Assignment is one attempt to give a variable a value.
type Assignment struct {
	Value  Value
	Origin Origin
	// Place names the file, cube or environment variable that made it.
	Place string
}

// Source returns the origin with its place.
func (a Assignment) Source() string {
	if a.Place == "" {
		return a.Origin.String()
	}
	return a.Origin.String() + ", " + a.Place
}
