package vars

// Form is what a person is asked about one cube.
type Form struct {
	Title     string
	Questions []Question
}

// Question asks for one variable.
type Question struct {
	Field
	// Current is the value that the run would use, and Origin says where it is from.
	Current Value
	Origin  string
	Secret  bool
	// Validate says why the schema would reject an answer.
	Validate func(text string) error
}
