package services

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"nopy/test/harness"
)

const joining = `{ id: 'build', sources: ['**/*.txt', '!skipped'], generates: ['dist/all.txt'],
  run: 'echo build >> log; mkdir -p dist; cat $(find -L src -name "*.txt" | sort) > dist/all.txt' },`

func watchJoining(t *testing.T, more string, arguments ...string) running {
	p := withTasks(t, joining+more)
	p.Write("src/a.txt", "a")
	r := start(p, append(arguments, "--watch")...)
	r.untilIdle()
	return r
}

func (r running) move(from, to string) {
	r.T.Helper()
	must(r.T, os.Rename(filepath.Join(r.Dir, from), filepath.Join(r.Dir, to)))
}

// after waits for the product and then for the end of the run.
func (r running) after(product string) {
	r.T.Helper()
	r.untilFile("dist/all.txt", product)
	r.untilIdle()
}

// replace saves as most editors do. nopy never sees half of such a file.
func (r running) replace(name, text string) {
	r.T.Helper()
	r.Write("../saving", text)
	must(r.T, os.MkdirAll(filepath.Dir(filepath.Join(r.Dir, name)), 0o755))
	r.move("../saving", name)
}

func TestAWatchRunsOnlyOutdatedTasksAndThoseWithoutSources(t *testing.T) {
	r := watchJoining(t, `{ id: 'docs', sources: ['*.m[d]', 'nopyfile.mjs'], run: 'echo docs >> log' }, { id: 'always', run: 'echo always >> log' }`, "build", "docs", "always", "--force")
	// None of these starts a run.
	r.Write("dist/all.txt", "a")
	r.Write("notes.log", "")
	r.Write("skipped/x.txt", "")
	r.Write(".git/x.txt", "")
	r.Write("empty/folder/no-source", "")
	r.replace("src/a.txt", "a")
	for range 3 { // by now a needless run would have begun
		r.Run(0, "list")
	}
	r.replace("src/a.txt", "b")
	r.after("b")
	equal(t, "log", r.Read("log"), "build\ndocs\nalways\nbuild\nalways\n")
	contains(t, r.output(), "src/a.txt has changed.")
	r.interrupt()
}

func TestAWatchFollowsNewFoldersMovesAndLinks(t *testing.T) {
	r := watchJoining(t, "", "build")
	r.Write("src/new/deep/b.txt", "b")
	r.after("ab")
	r.move("src/new", "src/old")
	r.Write("src/new/deep/c.txt", "c")
	r.after("acb")
	r.Write("src/old/deep/b.txt", "B")
	r.after("acB")
	r.Write("../shared/v1/d.txt", "d")
	r.Write("../shared/v2/d.txt", "2")
	must(t, os.Symlink("v1", r.Dir+"/../shared/current"))
	must(t, os.Symlink("../../shared/current/d.txt", r.Dir+"/src/z.txt"))
	r.after("acBd")
	r.replace("../shared/v1/d.txt", "D")
	r.after("acBD")
	must(t, os.Symlink("v2", r.Dir+"/../shared/next"))
	r.move("../shared/next", "../shared/current")
	r.after("acB2")
	must(t, os.RemoveAll(r.Dir+"/src"))
	r.after("")
	r.Write("src/a.txt", "again")
	r.after("again")
}

func TestABurstGivesOneRun(t *testing.T) {
	r := watchJoining(t, "", "build")
	for i := range 200 {
		r.Write("../burst/"+strconv.Itoa(i)+".txt", "x")
	}
	// While nopy stands still the events pile up, however slow this machine is.
	r.whileStopped(func() {
		for i := range 200 {
			r.move("../burst/"+strconv.Itoa(i)+".txt", "src/b"+strconv.Itoa(i)+".txt")
		}
	})
	r.after("a" + strings.Repeat("x", 200))
	equal(t, "log", r.Read("log"), "build\nbuild\n")
}

func (r running) whileStopped(work func()) {
	pid := strconv.Itoa(r.command.Process.Pid)
	must(r.T, exec.Command("sh", "-c", "kill -STOP "+pid).Run())
	work()
	must(r.T, exec.Command("sh", "-c", "kill -CONT "+pid).Run())
}

func TestEventsThatTheSystemDropsLoseNoChange(t *testing.T) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	events, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	if err != nil || events > 1<<17 {
		harness.Lacks(t, "a queue of file events that a test can fill")
	}
	r := watchJoining(t, "", "build")
	r.Write("src/noise", "")
	r.whileStopped(func() {
		for range events/4 + 2000 {
			r.move("src/noise", "src/hum")
			r.move("src/hum", "src/noise")
		}
		r.Write("src/late/b.txt", "b")
	})
	r.after("ab")
	r.Write("src/late/b.txt", "c")
	r.after("ac")
}

// gated builds only when the test lets it, and tells when it has read its sources.
const gated = `{ id: 'build', sources: ['**/*.txt'], generates: ['dist'], run: ` + "`" + `
  gate() { while test -e "$1"; do touch at-"$1"; sleep 0.02; done; }
  gate before; mkdir -p dist; cat $(find src -name "*.txt" | sort) > dist/all.txt; gate behind` + "`}"

func TestAChangeThatIsUndoneDuringABuildIsNotMissed(t *testing.T) {
	for name, steps := range map[string][2]func(running){
		"an edit":          {func(r running) { r.Write("src/sub/b.txt", "x") }, func(r running) { r.Write("src/sub/b.txt", "b") }},
		"a new file":       {func(r running) { r.Write("src/x.txt", "x") }, func(r running) { r.move("src/x.txt", "../x") }},
		"a folder's leave": {func(r running) { r.move("src/sub", "../sub") }, func(r running) { r.move("../sub", "src/sub") }},
		"a new folder": {func(r running) {
			r.Write("../x/x.txt", "x")
			r.move("../x", "src/x")
			for range 3 { // nopy has to see what it holds
				r.Run(0, "list")
			}
		}, func(r running) { r.move("src/x", "../x") }},
	} {
		t.Run(name, func(t *testing.T) {
			p := withTasks(t, gated)
			for file, text := range map[string]string{"src/a.txt": "a", "src/sub/b.txt": "b", "before": "", "behind": ""} {
				p.Write(file, text)
			}
			r := start(p, "-w", "build")
			pass := func(gate string, work func(running)) {
				r.until("the build to be at "+gate, func() bool { _, err := os.Stat(r.Dir + "/at-" + gate); return err == nil })
				work(r)
				must(t, os.Remove(r.Dir+"/"+gate))
			}
			pass("before", steps[0])
			pass("behind", func(r running) {
				if r.Read("dist/all.txt") == "ab" {
					t.Error("the build has not seen the change")
				}
				steps[1](r)
			})
			r.after("ab")
		})
	}
}

func TestATaskThatWritesItsOwnSourceDoesNotRunForEver(t *testing.T) {
	p := withTasks(t, `{ id: 'format', sources: ['a.txt'], run: 'echo format >> log; sed -i s/x/y/ a.txt' }`)
	p.Write("a.txt", "x")
	r := start(p, "-w", "format")
	r.untilIdle()
	contains(t, r.output(), "a.txt is written during each run")
	equal(t, "log", p.Read("log"), strings.Repeat("format\n", 4))
}

func TestAWatchGoesOnAfterAFailureAndABrokenTaskFile(t *testing.T) {
	p := withTasks(t, "oops")
	r := start(p, "-w", "say")
	r.untilPrinted("nopyfile.mjs:3: oops is not defined")
	r.replace("nopyfile.mjs", "import { include } from '@bitsquare/nopy-cubes';\nexport default [include('./sub'), { id: 'say', dependencies: ['sub:say'] }];")
	r.until("a second error", func() bool { return strings.Count(r.output(), "error:") == 2 })
	r.replace("sub/nopyfile.mjs", "import { word } from './word.mjs';\n"+taskFile(`{ id: 'say', schema: z.object({ NAME: z.string().default('nobody') }), run: word + ' $NAME > ../said' }`))
	r.untilPrinted("word.mjs")
	r.replace("sub/word.mjs", "export const word = 'false';")
	r.untilPrinted("say failed")
	r.replace("sub/word.mjs", "export const word = 'echo hello';")
	r.untilFile("said", "hello nobody\n")
	r.replace(".nopyrc.json", `{"envFiles": [".env"]}`)
	r.untilPrinted(".nopyrc.json has changed")
	r.replace(".env", "NAME=world\n")
	r.untilFile("said", "hello world\n")
	r.move("nopyfile.mjs", "../nopyfile.mjs")
	r.untilPrinted("is no longer the project's task file")
	r.interrupt()
}

func TestAWatchRestartsAServiceOnlyForItsSourcesAndItsDependenciesProducts(t *testing.T) {
	const services = `...[['db', { }], ['api', { dependencies: ['db', 'build'], sources: ['api.conf'] }]].map(([id, more]) => ({ id, ...more,
	  service: { ready: 'grep -qx up ' + id + '.state' },
	  run: 'echo $$ >> pids; trap "echo > ID.state; exit" TERM; echo ID >> starts; echo up > ID.state; sleep 300 & wait'.replaceAll('ID', id) })),`
	p := withTasks(t, joining+services+`{ id: 'dev', dependencies: ['api'] }`)
	p.Write("api.conf", "1")
	p.Write("src/a.txt", "a")
	r := start(p, "-w", "dev")
	r.untilFile("starts", "db\napi\n")
	r.untilIdle()
	r.replace("src/a.txt", "b")
	r.untilFile("starts", "db\napi\napi\n")
	r.untilIdle()
	r.replace("src/empty.txt", "") // the product stays the same
	r.untilPrinted("api: unchanged")
	r.replace("api.conf", "2")
	r.untilFile("starts", "db\napi\napi\napi\n")
	r.untilIdle()
	pids := strings.Fields(p.Read("pids"))
	equal(t, "those that run", strings.Join(survivors(t, p.Read("pids")), " "), pids[0]+" "+pids[3])

	must(t, exec.Command("sh", "-c", "kill "+pids[0]).Run())
	r.untilPrinted("db: the service has ended")
	r.replace("src/empty2.txt", "")
	r.untilFile("starts", "db\napi\napi\napi\ndb\n")

	r.replace("nopyfile.mjs", taskFile(joining+services+`{ id: 'dev', dependencies: ['db'] }`))
	expectGone(t, pids[3])
	r.untilIdle()
	if alive := survivors(t, p.Read("pids")); len(alive) != 1 {
		t.Errorf("these run: %v, want the database alone", alive)
	}
	r.interrupt()
	expectGone(t, p.Read("pids"))
}

func TestAWatchReadsASecretsSourceOnce(t *testing.T) {
	p := withTasks(t, `{ id: 'use', sources: ['a'], schema: z.object({ KEY: z.string() }), secrets: ['KEY'], run: 'cat a > used' }`)
	p.Write(".nopyrc.json", `{"secretSources": {"KEY": {"command": ["sh", "-c", "echo asked >> log; echo hunter22"]}}}`)
	p.Write("a", "1")
	r := start(p, "-w", "use")
	r.untilFile("used", "1")
	r.replace("a", "2")
	r.untilFile("used", "2")
	equal(t, "log", p.Read("log"), "asked\n")
}

func TestWhatAWatchRefuses(t *testing.T) {
	p := withTasks(t, `{ id: 'build', run: 'touch ran' }, { id: 'ship', remote: true, dependencies: ['build'], run: 'true' }`)
	contains(t, p.Run(1, "-w", "ship", "--host", "@local").Stderr, "--watch runs only tasks on this machine, and ship runs on @local")
	contains(t, p.Run(1, "-w", "ship").Stderr, "--watch runs only tasks on this machine")
	contains(t, p.Run(1, "-w", "biuld").Stderr, `did you mean "build"`)
	for _, flag := range []string{"-n", "-P", "--check", "--json", "--resume", "--jobs=-1"} {
		p.Run(2, "-w", "build", flag)
	}
	if _, err := os.Stat(p.Dir + "/ran"); err == nil {
		t.Error("a task has run")
	}
	must(t, os.Remove(p.Dir+"/nopyfile.mjs"))
	contains(t, p.Run(1, "-w", "build").Stderr, "there is none here or above")
}

func TestTheLimitOnWatchesIsAnError(t *testing.T) {
	p := withTasks(t, joining)
	// The limit of a user namespace binds only its own processes.
	const limited = `echo 20 > /proc/sys/user/max_inotify_watches && exec "$@"`
	if exec.Command("unshare", "-Ur", "sh", "-c", limited, "sh", "true").Run() != nil {
		harness.Lacks(t, "user namespaces")
	}
	p.Write("src/a.txt", "a")
	r := startCommand(p, exec.Command("unshare", "-Ur", "sh", "-c", limited, "sh", harness.Binary, "-w", "build"))
	r.after("a")
	for i := range 30 {
		p.Write("src/"+strconv.Itoa(i)+"/b.txt", "b")
	}
	r.expectExit(1)
	contains(t, r.output(), "the system's limit on watches is reached", "fs.inotify.max_user_watches")
}
