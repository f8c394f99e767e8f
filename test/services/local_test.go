package services

import (
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

// stack's services each note their start and their stop.
const stack = `
...[['db', []], ['api', ['db']]].map(([id, dependencies]) => ({
  id, dependencies, service: { ready: 'test -e ' + id + '.up' },
  run: 'trap "sleep 0.1; echo stop ID >> log; rm ID.up; exit" TERM; sleep 0.1; echo start ID >> log; echo out ID; echo err ID >&2; touch ID.up; sleep 300 & wait'.replaceAll('ID', id),
})),
{ id: 'test', dependencies: ['api'], run: 'echo test >> log; echo result' },
{ id: 'dev', dependencies: ['inner'] }, { id: 'inner', dependencies: ['api'] },
{ id: 'ci', dependencies: ['test'] },`

func TestServicesAreReadyBeforeTheirDependentsAndStopLastFirst(t *testing.T) {
	p := withTasks(t, stack)
	for range 2 { // they are never up to date, and take no job slot
		p.Write("log", "")
		result := p.Run(0, "ci", "--jobs", "1")
		equal(t, "log", p.Read("log"), "start db\nstart api\ntest\nstop api\nstop db\n")
		equal(t, "standard output", result.Stdout, "result\n")
		contains(t, result.Stderr, "[db] out db\n", "[db] err db\n", "[api] out api\n", "[api] err api\n")
	}
	document := p.Run(0, "ci", "--json")
	equal(t, "statuses", gjson.Get(document.Stdout, "results.#.status").Raw, `["changed","changed","changed","unchanged"]`)
	contains(t, document.Stderr, "[db] out db\n")
}

func TestANamedOrGatheredServiceRunsUntilASignal(t *testing.T) {
	for _, name := range []string{"api", "dev"} {
		t.Run(name, func(t *testing.T) {
			r := start(withTasks(t, stack), name)
			r.untilPrinted("[db] out db\n", "[api] out api\n", "Ctrl-C stops them")
			equal(t, "log", r.Read("log"), "start db\nstart api\n")
			r.interrupt()
			equal(t, "log", r.Read("log"), "start db\nstart api\nstop api\nstop db\n")
		})
	}
}

func TestANamedServicesStandardOutputIsNopysUnlessThatIsTaken(t *testing.T) {
	p := withTasks(t, `{ id: 'talk', service: { ready: 'test -e up' }, run: 'echo out; echo err >&2; touch up; until test -e go; do sleep 0.02; done; rm up go' },
	{ id: 'go', run: 'touch go' }, { id: 'dump', attach: true, run: 'echo data; touch go' }`)
	equal(t, "standard output", p.Run(1, "talk", "go").Stdout, "[talk] out\n")
	equal(t, "beside an attached task", p.Run(1, "talk", "dump").Stdout, "data\n")
}

func TestAServiceThatEndsFailsTheRunAndStopsTheRest(t *testing.T) {
	for ending, reason := range map[string]string{"exit 3": "exit status 3", "exit 0": "a service must keep running"} {
		t.Run(ending, func(t *testing.T) {
			p := withTasks(t, stack+`
			{ id: 'frail', service: true, run: 'until test -e go; do sleep 0.02; done; `+ending+`' },
			{ id: 'slow', dependencies: ['db', 'frail'], run: 'touch go; sleep 300' }, { id: 'next', run: 'echo next >> log' }`)
			contains(t, p.Run(1, "slow", "next", "-c").Stderr, "frail failed: the service has ended", reason, "slow: interrupted", "the run stopped when frail failed")
			equal(t, "log", p.Read("log"), "start db\nstop db\n")
			document := p.Run(1, "db", "frail", "--json").Stdout
			equal(t, "result", gjson.Get(document, `[success,results.#(cube=="frail").status]`).Raw, `[false,"failed"]`)
		})
	}
}

func TestAServiceThatNeverGetsReady(t *testing.T) {
	p := withTasks(t, `
	{ id: 'deaf', service: { ready: 'echo connection refused >&2; false' }, run: 'echo $$ > pids; exec sleep 300' },
	{ id: 'dies', service: { ready: 'false' }, run: 'echo no config >&2; exit 4' },
	{ id: 'lasting', service: true, run: 'sleep 300' }, { id: 'nap', run: 'sleep 2' }, { id: 'naps', dependencies: ['lasting', 'nap'], run: 'sleep 2' },
	{ id: 'test', dependencies: ['deaf'], run: 'touch ran' }`)
	contains(t, p.Run(1, "test", "--timeout", "3s").Stderr, "not ready after 3s", "connection refused", "test: skipped")
	expectGone(t, p.Read("pids"))
	contains(t, p.Run(1, "dies").Stderr, "[dies] no config", "exit status 4")
	p.Run(0, "naps", "--timeout", "3500ms") // the timeout is not the service's own
}

// family has children that are hard to reach: one in a process group of its own, one that holds no pipe, and one that ignores SIGTERM.
const family = `{ id: 'family', service: { ready: 'test $(wc -l < pids) = 4' }, run: [
  'echo $$ > pids',
  'timeout 300 sh -c "echo \\$\\$ >> pids; exec sleep 300" & ' +
  'sh -c "trap \\"\\" TERM; echo \\$\\$ >> pids; exec sleep 300" >/dev/null 2>&1 3>&- & ' +
  'echo $$ >> pids; wait',
] }, { id: 'test', dependencies: ['family'], run: 'true' },`

func TestNoProcessOfAServiceOutlivesNopy(t *testing.T) {
	t.Run("at the end of the run", func(t *testing.T) {
		p := withTasks(t, family)
		p.Run(0, "test")
		expectGone(t, p.Read("pids"))
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			r := start(withTasks(t, family), "family")
			r.untilPrinted("Ctrl-C stops them")
			if alive := survivors(t, r.Read("pids")); len(alive) != 3 {
				t.Fatalf("these run: %v, want three", alive)
			}
			must(t, r.command.Process.Signal(signal))
			_ = r.command.Wait()
			expectGone(t, r.Read("pids"))
		})
	}
	t.Run("when its script leaves them", func(t *testing.T) {
		p := withTasks(t, `{ id: 'daemon', service: true, run: 'sleep 300 & echo $! > pids' }`)
		contains(t, p.Run(1, "daemon").Stderr, "run its program in the foreground")
		expectGone(t, p.Read("pids"))
	})
}

func TestAServiceThatIgnoresSIGTERMIsKilled(t *testing.T) {
	p := withTasks(t, `{ id: 'deaf', service: { ready: 'test -s pids' }, run: 'trap "" TERM; echo $$ > pids; sleep 300' }, { id: 'test', dependencies: ['deaf'], run: 'true' }`)
	p.Run(0, "test")
	expectGone(t, p.Read("pids"))
}

func TestAServicesSecretsAreMasked(t *testing.T) {
	p := withTasks(t, `{ id: 'api', service: { ready: 'test -e up' }, schema: z.object({ KEY: z.string() }), secrets: ['KEY'],
	  run: 'printf "key: %s" "${KEY:0:9}"; sleep 0.1; echo "${KEY:9}"; echo "$KEY" >&2; touch up; sleep 300' }, { id: 'test', dependencies: ['api'], run: 'true' }`)
	p.Env = append(p.Env, "NOPY_SECRET_KEY=first-half\nsecond-half")
	result := p.Run(0, "test")
	contains(t, result.Stderr, "[api] key: *")
	if strings.Contains(result.Stdout+result.Stderr, "half") {
		t.Errorf("the secret shows:\n%s%s", result.Stdout, result.Stderr)
	}
}

func TestLookingStartsNoService(t *testing.T) {
	p := withTasks(t, stack)
	contains(t, p.Run(0, "dev", "--check", "--exit-code").Stderr, "db: would change")
	contains(t, p.Run(0, "dev", "-n").Stdout, "api")
	contains(t, p.Run(0, "graph", "dev").Stdout, "db")
	sheet := p.Run(0, "show", "db").Stdout
	contains(t, sheet, "this machine, as a service\n", "test -e db.up")
	if count := strings.Count(sheet, "\n  ready "); count != 1 {
		t.Errorf("ready is shown %d times in\n%s", count, sheet)
	}
	contains(t, p.Run(1, "ci", "-P").Stderr, "db is a service")
	equal(t, "log", p.Read("log"), "")
}

func TestQuietPrintsOnlyWhatTasksPrintFailuresAndTheSummary(t *testing.T) {
	p := withTasks(t, `
	{ id: 'talk', run: 'echo out; echo err >&2' }, { id: 'fail', run: 'exit 3' }, { id: 'later', run: 'true' },
	{ id: 'mute', remote: true, run: 'true' }, { id: 'loud', remote: true, run: 'echo from the host' },`)
	result := p.Run(0, "-q", "talk", "later")
	equal(t, "streams", result.Stdout+"|"+result.Stderr, "out\n|err\n")
	equal(t, "a failure", p.Run(1, "-q", "fail", "later").Stderr, "\n✗ fail failed: exit status 3\n")
	deploy := p.Run(0, "-q", "mute", "loud", "--host", "@local").Stderr
	contains(t, deploy, "loud on @local", "from the host", "Summary: 2 changed")
	if strings.Contains(deploy, "mute") {
		t.Errorf("a step that has printed nothing is shown:\n%s", deploy)
	}
	p.Run(2, "-q", "-v", "talk")
}
