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
	Place  string
	Traits Traits
}

// Traits say more of an assignment than its origin does. A session keeps most of them.
type Traits uint8

const (
	// Final marks a value that is already the schema's output.
	Final Traits = 1 << iota
	// Typed marks a value that has its type, so that no other is guessed for it.
	Typed
	// Given marks a value that a person gave, in this run or in the recorded one.
	Given
	// Defaulted marks the schema's default, of this run or of the recorded one.
	Defaulted
	// PerHost marks a recorded value that was chosen for its host and suits no other.
	PerHost
	// Drawn marks a parameter that a manifest made from the clock or at random.
	Drawn
	// Dotenv marks a line of a dotenv file.
	Dotenv
	// Sourced marks what one of the config's secretSources gives.
	Sourced
)

// If returns the traits where a condition holds, and else none.
func (t Traits) If(condition bool) Traits {
	if condition {
		return t
	}
	return 0
}

// Source returns the origin with its place.
func (a Assignment) Source() string {
	if a.Place == "" {
		return a.Origin.String()
	}
	return a.Origin.String() + ", " + a.Place
}
