package resolve_test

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

const fleet = `"groups": {"db": {"hosts": ["d1"]}, "web": {"hosts": ["w[1:4]"]}, "lb": {"hosts": ["lb"]}}`

var shop = map[string]string{
	"build": "", "restart": "", "rollback": "", "runtime": "", "caddy": "",
	"db":     `outputs: { ADDRESS: "true" }`,
	"drain":  `schema: z.object({ B: z.string(), SITE: text("s") }), dependencies: ["caddy"]`,
	"enable": `schema: z.object({ B: z.string() }), dependencies: ["caddy"]`,
	"proxy":  `schema: z.object({ ALL: z.array(z.string()).optional(), ONE: z.string().optional() })`,
	"app": `outputs: { ADDRESS: "true" }, dependencies: [["build", {}, { on: "@local" }], "runtime"],
		before: [({ exec, host }) => exec("drain", { B: host }, { on: "lb" })],
		after: [({ exec, host }) => { exec("restart", {}, { ifChanged: true }); exec("enable", { B: host }, { on: "lb" }) }],
		onFailure: [({ exec, host }) => { exec("rollback"); exec("enable", { B: host }, { on: "lb" }) }]`,
}

// stub is an executor on a simulated clock. It notes "+step" at each start and "-step" at each end.
type stub struct {
	outcomeOf func(*plan.Step) (run.Status, time.Duration)
	mutex     sync.Mutex
	events    []string
}

func label(step *plan.Step) string {
	return strings.TrimSuffix(step.Cube.ID+"@"+step.Host.Spec+":"+step.Variable("B").Value.Plain(), ":")
}

func (s *stub) note(event string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.events = append(s.events, event)
}

func (s *stub) Run(_ context.Context, step *plan.Step, _ *run.Output) run.Outcome {
	status, takes := s.outcomeOf(step)
	s.note("+" + step.ID)
	time.Sleep(takes)
	s.note("-" + step.ID)
	return run.Outcome{Status: status}
}

func (*stub) Leave(host.Host) {}

// deploy returns the steps that ran, in the order of their starts. A step takes a second, or as many as slow says.
func deploy(t *testing.T, resolved planned, scheduler run.Scheduler, fails string, slow map[string]int) string {
	if resolved.err != nil {
		t.Fatal(resolved.err)
	}
	var started []string
	executor := &stub{outcomeOf: func(step *plan.Step) (run.Status, time.Duration) {
		takes := time.Duration(max(1, slow[label(step)]))*time.Second + time.Duration(slices.Index(resolved.Steps, step))
		return map[bool]run.Status{false: run.Changed, true: run.Failed}[label(step) == fails], takes
	}}
	synctest.Test(t, func(t *testing.T) {
		type start struct {
			at   time.Time
			step *plan.Step
		}
		var starts []start
		scheduler.Executor = executor
		scheduler.Run(t.Context(), resolved.Limited(), func(event run.Event) {
			if event.Kind == run.Ended && event.Duration > 0 {
				starts = append(starts, start{event.Time.Add(-event.Duration), event.Step})
			}
		})
		slices.SortStableFunc(starts, func(a, b start) int { return a.at.Compare(b.at) })
		for _, one := range starts {
			started = append(started, label(one.step))
		}
	})
	return strings.Join(started, " ")
}

func turnOf(web string) string {
	return fmt.Sprintf("drain@lb:%s runtime@%[1]s app@%[1]s restart@%[1]s enable@lb:%[1]s", web)
}

func TestRollout(t *testing.T) {
	p := newProject(t, fleet+`, "targets": {
		"shop": [["db", {}, {"on": "db"}], ["app", {}, {"on": ["web", "!w4"]}], ["proxy", {}, {"on": "lb"}]],
		"wide": [["app", {}, {"on": "web", "parallel": "50%"}]]}`, shop)
	expect := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	const start = "db@d1 caddy@lb build@@local "
	whole, many := p.plan("shop", ""), run.Scheduler{Slots: 1}
	expect(deploy(t, whole, many, "", nil), start+turnOf("w1")+" "+turnOf("w2")+" "+turnOf("w3")+" proxy@lb")
	expect(deploy(t, p.plan("", whole.session), many, "", nil), start+turnOf("w1")+" "+turnOf("w2")+" "+turnOf("w3")+" proxy@lb")

	// Hooks that reach other hosts take turns one at a time, and a failure ends the stage and the list, under -c too.
	many = run.Scheduler{Slots: 8, ContinueOnError: true}
	expect(deploy(t, whole, many, "restart@w2", nil), start+turnOf("w1")+" drain@lb:w2 runtime@w2 app@w2 restart@w2 rollback@w2 caddy@lb enable@lb:w2")
	expect(deploy(t, whole, many, "build@@local", map[string]int{"caddy@lb": 1}), strings.TrimSpace(start))
	expect(deploy(t, p.plan("app @w1 @w2", ""), many, "app@w1", nil), "caddy@lb build@@local drain@lb:w1 runtime@w1 app@w1 rollback@w1 caddy@lb enable@lb:w1")

	// The window slides past a slow host, and --parallel caps it.
	wide := p.plan("wide", "")
	if got := deploy(t, wide, run.Scheduler{Slots: 1}, "", map[string]int{"app@w1": 100}); !strings.HasSuffix(got, turnOf("w4")+" restart@w1 enable@lb:w1") {
		t.Error(got)
	}
	if got := deploy(t, wide, run.Scheduler{Slots: 1, Capped: true}, "", map[string]int{"app@w1": 100}); !strings.Contains(got, turnOf("w1")+" "+turnOf("w2")) {
		t.Error(got)
	}
	// When one host fails, a turn that has drained its host goes on to the end, and no other begins.
	if got := deploy(t, wide, run.Scheduler{Slots: 1}, "app@w1", map[string]int{"runtime@w2": 100}); !strings.HasSuffix(got, "app@w2 restart@w2 enable@lb:w2") || strings.Contains(got, "w3") {
		t.Error(got)
	}
}

func TestATurnStopsAtItsOwnFailure(t *testing.T) {
	p := newProject(t, fleet, shop)
	p.cube("app", `before: [({ exec, host }) => exec("drain", { B: host }, { on: "lb" })], dependencies: ["runtime", "restart"]`)
	if got := deploy(t, p.plan("app @w1", ""), run.Scheduler{Slots: 1}, "runtime@w1", nil); got != "caddy@lb drain@lb:w1 runtime@w1" {
		t.Error(got)
	}
}

func TestNoOtherHostIsDrainedWhileAnOpenTurnRuns(t *testing.T) {
	p := newProject(t, fleet+`, "targets": {"wide": [["app", {}, {"on": "web", "parallel": 2}]]}`, shop)
	wide := p.plan("wide", "")
	open := wide.Steps[slices.IndexFunc(wide.Steps, func(step *plan.Step) bool { return label(step) == "app@w3" })].Turn
	got := deploy(t, wide, run.Scheduler{Slots: 2, OpenTurns: map[*plan.Turn]bool{open: true}}, "", nil)
	if !strings.Contains(got, turnOf("w3")+" drain@lb:w1") {
		t.Error(got)
	}
}

func TestBadRequestsAcrossHosts(t *testing.T) {
	p := newProject(t, fleet, shop)
	p.cube("chooses", `schema: z.object({ V: z.enum(["a", "b"]) }), dependencies: ({ V }) => [["b"].includes(V) && "build"]`)
	const address = `{ $output: "app.ADDRESS" }`
	for properties, reason := range map[string]string{
		`dependencies: [["db", {}, { onn: "db" }]]`:                                                `manifest.mjs: dependencies: entry 1 for db: there is no option "onn"`,
		`dependencies: [["db", {}, { parallel: 2 }]]`:                                              "parallel needs on",
		`dependencies: [["db", {}, { on: "db", parallel: 0 }]]`:                                    "parallel must be",
		`dependencies: [["db", {}, { on: [] }]]`:                                                   "on must be",
		`before: asks(["db", {}, { ifChanged: true }])`:                                            "only in an after hook",
		`dependencies: [["db", {}, { on: "d2" }]]`:                                                 `dependencies of bad: on of db: "d2" is neither a group nor a host`,
		`dependencies: [["db", {}, { on: "x-*" }]]`:                                                "matches no host",
		`dependencies: [["db", {}, { on: "web[4]" }]]`:                                             "the group has 4 hosts",
		`dependencies: [["db", {}, { on: "db,!d1" }]]`:                                             "selects no host",
		`dependencies: [["proxy", { ONE: ` + address + ` }]]`:                                      "ONE of proxy refers to app.ADDRESS: no step of app is planned before it",
		`dependencies: [["proxy", { ONE: { $output: "db.ADRESS" } }]]`:                             `did you mean "ADDRESS"`,
		`dependencies: [["proxy", { ONE: { $output: "db" } }]]`:                                    "malformed",
		`dependencies: [["app", {}, { on: "web" }], ["proxy", { ONE: ` + address + ` }]]`:          "4 steps have that output",
		`dependencies: [["app", {}, { on: "web" }], ["proxy", { ALL: [` + address + `] }]]`:        "4 steps have that output",
		`dependencies: (_, { host }) => [["bad", {}, { on: host === "h" ? "d1" : "h" }]]`:          "cycle: bad on ",
		`dependencies: () => [["proxy", { ONE: output("db.ADDRESS") + 1 }]]`:                       "not known until the deploy",
		`dependencies: () => [["proxy", { ONE: String(output("db.ADDRESS")).slice(0, 5) }]]`:       "cut or changed",
		`dependencies: [["db", {}, { on: "web[0:1]" }]]`:                                           "not a part of the group web",
		`dependencies: [["chooses", { V: "https://me:zq@host" }]]`:                                 "invalid value for V",
		`outputs: { A: { run: "true", root: true } }`:                                              `output A is wrong: unknown field "root"`,
		`dependencies: ["db", ["decides", { V: output("db.ADDRESS"), HOW: "split" }]]`:             "not known until the deploy",
		`dependencies: ["db", ["decides", { V: ` + "`a${output('db.ADDRESS')}`" + `, HOW: "<" }]]`: "not known until the deploy",
	} {
		p.cube("decides", `schema: z.object({ V: z.string(), HOW: z.string() }),
			dependencies: ({ V, HOW }) => [(HOW === "<" ? V < 5 : V.split(".")) && "build"]`)
		p.cube("bad", properties)
		p.refuses("bad @h", "", reason)
	}
}

// The rules are checked against what the manifests say, so they hold the planner and the scheduler to account together.
func TestRandomRolloutsWithRandomFailures(t *testing.T) {
	for seed := range uint64(160) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 5))
			resolved := randomRollout(t, random, seed%2 == 1)
			for range 10 {
				scheduler := run.Scheduler{Slots: 1 + random.IntN(4), Jobs: 1 + random.IntN(3), Capped: random.IntN(4) == 0, ContinueOnError: random.IntN(2) == 0}
				outcomes := map[*plan.Step]run.Status{}
				durations := map[*plan.Step]time.Duration{}
				for _, step := range resolved.Steps {
					outcomes[step], durations[step] = run.Changed, time.Duration(1+random.IntN(1e9))
					if random.IntN(len(resolved.Steps)) == 0 {
						outcomes[step] = run.Failed
					}
				}
				executor := &stub{outcomeOf: func(step *plan.Step) (run.Status, time.Duration) { return outcomes[step], durations[step] }}
				scheduler.Executor = executor
				collect, results := run.Results(resolved.Steps)
				synctest.Test(t, func(t *testing.T) { scheduler.Run(t.Context(), resolved.Plan, collect) })
				checkRollout(t, resolved.Plan, scheduler, results, executor.events)
			}
		})
	}
}

func randomRollout(t *testing.T, random *rand.Rand, withTasks bool) planned {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	const size = 5
	cubes, tasks := map[string]string{}, ""
	// Of the local tasks, one that only gathers can be sent to hosts.
	const runs, gathers = 1, 2
	var kinds [size]int
	for n := 0; withTasks && n < size; n++ {
		kinds[n] = random.IntN(3)
	}
	for n := range size {
		requests := func(options ...string) string {
			var all []string
			for range random.IntN(min(2, size-n)) {
				asked, where := n+1+random.IntN(size-n-1), pick(append(options, `{}`, `{}`, `{ on: "lb" }`)...)
				if kinds[asked] == runs && strings.Contains(where, "on:") {
					where = `{}`
				}
				all = append(all, fmt.Sprintf(`["c%d", %s, %s]`, asked, pick(`{}`, `{ V: "a" }`), where))
			}
			return strings.Join(all, ", ")
		}
		cubes[fmt.Sprint("c", n)] = fmt.Sprintf(`schema: z.object({ V: text("") }), before: asks(%s), dependencies: [%s], after: asks(%s), onFailure: asks(%s)`,
			requests(), requests(`{ on: "db" }`, `{ on: ["w1", "w2"], parallel: 2 }`), requests(`{ ifChanged: true }`, `{ on: ["lb", "d1"] }`), pick("", "", requests()))
		id := fmt.Sprint("c", n)
		if kinds[n] > 0 {
			tasks += fmt.Sprintf("{ id: %q, %s %s },\n", id, map[int]string{runs: "run: 'true',", gathers: ""}[kinds[n]], cubes[id])
			delete(cubes, id)
		}
	}
	var entries []string
	for range 1 + random.IntN(3) {
		asked, where := random.IntN(3), pick(`{"on": "web"}`, `{"on": "web", "parallel": 2}`, `{"on": "web", "parallel": "75%"}`, `{"on": "db"}`)
		if kinds[asked] == runs {
			where = `{"on": "@local"}`
		}
		entries = append(entries, fmt.Sprintf(`["c%d", {}, %s]`, asked, where))
	}
	p := newProject(t, fleet+`, "targets": {"all": [`+strings.Join(entries, ", ")+`]}`, cubes)
	p.write("nopyfile.mjs", preamble+"export default [\n"+tasks+"];")
	resolved := p.plan(pick("all", "all", "c1 all c0 @w1 @w2", "c0 c1 @w1 @w2 @w3"), "")
	if withTasks && strings.Contains(fmt.Sprint(resolved.err), "no step would use --host") {
		resolved = p.plan("all", "")
	}
	if resolved.err != nil {
		t.Fatal(resolved.err)
	}
	if again := p.plan(resolved.hosts, resolved.session); again.err != nil || again.ids() != resolved.ids() || again.Differences != nil {
		t.Fatalf("%s\nis replayed as\n%s", resolved.ids(), again)
	}
	return resolved
}

func checkRollout(t *testing.T, resolved *plan.Plan, scheduler run.Scheduler, results []run.Result, events []string) {
	moment, status, anyFailed := map[string]int{}, map[*plan.Step]run.Status{}, false
	for i, event := range events {
		moment[event] = i + 1
	}
	for _, result := range results {
		if result.Status == run.Pending {
			t.Fatal("the run ended with a step that has no result")
		}
		status[result.Step], anyFailed = result.Status, anyFailed || result.Status == run.Failed
	}
	waitsFor := func(step, needed *plan.Step) {
		if began := moment["+"+step.ID]; began > 0 && (!status[needed].Done() || moment["-"+needed.ID] > began) {
			t.Fatalf("%s started before %s was done", step.ID, needed.ID)
		}
	}
	spans := map[*plan.Turn][2]int{}
	for _, step := range resolved.Steps {
		began, ended := moment["+"+step.ID], moment["-"+step.ID]
		for _, link := range step.Links {
			switch link.Kind {
			case plan.After:
				waitsFor(link.Step, step)
			case plan.OnFailure:
			default:
				waitsFor(step, link.Step)
			}
		}
		triggered := slices.ContainsFunc(step.OnFailure, func(watched *plan.Step) bool { return status[watched] == run.Failed })
		if step.OnFailure != nil && began > 0 && !triggered || !anyFailed && step.OnFailure == nil && began == 0 {
			t.Fatalf("%s is %s", step.ID, status[step])
		}
		for _, other := range resolved.Steps {
			if mayOverlap := step.For != nil && other.For != nil && scheduler.Jobs > 1; !mayOverlap && other != step && other.Host == step.Host && began > moment["+"+other.ID] && began < moment["-"+other.ID] {
				t.Fatalf("%s and %s ran at once", step.ID, other.ID)
			}
		}
		for turn := range step.Turns() {
			if span, seen := spans[turn]; began > 0 && seen {
				spans[turn] = [2]int{min(span[0], began), max(span[1], ended)}
			} else if began > 0 {
				spans[turn] = [2]int{began, ended}
			}
		}
	}
	for _, first := range resolved.Roots {
		for _, then := range resolved.Roots {
			// A step that an earlier stage made has had its turn there.
			if first.Stage > 0 && first.Target == then.Target && first.Stage < then.Stage && slices.Index(resolved.Steps, first.Step) < slices.Index(resolved.Steps, then.Step) && madeBy(resolved, then) {
				waitsFor(then.Step, first.Step)
			}
		}
	}
	for turn, span := range spans {
		window, open := turn.Stage.Window, 0
		if window == 0 || scheduler.Capped && scheduler.Slots < window {
			window = scheduler.Slots
		}
		for other, otherSpan := range spans {
			if other.Stage == turn.Stage && otherSpan[0] <= span[0] && span[0] < otherSpan[1] {
				open++
			}
		}
		if open > window {
			t.Fatalf("%d turns were open in a window of %d", open, window)
		}
	}
}

// madeBy reports whether a root is the only request for its step.
func madeBy(resolved *plan.Plan, root plan.Root) bool {
	count := 0
	for _, other := range resolved.Roots {
		if other.Step == root.Step {
			count++
		}
	}
	return count == 1 && !slices.ContainsFunc(resolved.Steps, func(step *plan.Step) bool {
		return slices.ContainsFunc(step.Links, func(link plan.Link) bool { return link.Step == root.Step })
	})
}
