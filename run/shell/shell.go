// Package shell spells a script's command line, and runs commands on a step's host over the login that the step itself uses.
package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"nopy/connection"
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
