package expand

import (
	"fmt"
	"time"

	"nopy/model/plan"
)

// The limits of one host's plan.
const (
	MaxSteps = 20_000
	maxChain = 2000
	// A load balancer has a few steps for each turn of a whole fleet, so several of those count as one.
	visitsPerStep = 5
	maxParamBytes = 32 << 20
	maxRecursion  = 5 * time.Second
)

// budget holds one host's plan to the limits.
type budget struct {
	// spent is counted in visits.
	spent, paramBytes int
	// open holds, for each cube that is being expanded, how long the planning had worked when its outermost use began.
	open map[*plan.Cube]time.Duration
}

// enter notes that a cube is being expanded, until leave is called.
func (b *budget) enter(cube *plan.Cube, worked time.Duration) (leave func()) {
	if _, isWithin := b.open[cube]; isWithin {
		return func() {}
	}
	b.open[cube] = worked
	return func() { delete(b.open, cube) }
}

// spend says why one more step is too much.
func (b *budget) spend(d *demand, worked time.Duration) error {
	for _, value := range d.Params {
		b.paramBytes += len(value)
	}
	if d.visits() || d.scope.watch != nil {
		b.spent++
	} else {
		b.spent += visitsPerStep
	}
	began, isWithin := b.open[d.cube]
	var excess, wayOut string
	switch {
	case d.scope.depth >= maxChain:
		excess = fmt.Sprintf("makes a chain of requests longer than the limit of %d", maxChain)
		wayOut = "have one task list them, in place of each asking for the next"
	case b.spent > MaxSteps*visitsPerStep:
		excess = fmt.Sprintf("takes a host's plan past the limit of %d steps", MaxSteps)
		wayOut = "have a step do more at once, or split the work into several runs"
	case b.paramBytes > maxParamBytes:
		excess = fmt.Sprintf("takes a host's plan past the limit of %d MiB of parameters", maxParamBytes>>20)
		wayOut = "upload bulk data from a file"
	case isWithin && worked-began > maxRecursion:
		excess = fmt.Sprintf("from within itself goes on past the limit of %s", maxRecursion)
	default:
		return nil
	}
	if isWithin {
		wayOut = "check that no cube asks for itself with ever new parameters"
	}
	return fmt.Errorf("asking for %s %s\n%s", d.cube.ID, excess, wayOut)
}
