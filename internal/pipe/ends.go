package pipe

import (
	"fmt"
	"io"
)

// Kept is how much Ends keeps of a stream's start, and again of its end.
const Kept = 256 << 10

// Ends passes the start of a stream on at once, and its end when it is closed.
type Ends struct {
	To   io.Writer
	size int64
	// tail ends with the latest bytes that came after the start.
	tail []byte
	err  error
}

// Write keeps its error for Close, since output that cannot be kept must not stall a step.
func (e *Ends) Write(text []byte) (int, error) {
	head := text[:min(int64(len(text)), max(0, Kept-e.size))]
	e.pass(head)
	e.size += int64(len(text))
	e.tail = append(e.tail, text[len(head):]...)
	if len(e.tail) > 2*Kept {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-Kept:]...)
	}
	return len(text), nil
}

func (e *Ends) pass(text []byte) {
	if e.err == nil && len(text) > 0 {
		_, e.err = e.To.Write(text)
	}
}

// Close says how much was left out, and passes on the end.
func (e *Ends) Close() error {
	if omitted := e.size - 2*Kept; omitted > 0 {
		e.pass(fmt.Appendf(nil, "\n[nopy: %d bytes are left out here]\n", omitted))
		e.tail = e.tail[len(e.tail)-Kept:]
	}
	e.pass(e.tail)
	return e.err
}
