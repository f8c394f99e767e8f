package pipe

import (
	"bytes"
	"io"
)

// maxLineLength is how much of a line is held back before it is passed on anyway.
const maxLineLength = 64 << 10

// Lines passes a stream on in whole lines, each after a prefix, so that several streams can share one writer.
type Lines struct {
	To     io.Writer
	Prefix string
	rest   []byte
}

func (l *Lines) Write(data []byte) (int, error) {
	l.rest = append(l.rest, data...)
	end := bytes.LastIndexByte(l.rest, '\n') + 1
	if end == 0 && len(l.rest) > maxLineLength {
		l.rest = append(l.rest, '\n')
		end = len(l.rest)
	}
	if end == 0 {
		return len(data), nil
	}
	text := bytes.ReplaceAll(l.rest[:end-1], []byte("\n"), []byte("\n"+l.Prefix))
	_, err := l.To.Write(append(append([]byte(l.Prefix), text...), '\n'))
	l.rest = append(l.rest[:0], l.rest[end:]...)
	return len(data), err
}

// Close ends the last line.
func (l *Lines) Close() (err error) {
	if len(l.rest) > 0 {
		_, err = l.Write([]byte("\n"))
	}
	return err
}
