// Package js evaluates manifests, with no Node installed.
//
// A file and its imports become a script in one of two ways. Plain modules have
// their import and export lines rewritten in place (direct.go) and are linked
// here (link.go); anything else is bundled by esbuild (bundle.go). A script runs in
// a realm, which is one goja runtime. Manifests share a realm so that zod is
// loaded once, unless they could change it (sharing.go), and each has its own copy
// of the files it imports. Every call into a realm is watched for time and memory
// (guard.go). What a manifest has answered before comes from the cache (transcript.go),
// as long as its imports lead to the same files (inputs.go).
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
	// CheckInclude returns an error for a task file that may not be included.
	CheckInclude func(path string) error
	// Log receives each line written to the console.
	Log func(line string)
}

// Engine evaluates manifests. It and its manifests belong to one goroutine.
type Engine struct {
	ctx     context.Context
	options Options
	limit   time.Duration
	started time.Time
	// cacheIsReadOnly keeps new transcripts from being written.
	cacheIsReadOnly bool

	pathElements memo[pathElement]
	listings     memo[[]stamp.File]
	stamps       memo[stamp.File]
	libraries    *fallibleMemo[*goja.Program]
	units        memo[*unit]
	exports      memo[[]string]
	scripts      fallibleMemo[*script]
	manifests    fallibleMemo[*Manifest]
	cached       memo[cachedManifest]
	// bundled holds the files of each bundle of a project's zod.
	bundled   *sync.Map
	taskFiles memo[*TaskFile]
	projects  fallibleMemo[TaskFiles]
	// filesRead has the paths that FilesRead returns as its keys.
	filesRead sync.Map
	shared    *realm
	overruns  atomic.Int64
	draws     atomic.Int64
	// probes are the engines that Probe runs on. Only they have fixed and outputs.
	probes memo[*Engine]
	fixed  *fixedSource
	// outputs holds what output() returns while a manifest loads.
	outputs vars.Values
	// origins is set in an engine that looks for the line of a mistake.
	origins *origins
}

// New returns an engine. Cancelling ctx interrupts running JavaScript, and calls then return its cause.
func New(ctx context.Context, o Options) *Engine {
	return &Engine{ctx: ctx, options: o, limit: timeLimit, started: time.Now(), bundled: &sync.Map{}, libraries: &fallibleMemo[*goja.Program]{}}
}

// scratch returns a fresh engine with no console and no transcripts.
func (e *Engine) scratch() *Engine {
	options := e.options
	options.Log, options.HoldsSecret = nil, nil
	return &Engine{ctx: e.ctx, options: options, limit: e.limit, libraries: e.libraries, bundled: e.bundled}
}

// Reset drops the manifests loaded so far. One that is asked for again is evaluated again.
func (e *Engine) Reset() {
	e.manifests.entries.Clear()
	e.cached.entries.Clear()
	e.scripts.entries.Clear()
	e.probes.entries.Clear()
	e.shared = nil
}

// Overruns counts the calls that were stopped at a limit.
func (e *Engine) Overruns() int { return int(e.overruns.Load()) }

// Load evaluates the manifest at path, once.
func (e *Engine) Load(path string) (*Manifest, error) {
	return e.manifests.get(path, func() (*Manifest, error) { return e.load(path) })
}

func (e *Engine) load(path string) (*Manifest, error) {
	if manifest := e.loadCached(path).manifest; manifest != nil {
		return manifest, nil
	}
	manifest := &Manifest{Path: path, engine: e}
	if err := manifest.evaluateAndReplay(); err != nil {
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
	in := newInstance(e.newRealm(e.options.Log), source)
	err = in.evaluate(e.limit, func(exported goja.Value) {
		value = in.encode("the default export", exported)
	})
	if err != nil {
		return "", err
	}
	return value, nil
}

func (e *Engine) script(path string) (*script, error) {
	return e.scripts.get(path, func() (*script, error) { return e.compile(path) })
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

// fallibleMemo is a memo for a computation that can fail. It remembers the error too.
type fallibleMemo[T any] struct{ entries sync.Map }

func (m *fallibleMemo[T]) get(key string, compute func() (T, error)) (T, error) {
	entry, _ := m.entries.LoadOrStore(key, sync.OnceValues(compute))
	return entry.(func() (T, error))()
}
