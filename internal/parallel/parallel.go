// Package parallel spreads many small pieces of work over all cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work for each number below count. A core takes batch of them at a time.
func Each(count, batch int, work func(i int)) {
	workers := min(runtime.GOMAXPROCS(0), 1+count/(2*batch))
	var taken atomic.Int64
	share := func() {
		for start := int(taken.Add(int64(batch))) - batch; start < count; start = int(taken.Add(int64(batch))) - batch {
			for i := start; i < min(start+batch, count); i++ {
				work(i)
			}
		}
	}
	var group sync.WaitGroup
	for range workers - 1 {
		group.Go(share)
	}
	share()
	group.Wait()
}
