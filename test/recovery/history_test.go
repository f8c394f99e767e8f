package recovery

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
)

// seedsVariable asks for other seeds than the first few, as in NOPY_TEST_SEEDS=100-200.
const seedsVariable = "NOPY_TEST_SEEDS"

const commandsInAHistory = 7

// Two people roll out a shop from their clones, and much goes wrong. Whenever a command that
// covers all hosts exits 0, they are as a clean run leaves a host. And status is never wrong.
func TestHistoriesFromTwoClones(t *testing.T) {
	harness.Need(t, "pyinfra", "prlimit", "flock")
	first, last := uint64(1), uint64(6)
	if seeds := os.Getenv(seedsVariable); seeds != "" {
		_, err := fmt.Sscanf(seeds, "%d-%d", &first, &last)
		must(t, err)
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(t, seed)
			for range commandsInAHistory {
				h.play(h.randomCommand())
			}
			h.play(command{by: h.clones[0], version: h.version})
		})
	}
}

var webHosts = []string{"w1", "w2"}

// shopTasks passes a gate before and after each change. HANDLERS is the list of onFailure hooks.
const shopTasks = `import { z } from 'zod';
const WHO = z.string();
const action = (id, change) => ({ id, remote: true, schema: z.object({ WHO }), run: 'sh ~/gate before-$0-$WHO; ' + change + '; sh ~/gate after-$0-$WHO' });
const onProxy = (id) => ({ exec, host }) => exec(id, { WHO: host }, { on: 'lb' });
export default [
	action('drain', 'touch ~/drained-$WHO'), action('undrain', 'rm -f ~/drained-$WHO'), action('restart', 'cat ~/page ~/version > ~/running'),
	{ id: 'release', deploy: 'release.py', schema: z.object({ V: z.string(), WHO }), after: [({ exec }, { WHO }) => exec('restart', { WHO }, { ifChanged: true })] },
	{ id: 'roll', before: [onProxy('drain')], after: [({ exec, host }) => exec('release', { WHO: host }), onProxy('undrain')], onFailure: HANDLERS },
];`

const releaseScript = `import io
from pyinfra import host
from pyinfra.facts.server import Command
from pyinfra.operations import files, server

home = host.get_fact(Command, f"sh ~/gate before-release-{host.data.WHO} && echo ~")
page = files.put("page", f"{home}/page")
version = files.put(io.StringIO(host.data.V + "\n"), f"{home}/version")
server.shell(f"sh ~/gate after-release-{host.data.WHO}", _if=lambda: page.did_change() or version.did_change())
`

// gateScript holds a command once, at the point that the test has named, and ends with the status that the test then gives it.
const gateScript = `cd %q && mv "trap-$1" reached 2>/dev/null || exit 0
until test -s verdict; do test -e reached || exit; sleep 0.02; done
exit "$(cat verdict)"
`

// clone is one person's folder, with what its last run was asked for.
type clone struct {
	name, page        string
	hasRun, hasFailed bool
	version           int
	limited           bool
	// othersSince is true once another run has come after that one, and overtaken once such a run has changed a host.
	othersSince, overtaken bool
}

// command is one use of nopy, and what happens to it when it comes to a gate.
type command struct {
	by            *clone
	resume, force bool
	// version is 0 for a resume that keeps the run's.
	version     int
	limit       string
	gate, fault string
	fillsDisk   bool
}

type history struct {
	*fleet
	random  *rand.Rand
	clones  []*clone
	version int
	// story tells what has happened, for a failure's message.
	story []string
	// clean holds what a clean run leaves, by version and page.
	clean map[string]string
}

func newHistory(t *testing.T, seed uint64) *history {
	members := `, "groups": {"web": {"hosts": ["w1", "w2"]}}, "targets": {"shop": [["roll", {}, {"on": "web", "parallel": 1}]]}`
	h := &history{fleet: newFleet(t, members, "w1", "w2", "lb"), random: rand.New(rand.NewPCG(seed, 23)), version: 1, clean: map[string]string{}}
	h.Write("gates/.keep", "")
	gate := fmt.Sprintf(gateScript, h.path("gates"))
	for _, server := range h.servers {
		must(t, os.WriteFile(filepath.Join(server.Home, "gate"), []byte(gate), 0o644))
	}
	h.Write("../.home/gate", gate)
	tasks := strings.Replace(shopTasks, "HANDLERS", []string{"[]", "[onProxy('undrain')]"}[seed%2], 1)
	for _, name := range []string{"ada", "bob"} {
		h.clones = append(h.clones, &clone{name: name, page: "first\n"})
		h.Write(name+"/nopyfile.mjs", tasks)
		h.Write(name+"/release.py", releaseScript)
		h.Write(name+"/page", "first\n")
	}
	return h
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

func (h *history) randomCommand() command {
	c := command{by: pick(h, h.clones...)}
	if h.oneIn(4) {
		c.by.page = fmt.Sprintf("page %d\n", len(h.story))
		h.Write(c.by.name+"/page", c.by.page)
		h.story = append(h.story, c.by.name+" edits the page")
	}
	c.resume = c.by.hasFailed && !h.oneIn(5) || c.by.hasRun && h.oneIn(6)
	c.force = c.resume && c.by.othersSince && h.oneIn(3)
	if !c.resume && !h.oneIn(4) || c.resume && h.oneIn(5) {
		h.version++
		c.version = h.version
	} else if !c.resume {
		c.version = h.version
	}
	if h.oneIn(5) && (!c.resume || !c.by.limited) {
		c.limit = pick(h, webHosts...)
	}
	if c.resume && h.oneIn(4) || !c.resume && !h.oneIn(3) {
		c.gate = pick(h, "before", "after") + "-" + pick(h, "drain", "release", "release", "restart", "undrain") + "-" + pick(h, "w1", "w2", "w2")
		c.fault = pick(h, "failure", "signal", "kill", "cut link")
		c.fillsDisk = h.oneIn(5)
		if c.fillsDisk {
			c.fault = pick(h, "failure", "kill", "nothing")
		}
	}
	return c
}

func (c command) arguments() []string {
	words := []string{"-C", c.by.name, "shop", "--wait", "1m"}
	if c.resume {
		words[2] = "--resume"
	}
	if c.force {
		words = append(words, "--force")
	}
	if c.version != 0 {
		words = append(words, fmt.Sprint("V=", c.version))
	}
	if c.limit != "" {
		words = append(words, "--limit", c.limit)
	}
	return words
}

// carryOut runs a command, and reports whether it came to its gate.
func (h *history) carryOut(c command) (result harness.Result, struck bool) {
	if c.gate != "" {
		h.Write("gates/trap-"+c.gate, "reached")
	}
	var said strings.Builder
	nopy := h.Command(c.arguments()...)
	nopy.Stdout, nopy.Stderr, nopy.WaitDelay = &said, &said, time.Second
	must(h.T, nopy.Start())
	ended := make(chan error, 1)
	go func() { ended <- nopy.Wait() }()
	harness.Eventually(func() bool { return len(ended) > 0 || h.Read("gates/reached") != "" })
	struck = h.Read("gates/reached") != ""
	if struck {
		h.strike(c, nopy.Process)
	}
	if !harness.Eventually(func() bool { return len(ended) > 0 }) {
		_ = nopy.Process.Signal(syscall.SIGQUIT)
	}
	<-ended
	// The command of a killed run goes on.
	h.Write("gates/verdict", "0")
	if !harness.Eventually(h.isUnlocked) {
		h.fail("the lock outlasts the run\n%s", &said)
	}
	for _, name := range []string{"reached", "verdict", "trap-" + c.gate} {
		_ = os.Remove(h.path("gates/" + name))
	}
	return harness.Result{Stderr: said.String(), Status: nopy.ProcessState.ExitCode()}, struck
}

func (h *history) strike(c command, nopy *os.Process) {
	if c.fillsDisk { // from now on nopy can write to no file
		must(h.T, exec.Command("prlimit", "--fsize=0", "--pid", strconv.Itoa(nopy.Pid)).Run())
	}
	switch c.fault {
	case "nothing":
		h.Write("gates/verdict", "0")
	case "failure":
		h.Write("gates/verdict", "1")
	case "signal":
		must(h.T, nopy.Signal(pick(h, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)))
	case "kill":
		must(h.T, nopy.Kill())
	case "cut link":
		for _, link := range h.links {
			link.Cut()
		}
	}
}

func (h *history) isUnlocked() bool {
	return exec.Command("flock", "-n", "/tmp/nopy-lock-"+h.lock, "true").Run() == nil
}

func (h *history) play(c command) {
	drainedBefore, hostsBefore := h.drained(), h.states()
	result, struck := h.carryOut(c)
	told := fmt.Sprintf("nopy %s: exit %d", strings.Join(c.arguments(), " "), result.Status)
	if struck {
		told += fmt.Sprintf(", after %s at %s (full disk: %t)", c.fault, c.gate, c.fillsDisk)
	}
	h.T.Log(told)
	h.story = append(h.story, told+"\n"+result.Stderr)

	refused, idle := strings.Contains(result.Stderr, "is overtaken"), strings.Contains(result.Stderr, "nothing is left of it")
	switch {
	case refused && (!c.by.othersSince || c.force):
		h.fail("nothing stands in the way of this resume")
	case c.resume && !c.force && c.limit == "" && c.by.overtaken && !c.by.limited && !refused && !idle:
		h.fail("an overtaken run is resumed")
	case (refused || idle) && !slices.Equal(hostsBefore, h.states()):
		h.fail("a host has changed")
	case !refused && (result.Status == 0) != (!struck || c.fault == "nothing") && c.fault != "cut link": // pyinfra may ask for a fact again
		h.fail("the exit status is wrong")
	case !refused && !struck && result.Status != 0:
		h.fail("nothing has gone wrong")
	case c.limit == "" && (!c.resume || !c.by.limited) && len(h.drained()) > max(1, len(drainedBefore)):
		h.fail("a second host is drained")
	}
	if !refused && !idle {
		h.noteRun(c, !slices.Equal(hostsBefore, h.states()))
	}
	c.by.hasFailed = !refused && (result.Status != 0 || c.resume && c.limit != "")
	isWhole := result.Status == 0 && !idle && c.limit == "" && !c.by.limited
	if isWhole {
		h.expectClean(c.by)
	}
	h.expectTrueStatus(isWhole)
}

func (h *history) noteRun(c command, changed bool) {
	for _, other := range h.clones {
		other.othersSince = true
		other.overtaken = other.overtaken || changed && other != c.by
	}
	c.by.overtaken = c.by.overtaken && c.resume && !c.force
	c.by.hasRun = true
	c.by.othersSince = c.resume && !c.force && c.limit != "" // a resume may not have looked at all hosts
	if c.version != 0 {
		c.by.version = c.version
	}
	if !c.resume {
		c.by.limited = c.limit != ""
	}
}

func readIn(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return string(text)
}

func stateOf(home string) string {
	return fmt.Sprintf("has %q and runs %q", readIn(home, "page")+readIn(home, "version"), readIn(home, "running"))
}

func (h *history) states() (states []string) {
	for _, name := range webHosts {
		states = append(states, stateOf(h.servers[name].Home))
	}
	return append(states, h.drained()...)
}

func (h *history) drained() []string {
	return slices.DeleteFunc(slices.Clone(webHosts), func(name string) bool {
		_, err := os.Stat(filepath.Join(h.servers["lb"].Home, "drained-"+name))
		return err != nil
	})
}

// expectClean compares the hosts with an empty one to which nothing but the clone's release has ever gone.
func (h *history) expectClean(by *clone) {
	key, home := fmt.Sprint(by.version, by.page), h.path("../.home")
	if h.clean[key] == "" {
		for _, name := range []string{"page", "version", "running"} {
			_ = os.Remove(filepath.Join(home, name))
		}
		h.Write("clean/.keep", "")
		for _, name := range []string{"nopyfile.mjs", "release.py", "page"} {
			h.Write("clean/"+name, h.Read(by.name+"/"+name))
		}
		h.Run(0, "-C", "clean", "release", fmt.Sprint("V=", by.version), "WHO=clean", "--host", "@local")
		h.clean[key] = stateOf(home)
	}
	if want := []string{h.clean[key], h.clean[key]}; !slices.Equal(h.states(), want) {
		h.fail("the hosts, and those drained, are\n%q\nand after a clean run\n%q", h.states(), want)
	}
}

func (h *history) expectTrueStatus(isWhole bool) {
	result := h.Try("status", "--json", "--exit-code")
	if result.Status != 0 && (isWhole || result.Status != 3) {
		h.fail("status exits %d\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
	for i, name := range webHosts {
		said, home := gjson.Get(result.Stdout, fmt.Sprint("hosts.", i)), h.servers[name].Home
		isDrained := slices.Contains(h.drained(), name)
		needsRestart := readIn(home, "page")+readIn(home, "version") != readIn(home, "running")
		last := said.Get("runs.0.result").String()
		switch {
		case isDrained && said.Get("openTurns.0").String() != "roll":
			h.fail("%s is drained, and status has no open turn\n%s", name, said.Raw)
		case needsRestart && said.Get("owed.0.cube").String() != "restart":
			h.fail("%s needs a restart, and status has none owed\n%s", name, said.Raw)
		case (isDrained || needsRestart) && (strings.HasSuffix(last, "changed") || result.Status == 0):
			h.fail("%s is half done, and status says that all is well\n%s", name, said.Raw)
		case last == "running" || said.Get("lockHolder").Exists() || last == "" && readIn(home, "page") != "":
			h.fail("status is wrong about the last run on %s\n%s", name, said.Raw)
		}
	}
}

func (h *history) fail(format string, args ...any) {
	h.T.Helper()
	h.T.Fatalf("%s\n\nafter\n%s", fmt.Sprintf(format, args...), strings.Join(h.story, "\n"))
}
