package pausable

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestEachPartHasTheWholeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, next, cancel := WithLimitForEach(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		for range 2 {
			time.Sleep(50 * time.Second)
			next()
		}
		<-ctx.Done()
		if got, want := time.Since(began), 100*time.Second+time.Minute; got != want {
			t.Errorf("it ended after %s, want %s", got, want)
		}
	})
}
