package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"nopy/internal/display"
)

// inertWriter spells out the control characters of a stream, and ends it on a whole line.
type inertWriter struct {
	out io.Writer
	// rest is the start of a character or of a line break that the next write completes.
	rest     []byte
	lineOpen bool
}

func (w *inertWriter) Write(data []byte) (int, error) {
	w.rest = append(w.rest, data...)
	text := w.rest
	end := len(bytes.TrimSuffix(text, []byte("\r")))
	for i := max(0, end-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRune(text[i:]) {
			end = i
		}
	}
	err := w.emit(text[:end])
	w.rest = append(w.rest[:0], text[end:]...)
	return len(data), err
}

func (w *inertWriter) emit(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	w.lineOpen = text[len(text)-1] != '\n'
	_, err := io.WriteString(w.out, display.Block(string(text)))
	return err
}

func (w *inertWriter) Close() error {
	if w.lineOpen || len(w.rest) > 0 {
		return w.emit(append(w.rest, '\n'))
	}
	return nil
}

// spool holds a step's output, already masked, until the step ends. Past a
// small size it moves to a private file that has no name.
type spool struct {
	memory bytes.Buffer
	file   *os.File
	// lost is why the rest of the output could not be kept.
	lost error
}

func (s *spool) Write(data []byte) (int, error) {
	const inMemory = 256 << 10
	if s.file == nil && s.memory.Len()+len(data) <= inMemory && s.lost == nil {
		return s.memory.Write(data)
	}
	if s.file == nil && s.lost == nil {
		if s.file, s.lost = os.CreateTemp("", "nopy-output-"); s.lost == nil {
			s.lost = os.Remove(s.file.Name())
		}
	}
	if s.lost == nil {
		_, s.lost = s.file.Write(data)
	}
	return len(data), nil
}

func (s *spool) drain(to io.Writer) {
	_, _ = s.memory.WriteTo(to) // a console that cannot be written to does not stop a deploy
	if s.file != nil {
		defer s.file.Close()
		_, _ = s.file.Seek(0, io.SeekStart)
		_, _ = io.Copy(to, s.file)
	}
	if s.lost != nil {
		fmt.Fprintf(to, "\n(the rest of this step's output was lost: %v)\n", s.lost)
	}
}
