// Package shell spells a script's command line, and runs commands on a step's host over the login that the step itself uses.
package shell

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"nopy/connection"
	"nopy/internal/patience"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
)

// Runner reaches the hosts of a run.
type Runner struct {
	Pool *connection.Pool
	Auth host.Auth
	// Password returns the SSH password, if Auth asks for one.
	Password func() (string, error)
	Home     string
	// Timeout bounds a script, less the time it waits for a password. Zero means no limit.
	Timeout time.Duration
}

// Connect logs in to the step's host, unless that is done.
func (r *Runner) Connect(ctx context.Context, step *plan.Step) error {
	c, err := r.ConnectionOf(step)
	if err != nil {
		return err
	}
	return c.Connect(ctx)
}

// Run runs a command on the step's host and returns its status. It renews a login that the command has outdated or lost.
func (r *Runner) Run(ctx context.Context, step *plan.Step, command connection.Command) (int, error) {
	c, err := r.ConnectionOf(step)
	if err != nil {
		return -1, err
	}
	limited, cancel := patience.WithLimit(ctx, r.Timeout)
	defer cancel()
	status, err := c.Run(limited, command)
	switch {
	case errors.Is(err, connection.ErrLost):
		return status, errors.Join(err, c.Refresh(ctx))
	case err != nil:
		return status, err
	}
	return status, c.Refresh(ctx)
}

// Read returns a command's standard output. Any status but 0 is an error,
// which quotes standard error unless the command sends that elsewhere.
func (r *Runner) Read(ctx context.Context, step *plan.Step, command connection.Command) (string, error) {
	return Capture(ctx, command, func(ctx context.Context, command connection.Command) (int, error) { return r.Run(ctx, step, command) })
}

var errTooMuch = fmt.Errorf("it prints more than the limit of %d MiB", vars.MaxSize>>20)

// Capture is Read for a command that is run in some other way.
func Capture(ctx context.Context, command connection.Command, run func(context.Context, connection.Command) (int, error)) (string, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &capped{room: vars.MaxSize, overflow: func() { stop(errTooMuch) }}, &capped{room: 2000}
	command.Stdout, command.Stderr = stdout, cmp.Or[io.Writer](command.Stderr, stderr)
	switch status, err := run(ctx, command); {
	case errors.Is(context.Cause(ctx), errTooMuch):
		return "", errTooMuch
	case err != nil:
		return "", err
	case status != 0:
		return "", errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", ExitStatus(status), stderr.wholeLines()), ": "))
	}
	return string(stdout.text), nil
}

var kindNames = map[reflect.Kind]string{reflect.String: "text", reflect.Int: "a whole number", reflect.Float64: "a number"}

// ConnectionOf honours pyinfra's ssh_ keys among the step's values as pyinfra does: below the host's own user and port, and the flags.
func (r *Runner) ConnectionOf(step *plan.Step) (*connection.Connection, error) {
	if step.Host.Name == host.Local {
		return r.Pool.Local(step.Host), nil
	}
	password, err := r.Password()
	if err != nil {
		return nil, err
	}
	keys := vars.Values{}
	for _, variable := range step.Variables {
		if strings.HasPrefix(variable.Key, "ssh_") {
			keys[variable.Key] = variable.Value
		}
	}
	var target connection.Target
	text, _ := json.Marshal(keys) // values always encode
	if wrong, found := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(text, &target)); found {
		key := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return nil, fmt.Errorf("%s has the wrong type: it takes %s, not %s; mend it where it is set", key, kindNames[wrong.Type.Kind()], wrong.Value)
	}
	for _, path := range []*string{&target.KeyFile, &target.ConfigFile, &target.KnownHostsFile} {
		if rest, inHome := strings.CutPrefix(*path, "~/"); inHome {
			*path = filepath.Join(r.Home, rest)
		} else if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(r.Pool.Dir, *path)
		}
	}
	named := connection.TargetOf(step.Host, r.Auth, password)
	target.Name, target.User, target.Port = cmp.Or(target.Name, named.Name), cmp.Or(named.User, target.User), cmp.Or(named.Port, target.Port)
	target.KeyFile, target.Password = cmp.Or(named.KeyFile, target.KeyFile), cmp.Or(named.Password, target.Password)
	return r.Pool.SSH(step.Host, target), nil
}

// capped keeps the start of a stream. Its room is below zero once some was lost.
type capped struct {
	text []byte
	room int
	// overflow, if set, is called at each write beyond the room.
	overflow func()
}

func (c *capped) Write(data []byte) (int, error) {
	c.text = append(c.text, data[:min(len(data), max(0, c.room))]...)
	c.room -= len(data)
	if c.room < 0 && c.overflow != nil {
		c.overflow()
	}
	return len(data), nil
}

// wholeLines leaves out a line that was cut, since the masker would not know half of a secret.
func (c *capped) wholeLines() string {
	if c.room < 0 {
		c.text = c.text[:bytes.LastIndexByte(c.text, '\n')+1]
	}
	return strings.TrimSpace(string(c.text))
}
