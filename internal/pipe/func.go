package pipe

// Func is a writer that cannot fail. It is never called with an empty text.
type Func func(text []byte)

func (f Func) Write(text []byte) (int, error) {
	if len(text) > 0 {
		f(text)
	}
	return len(text), nil
}
