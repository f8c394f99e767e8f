package run_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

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

// world is an Executor that checks each step as it starts.
type world struct {
	t     *testing.T
	mutex sync.Mutex
	steps []*plan.Step
	left  map[host.Host]int
	fates map[*plan.Step]*fate
	// running counts the steps under way, of at most limit.
	running, limit int
}

func randomWorld(t *testing.T, random *rand.Rand) *world {
	w := &world{t: t, left: map[host.Host]int{}, fates: map[*plan.Step]*fate{}, limit: 1 + random.IntN(3)}
	outcomes := slices.Concat(
		slices.Repeat([]run.Outcome{{Status: run.Unchanged}, {Status: run.Unchanged}, {Status: run.Changed}}, 6),
		[]run.Outcome{{Status: run.Failed}, {Status: run.Failed}, {Status: run.Failed, Unreachable: true}})
	hosts := 1 + random.IntN(4)
	for s := range random.IntN(24) {
		step := &plan.Step{ID: fmt.Sprint(s), Cube: &plan.Cube{ID: fmt.Sprint("cube", s)}, Host: host.Host{Spec: fmt.Sprint("host", random.IntN(hosts))}}
		w.fates[step] = &fate{outcome: outcomes[random.IntN(len(outcomes))], takes: time.Duration(1 + random.IntN(1e9))}
		for _, earlier := range w.steps {
			if random.IntN(4) == 0 && (earlier.Host == step.Host || random.IntN(4) == 0) {
				step.Needs, w.fates[step].needs = append(step.Needs, earlier.ID), append(w.fates[step].needs, earlier)
			}
		}
		w.steps = append(w.steps, step)
	}
	return w
}

func (f *fate) succeeded() bool { return !f.ended.IsZero() && f.outcome.Status.Done() }

func (w *world) Run(_ context.Context, started *plan.Step, _ *run.Output) run.Outcome {
	own := w.fates[started]
	w.mutex.Lock()
	w.running++
	if w.running > w.limit || !own.began.IsZero() || w.left[started.Host] > 0 {
		w.t.Errorf("%d steps run at once, or one runs twice or on a host that was left", w.running)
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

func (w *world) Leave(finished host.Host) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.left[finished]++
}

// The clock is simulated, so that each seed gives one exact schedule.
func TestRandomGraphsWithRandomFailures(t *testing.T) {
	for seed := range uint64(2000) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := randomWorld(t, random)
			scheduler := run.Scheduler{Executor: w, Slots: w.limit, ContinueOnError: random.IntN(2) == 0}
			stop := time.Now().Add(time.Duration(random.Int64N(30e9)))
			ctx, cancel := context.WithDeadline(t.Context(), stop)
			defer cancel()
			collect, results := run.Results(w.steps)
			scheduler.Run(ctx, &plan.Plan{Steps: w.steps}, func(event run.Event) {
				collect(event)
				if event.Kind == run.Ended {
					w.fates[event.Step].reports++
				}
			})

			for _, own := range w.fates {
				if !scheduler.ContinueOnError && !own.ended.IsZero() && !own.succeeded() && own.ended.Before(stop) {
					stop = own.ended
				}
			}
			for _, result := range results {
				own, want := w.fates[result.Step], run.Skipped
				lostHost := slices.ContainsFunc(w.steps, func(step *plan.Step) bool {
					other := w.fates[step]
					return step.Host == result.Step.Host && other.outcome.Unreachable && !other.ended.IsZero() && (own.began.IsZero() || !other.ended.After(own.began))
				})
				free := !lostHost && !slices.ContainsFunc(own.needs, func(need *plan.Step) bool { return !w.fates[need].succeeded() })
				if !own.began.IsZero() {
					want = own.outcome.Status
				}
				switch {
				case result.Status != want || own.reports != 1:
					t.Errorf("a step that was %s is reported %d times, as %s", want, own.reports, result.Status)
				case want != run.Skipped && (!free || !own.began.Before(stop)):
					t.Error("a step began after the run, or its host, had stopped")
				case want == run.Skipped && free && time.Now().Before(stop):
					t.Error("a step was skipped for no reason")
				case w.left[result.Step.Host] != 1:
					t.Error("a host was not left exactly once")
				}
			}
		})
		if t.Failed() {
			t.Fatal("with seed ", seed)
		}
	}
}

func TestOneSlotFollowsThePlansOrder(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			w := randomWorld(t, rand.New(rand.NewPCG(seed, 1)))
			var ended []*plan.Step
			run.Scheduler{Executor: w, Slots: 1, ContinueOnError: true}.Run(t.Context(), &plan.Plan{Steps: w.steps}, func(event run.Event) {
				if event.Kind == run.Ended {
					ended = append(ended, event.Step)
				}
			})
			if !slices.Equal(ended, w.steps) {
				t.Errorf("seed %d: the steps ended in another order", seed)
			}
		})
	}
}

// scripted is an Executor on a simulated clock. Each step takes a second, unless the run is stopped first.
type scripted struct {
	mutex  sync.Mutex
	events []string
}

func (s *scripted) note(event string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.events = append(s.events, event)
}

func (s *scripted) Run(ctx context.Context, step *plan.Step, _ *run.Output) run.Outcome {
	s.note("+" + step.ID)
	defer s.note("-" + step.ID)
	select {
	case <-ctx.Done():
		return run.Outcome{Status: run.Interrupted}
	case <-time.After(time.Second):
		return run.Outcome{Status: run.Changed}
	}
}

func (*scripted) Leave(host.Host) {}

// expectEvents stops the run after the given time. A step's start is "+ID" and its end "-ID".
func expectEvents(t *testing.T, scheduler run.Scheduler, resolved *plan.Plan, stopAfter time.Duration, want string) {
	synctest.Test(t, func(t *testing.T) {
		executor := &scripted{}
		scheduler.Executor = executor
		ctx, cancel := context.WithTimeout(t.Context(), stopAfter)
		defer cancel()
		scheduler.Run(ctx, resolved, func(run.Event) {})
		if got := strings.Join(executor.events, " "); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	})
}

func TestALocalTaskNeverRunsBesideACubeOnThisMachine(t *testing.T) {
	cube := &plan.Step{ID: "cube", Cube: &plan.Cube{}, Host: host.Here}
	task := &plan.Step{ID: "task", Cube: &plan.Cube{Task: &plan.Task{Run: "true"}}, Host: host.Here, For: []host.Host{{Spec: "web"}}, Batch: 1}
	scheduler := run.Scheduler{Slots: 2, Jobs: 2}
	expectEvents(t, scheduler, &plan.Plan{Steps: []*plan.Step{cube, task}}, time.Hour, "+cube -cube +task -task")
	expectEvents(t, scheduler, &plan.Plan{Steps: []*plan.Step{task, cube}}, time.Hour, "+task -task +cube -cube")
}

func TestOnFailureRunsWhenAResumeIsStoppedInAnAfterStep(t *testing.T) {
	release := &plan.Step{ID: "release", Cube: &plan.Cube{}}
	restart := &plan.Step{ID: "restart", Cube: &plan.Cube{}, Needs: []string{release.ID}}
	rollback := &plan.Step{ID: "rollback", Cube: &plan.Cube{}, OnFailure: []*plan.Step{release, restart}}
	resumed := &plan.Plan{Idle: []*plan.Step{release}, Steps: []*plan.Step{restart, rollback}}
	expectEvents(t, run.Scheduler{}, resumed, time.Millisecond, "+restart -restart +rollback -rollback")

	release.LeftOut = true // so it has never begun, and there is nothing to roll back
	expectEvents(t, run.Scheduler{}, resumed, time.Millisecond, "+restart -restart")
}
