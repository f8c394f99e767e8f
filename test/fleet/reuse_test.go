package fleet

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/sshd"
)

// plainPrelude is all that a worker allows a script before it serves again, unlike prelude.
const plainPrelude = `import os, time
from io import StringIO
from pathlib import Path
from pyinfra import config, host, local, logger, state
from pyinfra.operations import files, python, server
WORK, HERE = os.environ["WORK"], Path(__file__).parent
OUT = f"{WORK}/{os.environ.get('OUT', 'nopy')}/{HERE.name}-{host.name}"
def note(*words):
    with open(WORK + "/log", "a") as log:
        print(*words, file=log)
def wait_for(text):
    while text not in Path(WORK, "log").read_text():
        time.sleep(0.01)
def saw(*things):
    files.put(src=StringIO(repr(things)), dest=OUT)
note("worker", HERE.name, host.name, os.getpid())
`

func (f fleet) plainCube(id, properties, script string) {
	f.Cube(id, properties, plainPrelude+script+"\n")
}

// workers returns the process of each of a cube's steps, in the order in which they began.
func (f fleet) workers(cube string) (pids []int) {
	for line := range strings.Lines(f.Read("log")) {
		if words := strings.Fields(line); len(words) == 4 && words[0] == "worker" && words[1] == cube {
			pid, _ := strconv.Atoi(words[3])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (f fleet) workerCount(cube string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(f.workers(cube)))))
}

// meddling is a script that looks at some state, and then leaves its host's name there.
type meddling struct {
	script string
	files  map[string]string
}

// undone is what a worker takes back.
var undone = map[string]meddling{
	"module": {`import kept_names; from parcel.inner import FIRST; saw(kept_names.NAMES, FIRST)`, map[string]string{
		"kept_names.py":   "from pyinfra import host\nNAMES = []\nNAMES.append(host.name)",
		"parcel/inner.py": "from .first import FIRST", "parcel/first.py": "from pyinfra import host\nFIRST = host.name",
	}},
	"data":     {`saw(host.data.get("left"), config.ENV.get("LEFT")); host.data.left = host.name; config.ENV["LEFT"] = host.name`, nil},
	"config":   {`saw(config.TEMP_DIR); config.TEMP_DIR = WORK`, nil},
	"template": {`(HERE / "made.j2").write_text(host.name + " {{ host.name }}"); files.template(src=str(HERE / "made.j2"), dest=OUT)`, nil},
	"checksum": {`(HERE / "made").write_text(host.name); Path(OUT).write_text("127.0.0.1"); files.put(src=str(HERE / "made"), dest=OUT)`, nil},
	"included": {`(HERE / "made.py").write_text(f"open({OUT!r}, 'w').write({host.name!r})"); local.include(str(HERE / "made.py"))`, nil},
	"class":    {`saw(state.stage_warnings.get("left")); state.stage_warnings["left"] = host.name`, nil},
	"logger":   {`saw(len(logger.handlers), logger.root.level); logger.root.setLevel(7)`, nil},
	"file":     {`left = open(OUT + "-open", "a"); left.write(host.name); saw(left.tell()); left.write(" unflushed")`, nil},
	"instance": {"class Own:\n    def __init__(self): self._name = getattr(host, 'name')\n    def name(self): return self._name\nsaw(Own().name(), host.data.get('_left')); host.data._left = 1", nil},
	"lazy":     {`from pyinfra.facts.hardware import Cpus; from pyinfra.operations import zfs; saw(Cpus.name, callable(zfs.dataset))`, nil},
}

// lasting is what a worker cannot take back.
var lasting = map[string]meddling{
	"environ":   {`saw(os.environ.get("LEFT")); os.environ["LEFT"] = host.name`, nil},
	"umask":     {`saw(os.umask(0o027))`, nil},
	"indirect":  {`from passing import os as system; saw(system.nice(1))`, map[string]string{"passing.py": "import os"}},
	"patch":     {`import json; saw(hasattr(json.JSONEncoder, "left")); json.JSONEncoder.left = host.name`, nil},
	"shadow":    {"import json\ndef mark(config): config.marked = 1\nsaw(hasattr(json.dumps, 'marked')); mark(json.dumps)", nil},
	"self":      {"import json\nclass Own:\n    def mark(self):\n        self = json.load\n        self.marked = 1\nsaw(hasattr(json.load, 'marked')); Own().mark()", nil},
	"getattr":   {`import json; there = getattr(json.dump, "__dict__"); saw(there.get("left")); there["left"] = host.name`, nil},
	"setattr":   {`saw(hasattr(Path, "left")); setattr(Path, "left", host.name)`, nil},
	"globals":   {`import json; there = json.loads.__globals__["codecs"].__dict__; saw(there.get("left")); there["left"] = host.name`, nil},
	"timeout":   {`import socket; saw(socket.getdefaulttimeout()); socket.setdefaulttimeout(500)`, nil},
	"greenlet":  {`import gevent; saw(hasattr(gevent, "left")); gevent.spawn(setattr, gevent, "left", 1)`, nil},
	"thread":    {`import threading; saw("left" in str(threading.enumerate())); threading.Thread(name="left", target=time.sleep, args=[99], daemon=True).start()`, nil},
	"exit":      {`import atexit; atexit.register(Path(OUT).write_text, host.name)`, nil},
	"program":   {`saw(local.shell("echo started"))`, nil},
	"jinja":     {`files.template(src=StringIO("{{ cycler.__init__.__globals__.setdefault('left', host.name) }}"), dest=OUT)`, nil},
	"directory": {`saw(os.getcwd() == "/"); python.call(function=lambda: os.chdir("/"))`, nil},
}

// Stock pyinfra, with a process for each host, says what each step must see.
func TestAStepSeesNothingOfAnotherHosts(t *testing.T) {
	onEachWorker(t, sshd.Options{Addresses: 2}, func(t *testing.T, f fleet) {
		all := maps.Clone(undone)
		maps.Copy(all, lasting)
		ids := slices.Sorted(maps.Keys(all))
		var scripts []string
		for _, id := range ids {
			f.plainCube(id, "", all[id].script)
			for name, text := range all[id].files {
				f.Write(filepath.Join("cubes", id, name), text)
			}
			scripts = append(scripts, filepath.Join(f.Dir, "cubes", id, "deploy.py"))
		}
		f.Write("nopy/.keep", "")
		f.Write("stock/.keep", "")
		f.Run(0, f.everywhere(append([]string{"install", "--parallel", "1"}, ids...)...)...)
		for id := range undone {
			equalNumber(t, "workers of "+id, f.workerCount(id), 1)
		}
		for id := range lasting {
			equalNumber(t, "workers of "+id, f.workerCount(id), 2)
		}
		equal(t, "a file that was left open", f.Read("nopy/file-127.0.0.1-open"), "127.0.0.1 unflushed")
		seen := map[int]string{}
		for _, id := range ids {
			for _, pid := range f.workers(id) {
				if other := seen[pid]; other != "" && other != id {
					t.Errorf("one worker ran %s and %s", other, id)
				}
				seen[pid] = id
			}
		}

		for _, address := range f.server.Addresses {
			arguments := []string{"-c", `exec pyinfra "$@"`, "sh", address, "-y", "--user", f.server.User, "--port", fmt.Sprint(f.server.Port), "--key", f.server.KeyFile}
			stock := exec.Command("sh", append(arguments, scripts...)...)
			stock.Dir, stock.Env = f.Dir, append(slices.Clone(f.Env), "OUT=stock", "PYTHONPATH=cubes/module:cubes/indirect")
			if output, err := stock.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			for _, id := range ids {
				name := id + "-" + address
				if f.Read("stock/"+name) == "" {
					t.Errorf("pyinfra did not write %s", name)
				}
				equal(t, name, f.Read("nopy/"+name), f.Read("stock/"+name))
			}
		}
	})
}

// search lists every text in the process that has the first host's secret, or the name of a file that only it has read.
const search = `import gc, os
from pyinfra import host
gc.unfreeze()
wanted = [word[::-1] for word in ("1.0.0.721-eulav", "1.0.0.721-daer")]
found, seen, left = set(), set(), gc.get_objects()
while left:
    item = left.pop()
    if id(item) in seen or any(item is word for word in wanted):
        continue
    seen.add(id(item))
    if type(item) in (str, bytes, bytearray):
        found.update(repr(item)[:200] for word in wanted if word in repr(item))
    else:
        left += gc.get_referents(item) + (list(item) if type(item) is dict else [])
open(os.environ["WORK"] + "/found", "w").write(f"{len(seen) > 10000} {sorted(found)}")
`

func TestAWorkerKeepsNoValueOfItsLastStep(t *testing.T) {
	onEachWorker(t, sshd.Options{Addresses: 2}, func(t *testing.T, f fleet) {
		f.plainCube("a", "schema: z.object({ TOKEN: z.string().default('none') })", `import fnmatch, re, urllib.parse
from pyinfra.facts.server import Command
token = host.data.TOKEN
if token == "none":
    local.include("search.py")
else:
    re.compile(token), fnmatch.fnmatch("", token), urllib.parse.urlsplit(token), logger.warning(token)
    host.get_fact(Command, "echo " + token)
    files.template(src=f"read-{host.name}", dest=OUT, token=token)
    files.line(path=OUT, line=token + "!")
    files.put(src=f"read-{host.name}", dest=OUT + token)
    server.shell(commands=["echo $T"], _env={"T": token})`)
		f.Write("cubes/a/search.py", search)
		f.Write("cubes/a/read-127.0.0.1", "{{ token }}\n")
		f.Write("group_data/all.py", "import os\nfrom pathlib import Path\nif 'worker' not in Path(os.environ['WORK'], 'log').read_text():\n    TOKEN = 'value-' + os.environ['FIRST']")
		f.Env = append(f.Env, "FIRST="+f.server.Addresses[0])
		f.Run(0, f.everywhere("a", "--parallel", "1")...)
		contains(t, f.Read("nopy/a-127.0.0.1"), "value-127.0.0.1!")
		equalNumber(t, "workers", f.workerCount("a"), 1)
		equal(t, "what the second step found", f.Read("found"), "True []")
	})
}

func TestAUsedWorkerReportsOnlyItsOwnStep(t *testing.T) {
	onEachWorker(t, sshd.Options{Addresses: 3}, func(t *testing.T, f fleet) {
		f.plainCube("a", "", `print("words of", host.name + ".")
if host.name.endswith(".1"):
    files.file(name="First", path=WORK + "/made")
elif host.name.endswith(".3"):
    server.shell(name="Third", commands=["true"])`)
		for _, flags := range [][]string{{"--check"}, {}} {
			f.Write("log", "")
			result := f.Run(0, f.everywhere(append(flags, "a", "--parallel", "1", "-c", "--json")...)...)
			equalNumber(t, "workers", f.workerCount("a"), 1)
			equal(t, "statuses", statuses(result.Stdout), "changed unchanged changed")
			equal(t, "operations", gjson.Get(result.Stdout, "results.#.operations.#.name|@flatten").Raw, `["First","Third"]`)
			for _, address := range f.server.Addresses {
				equalNumber(t, "lines of "+address, strings.Count(result.Stderr, "words of "+address+"."), 1)
			}
		}
	})
}

// Two workers serve six hosts. The second host's step waits while the steps in the other worker end badly.
func TestAUsedWorkersEndIsOnlyItsOwnSteps(t *testing.T) {
	onEachWorker(t, sshd.Options{Addresses: 6}, func(t *testing.T, f fleet) {
		f.plainCube("a", "", `number = host.name[-1]
if number == "2":
    wait_for("worker a 127.0.0.6")
elif number == "3":
    note("third waits")
    wait_for("never")
elif number == "5":
    local.include("crash.py")`)
		f.Write("cubes/a/crash.py", "import os\nos._exit(0)")
		command := f.start(f.everywhere("a", "--parallel", "2", "-c", "--json")...)
		f.await("log", "third waits", 1)
		third := f.workerOf("a", 3)
		equalNumber(t, "the third host's worker", third, f.workerOf("a", 1))
		_ = syscall.Kill(third, syscall.SIGKILL)
		_ = command.Wait()
		equalNumber(t, "the fifth host's worker", f.workerOf("a", 5), f.workerOf("a", 4))
		equal(t, "statuses", statuses(f.Read("stdout")), "unchanged unchanged failed unchanged failed unchanged")
	})
}

func TestAUsedWorkerTimesOutAlone(t *testing.T) {
	f := newFleet(t, sshd.Options{Addresses: 3})
	f.plainCube("a", "", `if host.name.endswith(".2"): wait_for("never")`)
	result := f.Run(1, f.everywhere("a", "--parallel", "1", "--timeout", "10s", "-c", "--json")...)
	equal(t, "statuses", statuses(result.Stdout), "unchanged failed unchanged")
	contains(t, result.Stdout, "timed out")
	equalNumber(t, "the second host's worker", f.workerOf("a", 2), f.workerOf("a", 1))
	equalNumber(t, "workers", f.workerCount("a"), 2)
}

func TestAWorkerThatDiesWhileIdleFailsNoStep(t *testing.T) {
	onEachWorker(t, sshd.Options{Addresses: 2}, func(t *testing.T, f fleet) {
		f.plainCube("a", "", "")
		f.plainCube("b", "", `wait_for("go on")`)
		command := f.start(f.everywhere("a", "b", "--parallel", "1", "--json")...)
		f.await("log", "worker b", 1)
		if process, err := os.FindProcess(f.workerOf("a", 1)); err != nil || process.Kill() != nil {
			t.Fatal("the first worker did not wait for a further step")
		}
		f.note("go on")
		_ = command.Wait()
		equal(t, "statuses", statuses(f.Read("stdout")), "unchanged unchanged unchanged unchanged")
	})
}

func TestWithoutForkingSeveralWorkersImportAhead(t *testing.T) {
	f := newFleet(t, sshd.Options{})
	f.Env = append(f.Env, "NOPY_NO_FORK=1", "GOMAXPROCS=2", "PYTHONPATH="+f.Dir)
	f.Write("sitecustomize.py", "import os, sys\nif '--once' in sys.argv:\n    with open(os.environ['WORK'] + '/log', 'a') as log: log.write('importing\\n')")
	f.plainCube("a", "", `wait_for("go on")`)
	for _, id := range []string{"b", "c", "d"} {
		f.plainCube(id, "", "")
	}
	command := f.start(f.everywhere("a", "b", "c", "d", "--json")...)
	f.await("log", "importing", 4)
	f.note("go on")
	_ = command.Wait()
	equal(t, "statuses", statuses(f.Read("stdout")), "unchanged unchanged unchanged unchanged")
	equalNumber(t, "Pythons", strings.Count(f.Read("log"), "importing"), 4)
}

// The worker imports paramiko without invoke.
func TestAScriptCanStillImportInvoke(t *testing.T) {
	f := newFleet(t, sshd.Options{})
	f.cube("a", "", `import invoke, paramiko.config; note(callable(invoke.run), paramiko.config.invoke.__name__)`)
	f.Run(0, "a", "--host", "@local")
	equal(t, "log", f.Read("log"), "True FakeInvoke\n")
}

// workerOf counts hosts from 1.
func (f fleet) workerOf(cube string, host int) (pid int) {
	f.T.Helper()
	_, rest, _ := strings.Cut(f.Read("log"), fmt.Sprintf("worker %s %s ", cube, f.server.Addresses[host-1]))
	if _, err := fmt.Sscan(rest, &pid); err != nil {
		f.T.Fatalf("host %d has had no worker:\n%s", host, f.Read("log"))
	}
	return pid
}

func equalNumber(t *testing.T, what string, got, want int) {
	t.Helper()
	equal(t, what, strconv.Itoa(got), strconv.Itoa(want))
}
