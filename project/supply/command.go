package supply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"nopy/model/vars"
	"nopy/project/config"
)

const (
	// messageDelay is how long a command's messages are held back. One that traces
	// itself names the secret just before it prints it, and only then can it be masked.
	messageDelay = 250 * time.Millisecond
	messageLimit = 64 << 10
)

// run returns what a source command prints, and meanwhile shows its messages, such as "touch your key".
// hide is given the output before the last messages are shown.
func (s *Supply) run(ctx context.Context, source config.Source, hide func(printed string)) (string, error) {
	command := exec.CommandContext(ctx, source.Command[0], source.Command[1:]...)
	output, messages := &capture{limit: vars.MaxSize, breaks: true}, &capture{limit: messageLimit}
	command.Dir = source.Dir
	command.Env = s.Environ
	command.Stdout = output
	command.Stderr = messages
	command.WaitDelay = time.Second // an agent that it starts may keep the pipes open
	done := make(chan error)
	go func() { done <- command.Run() }()

	var masked strings.Builder
	stream := s.masker.Writer(&masked)
	ticker := time.NewTicker(messageDelay)
	defer ticker.Stop()
	var held []byte
	for {
		select {
		case <-ticker.C:
			if !output.begun() {
				_, _ = stream.Write(held) // a Builder takes all
				s.show(masked.String())
				masked.Reset()
				held = messages.take()
			}
		case err := <-done:
			if output.full {
				return "", fmt.Errorf("%s prints more than the limit of %d MiB", source.Command[0], vars.MaxSize>>20)
			}
			text := string(output.take())
			hide(text)
			_, _ = stream.Write(append(held, messages.take()...))
			if !messages.full { // else it may end in half a secret
				_ = stream.Close()
			}
			if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
				return text, fmt.Errorf("%s failed: %w", source.Command[0], errors.Join(err, textError(masked.String())))
			}
			s.show(masked.String())
			return text, nil
		}
	}
}

func (s *Supply) show(message string) {
	message = strings.TrimSpace(message)
	if message != "" {
		s.say(message)
	}
}

func textError(text string) error {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil
	}
	return errors.New(text[:min(len(text), 2000)])
}

// capture keeps the start of a stream, and is safe for concurrent use.
type capture struct {
	limit int
	// breaks makes a write beyond the limit fail, which ends the writer.
	breaks bool

	mutex sync.Mutex
	data  []byte
	size  int
	full  bool
}

func (c *capture) Write(data []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	kept := data[:min(len(data), c.limit-c.size)]
	c.data = append(c.data, kept...)
	c.size += len(kept)
	c.full = c.full || len(kept) < len(data)
	if c.full && c.breaks {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

func (c *capture) begun() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.size > 0
}

// take returns what has been written since the last call.
func (c *capture) take() (data []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	data, c.data = c.data, nil
	return data
}
