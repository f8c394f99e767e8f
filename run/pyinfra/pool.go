package pyinfra

import (
	"slices"
	"sync"
	"sync/atomic"

	"nopy/model/plan"
)

// These bound the memory of the workers that wait.
const maxSpares, maxIdle = 8, 32

// workerPool holds the workers that wait for a step. A spare one has run none, and an idle one serves only the cube that it has run.
type workerPool struct {
	mutex sync.Mutex
	// left counts the steps that have yet to begin, by cube.
	left   map[string]int
	spares []*process
	idle   []idleWorker
	// notReusable holds the cubes of which a step could not be undone.
	notReusable []string
	// repeats tells that some cube has several steps.
	repeats atomic.Bool
}

type idleWorker struct {
	cube string
	*process
}

// Expect says which steps are to come, so that workers are kept ready for them.
func (s *Server) Expect(steps []*plan.Step) {
	s.pool.mutex.Lock()
	defer s.pool.mutex.Unlock()
	s.pool.left = map[string]int{}
	for _, step := range steps {
		if Runs(step) {
			s.pool.left[step.Cube.ID]++
		}
		if s.pool.left[step.Cube.ID] > 1 && step.Host.IsPlainSSH() {
			s.pool.repeats.Store(true)
		}
	}
}

func (w *workerPool) reuses() bool { return w.repeats.Load() }

// begin counts a step as begun, and returns an idle worker for it, or nil.
func (w *workerPool) begin(cube string) *process {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.left[cube] > 0 {
		w.left[cube]--
	}
	at := slices.IndexFunc(w.idle, func(worker idleWorker) bool { return worker.cube == cube })
	if at < 0 {
		return nil
	}
	p := w.idle[at].process
	w.idle = slices.Delete(w.idle, at, at+1)
	return p
}

// wants reports whether one more idle worker would get a step of the cube.
func (w *workerPool) wants(cube string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.hasRoomFor(cube)
}

func (w *workerPool) hasRoomFor(cube string) bool {
	unserved := w.left[cube]
	for _, worker := range w.idle {
		if worker.cube == cube {
			unserved--
		}
	}
	return unserved > 0 && len(w.idle) < maxIdle && !slices.Contains(w.notReusable, cube)
}

// markNotReusable spares the cube's later workers an attempt that would most likely fail too.
func (w *workerPool) markNotReusable(cube string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.notReusable = append(w.notReusable, cube)
}

// keep reports whether it has taken the worker.
func (w *workerPool) keep(cube string, p *process) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !w.hasRoomFor(cube) {
		return false
	}
	w.idle = append(w.idle, idleWorker{cube, p})
	return true
}

// takeSpare returns the oldest spare, or nil.
func (w *workerPool) takeSpare() (p *process) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.spares) > 0 {
		p, w.spares = w.spares[0], w.spares[1:]
	}
	return p
}

// fill opens spares up to a count, and none that no step is left for.
func (w *workerPool) fill(count int, open func() (*process, error)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	unserved := -len(w.idle)
	for _, steps := range w.left {
		unserved += steps
	}
	for len(w.spares) < min(count, unserved) {
		p, err := open()
		if err != nil {
			return // the step that needs one will say why
		}
		w.spares = append(w.spares, p)
	}
}

func (w *workerPool) close() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, p := range w.spares {
		p.close()
	}
	for _, worker := range w.idle {
		worker.close()
	}
	w.left, w.spares, w.idle = nil, nil, nil
}
