package pyinfra

import (
	"slices"
	"sync"
	"sync/atomic"

	"nopy/model/plan"
)

// These bound the memory of the workers that wait.
const mostSpares, mostIdle = 8, 32

// stock holds the workers that wait for a step. A spare one has run none, and an idle one serves only the cube that it has run.
type stock struct {
	mutex sync.Mutex
	// left counts the steps that have yet to begin, by cube.
	left   map[string]int
	spares []*process
	idle   []idleWorker
	// hopeless holds the cubes of which a step could not be undone.
	hopeless []string
	// repeats tells that some cube has several steps.
	repeats atomic.Bool
}

type idleWorker struct {
	cube string
	*process
}

// Expect says which steps are to come, so that workers are kept ready for them.
func (s *Server) Expect(steps []*plan.Step) {
	s.stock.mutex.Lock()
	defer s.stock.mutex.Unlock()
	s.stock.left = map[string]int{}
	for _, step := range steps {
		if Runs(step) {
			s.stock.left[step.Cube.ID]++
		}
		if s.stock.left[step.Cube.ID] > 1 && step.Host.IsPlainSSH() {
			s.stock.repeats.Store(true)
		}
	}
}

func (s *stock) reuses() bool { return s.repeats.Load() }

// begin counts a step as begun, and returns an idle worker for it, or nil.
func (s *stock) begin(cube string) *process {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.left[cube] > 0 {
		s.left[cube]--
	}
	at := slices.IndexFunc(s.idle, func(w idleWorker) bool { return w.cube == cube })
	if at < 0 {
		return nil
	}
	p := s.idle[at].process
	s.idle = slices.Delete(s.idle, at, at+1)
	return p
}

// wants reports whether one more idle worker would get a step of the cube.
func (s *stock) wants(cube string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.hasRoomFor(cube)
}

func (s *stock) hasRoomFor(cube string) bool {
	unserved := s.left[cube]
	for _, w := range s.idle {
		if w.cube == cube {
			unserved--
		}
	}
	return unserved > 0 && len(s.idle) < mostIdle && !slices.Contains(s.hopeless, cube)
}

// giveUp spares the cube's later workers an attempt that would most likely fail too.
func (s *stock) giveUp(cube string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.hopeless = append(s.hopeless, cube)
}

// keep reports whether it has taken the worker.
func (s *stock) keep(cube string, p *process) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.hasRoomFor(cube) {
		return false
	}
	s.idle = append(s.idle, idleWorker{cube, p})
	return true
}

// takeSpare returns the oldest spare, or nil.
func (s *stock) takeSpare() (p *process) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.spares) > 0 {
		p, s.spares = s.spares[0], s.spares[1:]
	}
	return p
}

// fill opens spares up to a count, and none that no step is left for.
func (s *stock) fill(count int, open func() (*process, error)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	unserved := -len(s.idle)
	for _, steps := range s.left {
		unserved += steps
	}
	for len(s.spares) < min(count, unserved) {
		p, err := open()
		if err != nil {
			return // the step that needs one will say why
		}
		s.spares = append(s.spares, p)
	}
}

func (s *stock) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range s.spares {
		p.close()
	}
	for _, w := range s.idle {
		w.close()
	}
	s.left, s.spares, s.idle = nil, nil, nil
}
