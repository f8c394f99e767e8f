package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"nopy/connection"
	"nopy/model/vars"
)

// Query is a command whose standard output is wanted. It keeps its answer, so it can travel with an earlier command.
// Any status but 0 is an error, which quotes standard error unless the command sends that elsewhere.
type Query struct {
	Command connection.Command
	// Explain, if set, words its error.
	Explain func(error) error

	stdout, stderr *limitedBuffer
	// printsTooMuch is apart from the buffer, to which a command that could not be ended may still write.
	printsTooMuch atomic.Bool
	isAnswered    bool
	err           error
}

// Succeeded reports whether the query has run, and without an error.
func (q *Query) Succeeded() bool { return q.isAnswered && q.err == nil }

// begin returns the command to send. It calls stop if that prints too much.
func (q *Query) begin(stop func()) connection.Command {
	overflow := func() {
		q.printsTooMuch.Store(true)
		stop()
	}
	q.stdout, q.stderr = &limitedBuffer{room: vars.MaxSize, overflow: overflow}, &limitedBuffer{room: 2000}
	command := q.Command
	command.Stdout, command.Stderr = q.stdout, cmp.Or[io.Writer](command.Stderr, q.stderr)
	return command
}

func (q *Query) end(status int, err error) {
	switch {
	case q.printsTooMuch.Load():
		err = fmt.Errorf("it prints more than the limit of %d MiB", vars.MaxSize>>20)
	case err == nil && status != 0:
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", ExitStatus(status), q.stderr.wholeLines()), ": "))
	}
	if err != nil && q.Explain != nil {
		err = q.Explain(err)
	}
	q.isAnswered, q.err = true, err
}

// endAll gives queries the statuses of RunAll, and the one after those its error.
func endAll(queries []*Query, statuses []int, err error) {
	for i, status := range statuses {
		queries[i].end(status, nil)
	}
	if err != nil && len(statuses) < len(queries) {
		queries[len(statuses)].end(-1, err)
	}
}

// Capture answers a command as a Query, by some way of running it.
func Capture(ctx context.Context, command connection.Command, run func(context.Context, connection.Command) (int, error)) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	query := Query{Command: command}
	query.end(run(ctx, query.begin(stop)))
	if query.err != nil {
		return "", query.err
	}
	return string(query.stdout.text), nil
}

type upcomingKey struct{}

// WithUpcoming tells a step's executor which queries will be asked once the step has succeeded.
func WithUpcoming(ctx context.Context, queries []*Query) context.Context {
	return context.WithValue(ctx, upcomingKey{}, queries)
}

// Upcoming returns those queries.
func Upcoming(ctx context.Context) []*Query {
	queries, _ := ctx.Value(upcomingKey{}).([]*Query)
	return queries
}

// limitedBuffer keeps the start of a stream. Its room is below zero once some was lost.
type limitedBuffer struct {
	text []byte
	room int
	// overflow, if set, is called at each write beyond the room.
	overflow func()
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	b.text = append(b.text, data[:min(len(data), max(0, b.room))]...)
	b.room -= len(data)
	if b.room < 0 && b.overflow != nil {
		b.overflow()
	}
	return len(data), nil
}

// wholeLines leaves out a line that was cut, since the masker would not know half of a secret.
func (b *limitedBuffer) wholeLines() string {
	if b.room < 0 {
		b.text = b.text[:bytes.LastIndexByte(b.text, '\n')+1]
	}
	return strings.TrimSpace(string(b.text))
}
