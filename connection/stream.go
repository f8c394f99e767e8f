package connection

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"strings"
	"sync"

	"nopy/internal/pipe"
)

// stream is a shell's output: commands' bytes, with marks between them that no command can guess.
type stream struct {
	file   *os.File
	reader *bufio.Reader
	mark   []byte
}

func newStream(file *os.File, token string) *stream {
	return &stream{file, bufio.NewReaderSize(file, 32<<10), []byte("\x1e" + token + " ")}
}

// widen has the stream read in large pieces. That takes too much memory for each host of a fleet.
func (s *stream) widen() { s.reader = bufio.NewReaderSize(s.reader, 256<<10) }

// copyToMark passes bytes on as they come, and returns the words of the next mark.
func (s *stream) copyToMark(to io.Writer) ([]string, error) {
	for wanted := 1; ; {
		_, err := s.reader.Peek(wanted)
		data, _ := s.reader.Peek(s.reader.Buffered())
		plain := bytes.Index(data, s.mark)
		found := plain >= 0
		if !found {
			plain = len(data)
			if at := bytes.LastIndexByte(data, s.mark[0]); at >= 0 && err == nil && bytes.HasPrefix(s.mark, data[at:]) {
				plain = at // the rest of a mark may follow
			}
		}
		if plain > 0 {
			_, _ = orDiscard(to).Write(data[:plain]) // output that cannot be shown must not stall the command
			_, _ = s.reader.Discard(plain)
		}
		if found {
			line, err := s.reader.ReadString('\n')
			return strings.Fields(line[len(s.mark):]), err
		}
		if err != nil {
			return nil, err
		}
		wanted = len(data) - plain + 1
	}
}

// relay passes on all that follows, as pipe.Relay does.
func (s *stream) relay(to io.Writer) (flush func()) {
	_, _ = io.CopyN(orDiscard(to), s.reader, int64(s.reader.Buffered())) // as for all output
	return pipe.Relay(s.file, orDiscard(to))
}

func orDiscard(to io.Writer) io.Writer {
	if to == nil {
		return io.Discard
	}
	return to
}

// tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-2048):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.text)
}
