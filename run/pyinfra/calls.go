package pyinfra

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"nopy/connection"
	"nopy/internal/pausable"
	"nopy/internal/pipe"
	"nopy/run"
)

// call is what a step's process asks of nopy.
type call struct {
	ID     int
	Verb   string
	Prompt string
	Target connection.Target
	// Host and Data are one of the inventory's hosts, and what it has for the step's open keys.
	Host string
	Data map[string]json.RawMessage
	// Facts are those that the step has asked for.
	Facts []*factWithArguments

	Commands []command
	// Timeout is an operation's _timeout, in seconds.
	Timeout float64
	// Live asks for output as it comes. CleanUp marks a call that is served after the step was stopped too.
	Live, CleanUp bool
}

// reply is one answer to a call. The last has More unset.
type reply struct {
	ID       int      `json:"id"`
	More     bool     `json:"more,omitempty"`
	Output   []chunk  `json:"output,omitempty"`
	Statuses []int    `json:"statuses,omitempty"`
	Password string   `json:"password"`
	SSH      []string `json:"ssh,omitempty"`
	Error    string   `json:"error,omitempty"`
	Failure  string   `json:"failure,omitempty"`
	Again    bool     `json:"again,omitempty"`

	Values map[string]json.RawMessage `json:"values,omitempty"`
	Unset  []string                   `json:"unset,omitempty"`
}

// command is a script or a transfer. Its texts are bytes, since they need not be UTF-8.
type command struct {
	connection.Command
	Script, Path     []byte
	Stdin, StdinFile []byte
	Upload           *connection.Upload
	Download         *struct{}
	// Kept marks an operation's command, whose output belongs in the log.
	Kept bool
}

var errCommandTimeout = errors.New("the command timed out")

// fail names the kinds of error that the worker turns into the exceptions which pyinfra expects.
func (r *reply) fail(err error) {
	r.Error, r.Failure = err.Error(), "other"
	for kind, name := range map[error]string{
		connection.ErrLost: "lost", connection.ErrUnanswered: "unanswered", errCommandTimeout: "timeout",
	} {
		if errors.Is(err, kind) {
			r.Failure = name
		}
	}
}

// runCommands sends output on in replies of its own while there is much of it. The rest is in the last reply.
func (r *stepRunner) runCommands(ctx context.Context, c *connection.Connection, request call) (reply, error) {
	if err := c.Connect(ctx); err != nil { // a login is no part of the command's time
		return reply{}, err
	}
	ctx, cancel := pausable.WithTimeout(ctx, time.Duration(request.Timeout*float64(time.Second)), errCommandTimeout)
	defer cancel()
	output := &outputBuffer{live: request.Live, send: func(chunks []chunk) { r.process.send(reply{ID: request.ID, More: true, Output: chunks}) }}
	var commands []connection.Command
	var unreadable error
	for i, wanted := range request.Commands {
		var input connection.Content = bytes.NewReader(wanted.Stdin)
		if wanted.StdinFile != nil {
			file, size, err := openSized(string(wanted.StdinFile))
			if err != nil {
				unreadable = err
				break
			}
			defer file.Close()
			input = io.NewSectionReader(file, 0, size)
		}
		next := wanted.with(input)
		if wanted.seesRun() {
			next.Env = r.output.Env
		}
		next.Stdout, next.Stderr = output.writer(i, "stdout"), output.writer(i, "stderr")
		if wanted.Kept {
			stdout, stderr := r.log(run.CommandStdout, request), r.log(run.CommandStderr, request)
			defer stdout.Close()
			defer stderr.Close()
			next.Stdout, next.Stderr = io.MultiWriter(next.Stdout, stdout), io.MultiWriter(next.Stderr, stderr)
		}
		commands = append(commands, next)
	}
	statuses, err := c.RunAll(ctx, commands)
	if err == nil && len(statuses) == len(commands) {
		err = unreadable
	}
	return reply{Output: output.chunks, Statuses: statuses}, err
}

// log names the host on each line where several share the step.
func (r *stepRunner) log(channel run.Channel, request call) *pipe.Lines {
	lines := &pipe.Lines{To: r.output.To(channel)}
	if r.step.Host.IsMany() {
		lines.Prefix = "[" + request.Target.Name + "] "
	}
	return lines
}

func openSized(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

// seesRun reports whether the command gets the variables of its run. An operation's command does. One that runs as
// another user gets them only if it mentions one: they change its command line, which a sudo rule may match exactly.
func (c command) seesRun() bool {
	namesOne := bytes.Contains(c.Script, []byte(run.IDVariable)) || bytes.Contains(c.Script, []byte(run.OnFailureVariable))
	return namesOne || c.Kept && !c.Contained && c.As == connection.Become{}
}

func (c command) with(input connection.Content) connection.Command {
	switch {
	case c.Upload != nil:
		c.Upload.Path, c.Upload.Content = string(c.Path), input
		return c.Upload.Command(c.As)
	case c.Download != nil:
		return connection.Download(string(c.Path), c.As)
	}
	c.Command.Script, c.Command.Stdin = string(c.Script), input
	return c.Command
}

// chunk is some output of one of a call's commands.
type chunk struct {
	Command int    `json:"command"`
	Stream  string `json:"stream"`
	Data    []byte `json:"data"`
}

type outputBuffer struct {
	live bool
	send func([]chunk)

	mutex  sync.Mutex
	chunks []chunk
	size   int
}

func (b *outputBuffer) writer(command int, stream string) io.Writer {
	return pipe.Func(func(data []byte) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.chunks = append(b.chunks, chunk{command, stream, bytes.Clone(data)})
		b.size += len(data)
		if b.live || b.size > 64<<10 {
			b.send(b.chunks)
			b.chunks, b.size = nil, 0
		}
	})
}
