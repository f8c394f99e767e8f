package report

import (
	"bytes"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"nopy/internal/display"
)

// indent sets what a step has printed apart from nopy's own lines, so that no host can forge one.
const indent = "    "

// escapingWriter spells out the control characters of a stream, indents it, and ends it on a whole line.
type escapingWriter struct {
	out io.Writer
	// unindented leaves the lines at the margin.
	unindented bool
	// rest is the start of a character or of a line break that the next write completes.
	rest     []byte
	lineOpen bool
}

func (w *escapingWriter) Write(data []byte) (int, error) {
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

func (w *escapingWriter) emit(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	shown, wasOpen := display.Block(string(text)), w.lineOpen
	w.lineOpen = text[len(text)-1] != '\n'
	if !w.unindented {
		shown = strings.ReplaceAll(shown[:len(shown)-1], "\n", "\n"+indent) + shown[len(shown)-1:]
	}
	if !w.unindented && !wasOpen {
		shown = indent + shown
	}
	_, err := io.WriteString(w.out, shown)
	return err
}

func (w *escapingWriter) Close() error {
	if w.lineOpen || len(w.rest) > 0 {
		return w.emit(append(w.rest, '\n'))
	}
	return nil
}

// spool holds all of a task's standard output, already masked, until the task ends. Past a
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
		s.file, s.lost = os.CreateTemp("", "nopy-output-")
		if s.lost == nil {
			s.lost = os.Remove(s.file.Name())
		}
	}
	if s.lost == nil {
		_, s.lost = s.file.Write(data)
	}
	return len(data), nil
}

// drain returns an error if some of the output could not be kept.
func (s *spool) drain(to io.Writer) error {
	_, _ = s.memory.WriteTo(to) // the writer stops the run
	if s.file != nil {
		defer s.file.Close()
		_, _ = s.file.Seek(0, io.SeekStart)
		_, _ = io.Copy(to, s.file)
	}
	return s.lost
}
