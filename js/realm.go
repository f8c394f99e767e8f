package js

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"nopy/model/vars"
)

// realm is one JavaScript runtime with the provided modules it has loaded.
type realm struct {
	engine  *Engine
	vm      *goja.Runtime
	log     func(line string) // nil mutes the console
	modules map[string]*goja.Object
	// current is the instance on whose behalf JavaScript is running.
	current *instance
	// tracker is set while hooks or dependencies run.
	tracker *tracker
	// rejected lists the promises of this call that nothing has handled so far.
	rejected []*goja.Promise
	// A retired realm is never entered again. overran says that a limit was the reason.
	retired atomic.Bool
	overran bool
	// waiting stops the clock of a call while nopy reads hosts for it, which a command may take long to list.
	waiting atomic.Bool
}

// instance is one evaluation of a script.
type instance struct {
	*realm
	script *script
	// activity starts the message of a failure.
	activity atomic.Pointer[string]
	// volatile is set once the script has seen anything but its own source.
	volatile bool
	// impure is set once it has logged or asked for hosts. It can then still be indexed, but its transcript ends.
	impure bool
	// outputs lists the references that it has made outside hooks.
	outputs []vars.Value
	// file says what the names of tasks mean in a task file, and inclusions has its calls of include() by their results.
	file       *TaskFile
	inclusions map[*goja.Object]*inclusion
	// environ is the script's own process.env, so that what it assigns stays with it.
	environ map[string]string
}

func (e *Engine) newRealm(log func(string)) *realm {
	r := &realm{engine: e, vm: goja.New(), log: log, modules: map[string]*goja.Object{}}
	r.vm.SetMaxCallStackSize(callDepth)
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetPromiseRejectionTracker(func(promise *goja.Promise, operation goja.PromiseRejectionOperation) {
		if operation == goja.PromiseRejectionReject {
			r.rejected = append(r.rejected, promise)
		} else if index := slices.Index(r.rejected, promise); index >= 0 {
			r.rejected = slices.Delete(r.rejected, index, index+1)
		}
	})
	r.installGlobals()
	return r
}

// realmFor returns a realm for s: its own if it needs one, else *shared, renewed if need be.
func (e *Engine) realmFor(s *script, shared **realm, log func(string)) *realm {
	if s.needsOwnRealm {
		return e.newRealm(log)
	}
	if *shared == nil || (*shared).retired.Load() {
		*shared = e.newRealm(log)
	}
	return *shared
}

func newInstance(r *realm, s *script) *instance { return &instance{realm: r, script: s} }

// evaluate runs the script and, in the same call, hands its default export to use.
func (in *instance) evaluate(limit time.Duration, use func(exported goja.Value)) error {
	for _, id := range in.script.packages {
		if in.modules[id] != nil {
			continue
		}
		// A project's zod is not bundled and loaded on the manifest's time.
		if _, err := in.engine.library(id); err != nil {
			return in.script.errorAt(nil, err.Error())
		}
		if err := in.call("loading zod: ", in.engine.limit, func() { in.require(id) }); err != nil {
			return err
		}
	}
	return in.call("", limit, func() {
		exported := in.execute(in.script.main, map[*module]*goja.Object{}).Get("default")
		if !defined(exported) {
			fail("the file has no default export\nwrite: export default { ... }")
		}
		use(exported)
	})
}

// await returns what a value resolves to. With no timers and no pending input
// or output, a promise that is unsettled once the job queue is empty stays so.
func (r *realm) await(value goja.Value) goja.Value {
	promise, resolve, _ := r.vm.NewPromise()
	check(resolve(value))
	switch promise.State() {
	case goja.PromiseStateRejected:
		panic(r.thrown(promise.Result(), nil))
	case goja.PromiseStatePending:
		r.failOnRejection() // the likely cause
		fail("waits for a promise that never settles\nresolve or reject it on every path")
	case goja.PromiseStateFulfilled:
	}
	return promise.Result()
}

func (r *realm) failOnRejection() {
	if len(r.rejected) > 0 {
		f := r.thrown(r.rejected[0].Result(), nil)
		f.message = "unhandled promise rejection: " + f.message
		panic(f)
	}
}

// require returns a provided module, which is also its own default export.
func (r *realm) require(id string) *goja.Object {
	module := r.modules[id]
	if module == nil {
		if name, ok := strings.CutPrefix(id, "node:"); ok {
			module = r.nodeModule(name)
		} else if id == "nopy" {
			module = r.nopyModule()
		} else {
			module = r.zodModule(id)
		}
		r.modules[id] = module
	}
	return module
}

// invoke calls a JavaScript function and lets its exception through.
func invoke(function, this goja.Value, args ...goja.Value) goja.Value {
	callable, ok := goja.AssertFunction(function)
	if !ok {
		fail("expected a function, not %s", typeName(function))
	}
	return must(callable(this, args...))
}
