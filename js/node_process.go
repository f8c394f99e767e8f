package js

import (
	"cmp"
	"maps"
	"nopy/internal/environ"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"
)

func (r *realm) processModule() *goja.Object {
	return r.module("process", members{
		"env":      r.vm.NewDynamicObject(environment{r}),
		"cwd":      r.cwd,
		"platform": runtime.GOOS,
		"arch":     architecture(),
		"getuid":   observed(r, os.Getuid),
		"getgid":   observed(r, os.Getgid),
		"versions": r.vm.NewObject(), // packages look here to learn that this is not Node
	})
}

func (r *realm) osModule() *goja.Object {
	return r.module("os", members{
		"EOL":      "\n",
		"platform": observed(r, func() string { return runtime.GOOS }),
		"arch":     observed(r, architecture),
		"hostname": observed(r, func() string { return unix.ByteSliceToString(uname().Nodename[:]) }),
		"type":     observed(r, func() string { return unix.ByteSliceToString(uname().Sysname[:]) }),
		"release":  observed(r, func() string { return unix.ByteSliceToString(uname().Release[:]) }),
		"tmpdir":   func() string { return cmp.Or(strings.TrimSuffix(r.env()["TMPDIR"], "/"), "/tmp") },
		"homedir": func() string {
			if home := r.env()["HOME"]; home != "" {
				return home
			}
			return r.user().HomeDir
		},
		"userInfo": func() *goja.Object {
			account := r.user()
			return r.object(members{"username": account.Username, "homedir": account.HomeDir, "uid": os.Getuid(), "gid": os.Getgid(), "shell": r.env()["SHELL"]})
		},
	})
}

func observed[T any](r *realm, read func() T) func() T {
	return func() T {
		r.markVolatile()
		return read()
	}
}

func architecture() string {
	return strings.NewReplacer("amd64", "x64", "386", "ia32").Replace(runtime.GOARCH)
}

func uname() *unix.Utsname {
	var name unix.Utsname
	check(unix.Uname(&name))
	return &name
}

func (r *realm) user() *user.User {
	account, err := user.Current()
	if err != nil {
		r.throw("cannot look up the current user: %v", err)
	}
	return account
}

func (r *realm) cwd() string {
	r.markVolatile()
	return r.engine.options.Dir
}

func (r *realm) env() map[string]string {
	r.markVolatile()
	if r.current.environ == nil {
		r.current.environ = environ.Map(r.engine.options.Env)
	}
	return r.current.environ
}

// environment is process.env, as a goja.DynamicObject.
type environment struct{ realm *realm }

// Get returns a variable, or nil if it is unset.
func (e environment) Get(key string) goja.Value {
	if value, ok := e.realm.env()[key]; ok {
		return e.realm.vm.ToValue(value)
	}
	return nil
}

// Set assigns a variable, as text.
func (e environment) Set(key string, value goja.Value) bool {
	e.realm.env()[key] = value.String()
	return true
}

// Has reports whether a variable is set.
func (e environment) Has(key string) bool { return e.Get(key) != nil }

// Delete unsets a variable.
func (e environment) Delete(key string) bool {
	delete(e.realm.env(), key)
	return true
}

// Keys lists the variables.
func (e environment) Keys() []string { return slices.Sorted(maps.Keys(e.realm.env())) }
