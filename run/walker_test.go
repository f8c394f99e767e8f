package run_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nopy/dag"
	"nopy/model/host"
	"nopy/model/plan"
	"nopy/run"
)

// fate is what a step of a random plan needs and does, and what was seen of it.
type fate struct {
	needs   []*plan.Step
	outcome run.Outcome
	takes   time.Duration

	began, ended time.Time
	reports      int
}

// world is an Executor and an Observer that checks each step as it starts.
type world struct {
	t     *testing.T
	mutex sync.Mutex
	plan  *plan.Plan
	fates map[*plan.Step]*fate
	// running counts the steps under way, of at most limit.
	running, limit int
}

func randomWorld(t *testing.T, random *rand.Rand) *world {
	w := &world{t: t, plan: &plan.Plan{}, fates: map[*plan.Step]*fate{}, limit: 1 + random.IntN(3)}
	outcomes := slices.Concat(
		slices.Repeat([]run.Outcome{{Status: run.Unchanged}, {Status: run.Unchanged}, {Status: run.Changed}}, 6),
		[]run.Outcome{{Status: run.Failed}, {Status: run.Failed}, {Status: run.Failed, Unreachable: true}})
	for h := range 1 + random.IntN(4) {
		hostPlan := &plan.HostPlan{Host: host.Host{Spec: fmt.Sprint("host", h)}, Graph: dag.New[*plan.Step]()}
		for s := range random.IntN(10) {
			step := &plan.Step{Cube: &plan.Cube{ID: fmt.Sprint("cube", s)}, Host: hostPlan.Host}
			w.fates[step] = &fate{outcome: outcomes[random.IntN(len(outcomes))], takes: time.Duration(1 + random.IntN(1e9))}
			for _, earlier := range hostPlan.Steps {
				if random.IntN(4) == 0 {
					hostPlan.Graph.Connect(earlier, step)
					w.fates[step].needs = append(w.fates[step].needs, earlier)
				}
			}
			hostPlan.Steps = append(hostPlan.Steps, step)
		}
		random.Shuffle(len(hostPlan.Steps), reflect.Swapper(hostPlan.Steps))
		hostPlan.Steps = hostPlan.Graph.Order(hostPlan.Steps)
		w.plan.Hosts = append(w.plan.Hosts, hostPlan)
	}
	return w
}

func (f *fate) succeeded() bool { return !f.ended.IsZero() && f.outcome.Status.Done() }

func (w *world) Run(_ context.Context, started *plan.Step, _ io.Writer) run.Outcome {
	own := w.fates[started]
	w.mutex.Lock()
	if w.running++; w.running > w.limit || !own.began.IsZero() {
		w.t.Errorf("%d steps run at once, or one runs twice", w.running)
	}
	for step, other := range w.fates {
		switch {
		case slices.Contains(own.needs, step) && !other.succeeded():
			w.t.Error("a step runs before, or without, its dependency")
		case step.Host != started.Host || other.began.IsZero():
		case other.ended.IsZero():
			w.t.Error("two steps run at once on one host")
		}
	}
	own.began = time.Now()
	w.mutex.Unlock()

	time.Sleep(own.takes)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.running--
	own.ended = time.Now()
	return own.outcome
}

func (w *world) Leave(host.Host) {}

func (w *world) Started(*plan.Step) io.Writer { return io.Discard }

func (w *world) Ended(result run.Result) { w.fates[result.Step].reports++ }

// The clock is simulated, so that each seed gives one exact schedule.
func TestRandomGraphsWithRandomFailures(t *testing.T) {
	for seed := range uint64(2000) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := randomWorld(t, random)
			walker := run.Walker{Executor: w, Observer: w, Parallel: w.limit, ContinueOnError: random.IntN(2) == 0}
			stop := time.Now().Add(time.Duration(random.Int64N(30e9)))
			ctx, cancel := context.WithDeadline(t.Context(), stop)
			defer cancel()
			results := walker.Run(ctx, w.plan)

			steps := w.plan.Steps()
			if !slices.EqualFunc(results, steps, func(result run.Result, step *plan.Step) bool { return result.Step == step }) {
				t.Fatalf("seed %d: the results are not the plan's steps, in order", seed)
			}
			for _, own := range w.fates {
				if !walker.ContinueOnError && !own.ended.IsZero() && !own.succeeded() && own.ended.Before(stop) {
					stop = own.ended
				}
			}
			unreachable := map[host.Host]bool{}
			for _, result := range results {
				own, want := w.fates[result.Step], run.Skipped
				free := !unreachable[result.Step.Host] && !slices.ContainsFunc(own.needs, func(need *plan.Step) bool { return !w.fates[need].succeeded() })
				if !own.began.IsZero() {
					want, unreachable[result.Step.Host] = own.outcome.Status, own.outcome.Unreachable
				}
				switch {
				case result.Status != want || own.reports != 1:
					t.Errorf("a step that was %s is reported %d times, as %s", want, own.reports, result.Status)
				case want != run.Skipped && (!free || !own.began.Before(stop)):
					t.Error("a step began after the run, or its host, had stopped")
				case want == run.Skipped && free && time.Now().Before(stop):
					t.Error("a step was skipped for no reason")
				}
			}
		})
		if t.Failed() {
			t.Fatal("with seed ", seed)
		}
	}
}
