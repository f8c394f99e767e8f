package store

import (
	"cmp"
	"fmt"
	"os"
)

// keptOutput is how much the journal keeps of the start of a step's output, and again of its end.
const keptOutput = 256 << 10

// output is the file that holds what one step printed.
type output struct {
	path string
	file *os.File
	size int64
	// tail ends with the latest bytes that came after the start.
	tail []byte
	err  error
}

func (o *output) write(text []byte) {
	if o.file == nil && o.err == nil {
		o.file, o.err = os.OpenFile(o.path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	head := text[:min(int64(len(text)), max(0, keptOutput-o.size))]
	o.put(head)
	o.size += int64(len(text))
	if o.tail = append(o.tail, text[len(head):]...); len(o.tail) > 4*keptOutput {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-keptOutput:]...)
	}
}

func (o *output) put(text []byte) {
	if o.err == nil && len(text) > 0 {
		_, o.err = o.file.Write(text)
	}
}

func (o *output) close() error {
	if omitted := o.size - 2*keptOutput; omitted > 0 {
		o.put(fmt.Appendf(nil, "\n[nopy: %d bytes are left out here]\n", omitted))
		o.tail = o.tail[len(o.tail)-keptOutput:]
	}
	o.put(o.tail)
	return cmp.Or(o.err, o.file.Close())
}
