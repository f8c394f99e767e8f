// Package js evaluates manifests, with no Node installed.
//
// A file and its imports become a script in one of two ways. Plain modules have
// their import and export lines rewritten in place (direct.go) and are linked
// here (link.go); anything else is bundled by esbuild (bundle.go). A script runs in
// a realm, which is one goja runtime. Manifests share a realm so that zod is
// loaded once, unless they could change it (sharing.go), and each has its own copy
// of the files it imports. Every call into a realm is watched for time and memory
// (guard.go). What a manifest has answered before comes from the cache (transcript.go),
// while its imports lead to the same files (route.go).
//
// Values enter and leave as JSON texts. No goja value leaves the package.
package js

import (
	"context"
	_ "embed"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"

	"nopy/internal/stamp"
	"nopy/model/vars"
)

// Declarations is a TypeScript declaration file for the modules that manifests import.
//
//go:embed nopy.d.ts
var Declarations []byte

// Options describes the process as manifests see it.
type Options struct {
	// Env holds the KEY=value entries of process.env.
	Env []string
	// Dir is what process.cwd() returns.
	Dir string
	// CacheDir keeps the bundle of a project's zod, and transcripts. An empty or unwritable one only costs time.
	CacheDir string
	// HoldsSecret keeps a text out of the transcripts. Without it there are none.
	HoldsSecret func(text string) bool
	// Kit returns the folder that holds cubekit, for the module nopy:cubekit.
	Kit func() (string, error)
	// Admit returns an error for a task file that may not be included.
	Admit func(path string) error
	// Log receives each line written to the console.
	Log func(line string)
}

// Engine evaluates manifests. It and its manifests belong to one goroutine.
type Engine struct {
	ctx     context.Context
	options Options
	limit   time.Duration
	started time.Time
	// keepsNothing says that no transcript is written.
	keepsNothing bool

	waypoints memo[waypoint]
	listings  memo[[]stamp.File]
	stamps    memo[stamp.File]
	libraries *memo[outcome[*goja.Program]]
	units     memo[*unit]
	exports   memo[[]string]
	scripts   memo[outcome[*script]]
	manifests memo[outcome[*Manifest]]
	recalled  memo[recollection]
	// bundled holds the files of each bundle of a project's zod.
	bundled   *sync.Map
	taskFiles memo[*TaskFile]
	projects  memo[outcome[TaskFiles]]
	// filesRead has the paths that FilesRead returns as its keys.
	filesRead sync.Map
	shared    *realm
	overruns  atomic.Int64
	draws     atomic.Int64
	// probes are the engines whose clock and random numbers are fixed, and fixed is set in those.
	probes memo[*Engine]
	fixed  *fixedChance
	// outputs holds what output() returns in one of those while a manifest loads.
	outputs vars.Values
	// origins is set in an engine that looks for the line of a mistake.
	origins *origins
}

// New returns an engine. Cancelling ctx interrupts running JavaScript, and calls then return its cause.
func New(ctx context.Context, o Options) *Engine {
	return &Engine{ctx: ctx, options: o, limit: timeLimit, started: time.Now(), bundled: &sync.Map{}, libraries: &memo[outcome[*goja.Program]]{}}
}

// aside returns a muted engine that has evaluated nothing, and keeps nothing.
func (e *Engine) aside() *Engine {
	options := e.options
	options.Log, options.HoldsSecret = nil, nil
	return &Engine{ctx: e.ctx, options: options, limit: e.limit, libraries: e.libraries, bundled: e.bundled}
}

// Forget lets go of the manifests loaded so far. One that is asked for again is evaluated again.
func (e *Engine) Forget() {
	e.manifests.entries.Clear()
	e.recalled.entries.Clear()
	e.scripts.entries.Clear()
	e.probes.entries.Clear()
	e.shared = nil
}

// Overruns counts the calls that were stopped at a limit.
func (e *Engine) Overruns() int { return int(e.overruns.Load()) }

// Load evaluates the manifest at path, once.
func (e *Engine) Load(path string) (*Manifest, error) {
	return e.manifests.get(path, func() outcome[*Manifest] { return outcomeOf(e.load(path)) }).unpack()
}

func (e *Engine) load(path string) (*Manifest, error) {
	if manifest := e.recall(path).manifest; manifest != nil {
		return manifest, nil
	}
	manifest := &Manifest{Path: path, engine: e}
	if err := manifest.catchUp(); err != nil {
		return nil, err
	}
	return manifest, nil
}

// DefaultExport returns the default export of the module at path, as JSON.
func (e *Engine) DefaultExport(path string) (vars.Value, error) {
	source, err := e.compile(path)
	if err != nil {
		return "", err
	}
	var value vars.Value
	session := newInstance(e.newRealm(e.options.Log), source)
	err = session.evaluate(e.limit, func(exported goja.Value) {
		value = session.encode("the default export", exported)
	})
	if err != nil {
		return "", err
	}
	return value, nil
}

func (e *Engine) script(path string) (*script, error) {
	return e.scripts.get(path, func() outcome[*script] { return outcomeOf(e.compile(path)) }).unpack()
}

// memo computes one value for each key, once, for any number of goroutines.
type memo[T any] struct{ entries sync.Map }

func (m *memo[T]) get(key string, compute func() T) T {
	entry, found := m.entries.Load(key)
	if !found {
		entry, _ = m.entries.LoadOrStore(key, sync.OnceValue(compute))
	}
	return entry.(func() T)()
}

// outcome lets a memo remember a failure too.
type outcome[T any] struct {
	value T
	err   error
}

func outcomeOf[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

func (o outcome[T]) unpack() (T, error) { return o.value, o.err }
