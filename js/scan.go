package js

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"nopy/internal/stamp"
)

// realmLifetime is how many manifests a scan evaluates in one realm, which
// bounds what zod's registries keep alive.
const realmLifetime = 250

// manyRunaways is the count from which a scan that is overdue skips the remaining manifests.
const manyRunaways = 10

// Scanned is the result of evaluating one manifest for the index.
type Scanned struct {
	Summary
	Err error
	// Unknown lists the manifest's properties that nopy does not read.
	Unknown []string
	// Inputs lists the files, present or absent, that the summary depends on.
	Inputs []stamp.File
	// A Volatile summary may change while the inputs do not, so it must not be cached.
	Volatile bool
}

// scanner is what the workers of one scan share.
type scanner struct {
	engine   *Engine
	started  time.Time
	next     atomic.Int64
	runaways atomic.Int64
}

// Scan evaluates manifests on all cores, with a muted console, and keeps only
// their summaries. The results are in the order of paths.
func (e *Engine) Scan(paths []string) []Scanned {
	results := make([]Scanned, len(paths))
	s := &scanner{engine: e, started: time.Now()}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(paths)) {
		workers.Go(func() {
			var shared *realm
			for count := 1; ; count++ {
				index := int(s.next.Add(1)) - 1
				if index >= len(paths) {
					return
				}
				results[index] = s.scan(paths[index], &shared)
				if count%realmLifetime == 0 {
					shared = nil
				}
			}
		})
	}
	workers.Wait()
	return results
}

func (s *scanner) scan(path string, shared **realm) Scanned {
	e := s.engine
	if e.ctx.Err() != nil {
		return Scanned{Err: context.Cause(e.ctx), Volatile: true}
	}
	if s.runaways.Load() >= manyRunaways && time.Since(s.started) > e.limit*7/4 {
		return Scanned{Err: fmt.Errorf("%s: not evaluated, because runaway manifests used up the time\nfix those first", path), Volatile: true}
	}
	source, err := e.compile(path)
	if err == nil {
		d := &definition{instance: newInstance(e.realmFor(source, shared, nil), source)}
		if err = d.evaluate(s.limit(), d.read); err == nil {
			return Scanned{Summary: d.summary, Unknown: d.unknown, Inputs: source.inputs, Volatile: source.volatile || d.volatile}
		}
		if d.overran {
			s.runaways.Add(1)
		}
	}
	return Scanned{Err: err, Inputs: source.inputs, Volatile: true}
}

// limit is the full time limit until a manifest has run away. The scan has
// failed by then, and ever shorter limits keep the wait for its report short.
func (s *scanner) limit() time.Duration {
	runaways := time.Duration(s.runaways.Load())
	if runaways == 0 {
		return s.engine.limit
	}
	return max(s.engine.limit/8/runaways, 5*time.Millisecond)
}
