package js

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

// The limits of one call into JavaScript.
const (
	timeLimit   = 4 * time.Second
	memoryLimit = 256 << 20
	callDepth   = 2000
	watchPeriod = 40 * time.Millisecond
	stopGrace   = 250 * time.Millisecond
	// idleFactor is how many times its limit a call may take while the process gets no processor.
	idleFactor = 4
)

func init() {
	// A match cannot be interrupted, and JavaScript could catch its timeout. So
	// watch gives up on it long before; this only ends the abandoned goroutine.
	regexp2.DefaultMatchTimeout = 3 * idleFactor * timeLimit
	// The default refuses honest matches on values of some 50 KB; watch bounds memory instead.
	regexp2.DefaultOptimizationOptions.MaxBacktrackingStackSize = -1
}

// call runs work, which may use the realm, within the limits. The error names
// the script, the line and the activity. After an error, work may still be
// running, so the caller must not read what it writes.
func (in *instance) call(activity string, limit time.Duration, work func()) error {
	e := in.engine
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	in.activity.Store(&activity)
	in.current = in
	done := make(chan *failure, 1)
	go func() { done <- in.attempt(work) }()
	f := in.watch(done, limit)
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	if f == nil {
		return nil
	}
	return in.script.errorAt(e.locate(in.script, f.stack), *in.activity.Load()+f.message)
}

// watch waits for a call to end, and stops it at a limit. It adds up the processor time of each
// tick, not the wall clock, so that a suspended or starved process is not taken for a runaway.
func (r *realm) watch(done <-chan *failure, limit time.Duration) *failure {
	period, grace := min(watchPeriod, limit), min(stopGrace, limit)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	var baseline uint64
	var spent, worked time.Duration
	for {
		select {
		case f := <-done:
			return f
		case <-r.engine.ctx.Done():
			return r.stop(done, period, "interrupted")
		case <-ticker.C:
		}
		before := worked
		worked = processorTime()
		if r.waiting.Load() {
			baseline = 0
			continue
		}
		spent += min(period, max(period/idleFactor, worked-before))
		if spent >= limit && len(done) == 0 {
			return r.stop(done, grace, r.engine.tooSlow(limit))
		}
		used := memoryInUse()
		if baseline == 0 {
			baseline = used
		} else if used > baseline+memoryLimit {
			defer runtime.GC() // or the next call's baseline would include this garbage
			return r.stop(done, grace, fmt.Sprintf("used more than %d MiB of memory\nlook for a loop that never ends", memoryLimit>>20))
		}
	}
}

func (e *Engine) tooSlow(limit time.Duration) string {
	if limit < e.limit {
		return fmt.Sprintf("still running after %v, all the time that other runaway manifests left it\nfix those first", limit.Round(time.Millisecond))
	}
	return fmt.Sprintf("still running after %v\nlook for an endless loop or a regular expression that backtracks", limit)
}

// stop retires the realm. Only JavaScript heeds the interrupt and tells its
// line; a call that is inside a built-in function is left behind.
func (r *realm) stop(done <-chan *failure, grace time.Duration, message string) *failure {
	r.retired.Store(true)
	r.overran = true
	r.engine.overruns.Add(1)
	r.vm.Interrupt(message)
	stopped := &failure{message: message}
	select {
	case f := <-done:
		if f != nil {
			stopped.stack = f.stack
		}
	case <-time.After(grace):
	}
	return stopped
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // the arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

// attempt runs work and turns each way in which it can end badly into a failure.
func (r *realm) attempt(work func()) (result *failure) {
	defer func() {
		if cause := recover(); cause != nil {
			result = r.panicked(cause)
		}
	}()
	r.rejected = nil
	exception := r.vm.Try(func() {
		work()
		r.failOnRejection()
	})
	if exception != nil {
		return r.thrown(exception.Value(), exception.Stack())
	}
	return nil
}

func (r *realm) panicked(cause any) *failure {
	if f, ok := cause.(*failure); ok {
		return f
	}
	r.retired.Store(true) // goja was unwound from an unknown state
	err, _ := cause.(error)
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		message := fmt.Sprintf("calls are nested more than %d deep\nlook for endless recursion", callDepth)
		return &failure{message: message, stack: scriptFrames(overflow.Stack())}
	}
	if interrupt, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return &failure{message: "interrupted", stack: scriptFrames(interrupt.Stack())}
	}
	return &failure{message: fmt.Sprintf("the JavaScript engine gave up: %v", cause)}
}
