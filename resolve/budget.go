package resolve

import (
	"fmt"
	"time"

	"nopy/model/plan"
)

// The limits of one host's plan. They end a cube that asks for itself with ever new parameters.
const (
	maxSteps = 2000
	// A load balancer has a few steps for each turn of a whole fleet, so many of those count as one.
	visitsPerStep = 50
	maxParamBytes = 32 << 20
	maxRecursion  = 5 * time.Second
)

// budget holds one host's plan to the limits.
type budget struct {
	steps      int
	paramBytes int
	// open holds, for each cube that is being expanded, when its outermost use began.
	open map[*plan.Cube]moment
}

type moment struct {
	clock  time.Time
	waited time.Duration
}

// enter notes that a cube is being expanded, until leave is called.
func (b *budget) enter(cube *plan.Cube, waited time.Duration) (leave func()) {
	if _, nested := b.open[cube]; nested {
		return func() {}
	}
	b.open[cube] = moment{time.Now(), waited}
	return func() { delete(b.open, cube) }
}

// spend says why one more step is too much.
func (b *budget) spend(wanted *draft, planned int, waited time.Duration) error {
	for _, value := range wanted.Params {
		b.paramBytes += len(value)
	}
	switch began, nested := b.open[wanted.cube]; {
	case planned >= b.steps:
		return fmt.Errorf("takes a host's plan past the limit of %d steps", maxSteps)
	case b.paramBytes > maxParamBytes:
		return fmt.Errorf("takes a host's plan past the limit of %d MiB of parameters", maxParamBytes>>20)
	case nested && time.Since(began.clock)-(waited-began.waited) > maxRecursion:
		return fmt.Errorf("from within itself goes on past the limit of %s", maxRecursion)
	default:
		return nil
	}
}
