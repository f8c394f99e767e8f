package ssh

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"nopy/test/sshd"
)

// meeting lets a test count the round trips between two places in a script.
const meeting = `import time
def meet(name):
    open(os.environ["WORK"] + "/" + name, "w").write("\n")
    while os.path.exists(os.environ["WORK"] + "/" + name):
        time.sleep(0.01)
`

// tripsBetween runs a cube, and counts the round trips from each of its meetings to the next.
func (s *site) tripsBetween(link *sshd.Proxy, arguments []string, meetings ...string) (trips []int) {
	s.T.Helper()
	_, finish := s.start(arguments...)
	before := 0
	for _, name := range meetings {
		await(s.T, filepath.Join(s.Dir, name))
		trips, before = append(trips, link.RoundTrips()-before), link.RoundTrips()
		must(s.T, os.Remove(filepath.Join(s.Dir, name)))
	}
	finish(0)
	return trips[1:]
}

func (s *site) expectAtMost(what string, trips []int, most ...int) {
	s.T.Helper()
	s.T.Log(what, trips)
	for i := range most {
		if trips[i] > most[i] {
			s.T.Errorf("%s: %d round trips, want at most %d", what, trips, most)
		}
	}
}

// slowLink is so slow that a trip's answers do not overtake its request, which would count twice.
// ssh's own messages can still add a trip to a count, so each bound has one to spare.
const slowLink = 100 * time.Millisecond

// This also shows that the patches for speed, which step aside in silence, fit the pinned pyinfra.
func TestRoundTripsOfAStep(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.Write("cubes/a/page.j2", "{{ n }}")
	s.cube("a", meeting+`python.call(meet, "start")
files.directory("site", mode="750")
files.template("page.j2", "site/page", mode="640", n=1)
files.line("site/allowed", "all")
python.call(meet, "small")
files.sync("tree", "tree")
for n in range(50):
    files.template("page.j2", f"pages/{n}", n=n)
python.call(meet, "many")`)
	for i := range 100 {
		s.Write(fmt.Sprint("cubes/a/tree/", i), "text")
	}
	arguments, link := s.through(slowLink, "a")
	s.expectAtMost("first deploy", s.tripsBetween(link, arguments, "start", "small", "many"), 2, 15)
	equal(t, "the last page", read(s.remote("pages/49")), "49")
	s.expectAtMost("repeat", s.tripsBetween(link, arguments, "start", "small", "many"), 2, 5)
	must(t, os.WriteFile(s.remote("tree/50"), []byte("other"), 0o644))
	must(t, os.Remove(s.remote("site/page")))
	s.expectAtMost("mending", s.tripsBetween(link, arguments, "start", "small", "many"), 3, 15)
	equal(t, "the mended files", read(s.remote("tree/50"))+read(s.remote("site/page")), "text1")
}

// The failure leaves the contents of the later files unread in the middle of a trip.
func TestLargerFilesShareRoundTrips(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.cube("a", meeting+`python.call(meet, "start")
files.sync("tree", "tree")
python.call(meet, "synced")
files.put("tree/0", "/proc/nothing", create_remote_dir=False, _ignore_errors=True)
files.sync("tree", "again")`)
	random := rand.NewChaCha8([32]byte{})
	sizes := []int{16<<10 + 1, 1 << 20, 1<<20 + 1}
	for i := range 37 {
		sizes = append(sizes, 17_000+i*3_001)
	}
	for i, size := range sizes {
		content := make([]byte, size)
		_, _ = random.Read(content)
		s.Write(fmt.Sprint("cubes/a/tree/", i), string(content))
	}
	arguments, link := s.through(slowLink, "a")
	s.expectAtMost("the sync", s.tripsBetween(link, arguments, "start", "synced"), 15)
	for _, folder := range []string{"tree", "again"} {
		if output, err := exec.Command("diff", "-r", s.Dir+"/cubes/a/tree", s.remote(folder)).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
}

func TestRememberedFactsTravelTogether(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.cube("a", meeting+`from cubekit.shell import ensure, output
meet("start")
seen = output("cat state")
files.directory("site", mode="750")
files.put(io.StringIO("text"), "site/page")
files.line("site/allowed", "all")
ensure(do="touch done", unless="test -e done")
meet("end")
note(seen)`)
	must(t, os.WriteFile(s.remote("state"), []byte("old"), 0o644))
	arguments, link := s.through(slowLink, "a")
	s.tripsBetween(link, arguments, "start", "end")
	check := append([]string{"--check"}, arguments...)
	unaided := s.tripsBetween(link, check, "start", "end")[0]
	must(t, os.WriteFile(s.remote("state"), []byte("new"), 0o644))
	s.expectAtMost("a second check", s.tripsBetween(link, check, "start", "end"), 2)
	equal(t, "what the script saw", s.Read("log"), "old\nold\nnew\n")

	s.Run(0, "clear-history")
	if trips := s.tripsBetween(link, check, "start", "end")[0]; trips < 5 || unaided < 5 {
		t.Errorf("%d round trips at first and %d after clear-history, want one for each fact", unaided, trips)
	}
}

// Each pair of looks is remembered as neighbours, and has a change between them that pyinfra does not see.
func TestNoRememberedFactOutlivesAChange(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.cube("a", fmt.Sprintf("os.chdir(%q)\n", s.server.Home)+`import subprocess, time
from pathlib import Path
from pyinfra.facts.files import File
def look(name):
    note(name, bool(host.get_fact(File, path=name)))
look("nothing")
Path("written").touch()
look("written")
subprocess.run(["touch", "by-program"], check=True)
look("by-program")
host.get_fact(Command, "touch by-fact")
look("by-fact")
host.run_shell_command("(sleep 0.2; touch later) >/dev/null 2>&1 &")
look("nothing")
while not os.path.exists("later"):
    time.sleep(0.05)
look("later")
host.run_shell_command("rm written by-program by-fact later")`)
	for range 2 {
		s.Write("log", "")
		s.Run(0, s.on("a")...)
		equal(t, "what the script saw", s.Read("log"), "nothing False\nwritten True\nby-program True\nby-fact True\nnothing False\nlater True\n")
	}
}

// Python reports it when a file or a connection is opened, and not when the script uses it later.
func TestNoRememberedFactOutlivesALateWrite(t *testing.T) {
	for name, way := range map[string][2]string{
		"file":     {`out = open("data", "w")`, `out.write("x"); out.flush()`},
		"database": {`import sqlite3; db = sqlite3.connect("data")`, `db.execute("create table t (c)")`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			s.cube("a", fmt.Sprintf("os.chdir(%q)\n", s.server.Home)+`from pyinfra.facts.files import File
`+way[0]+`
host.get_fact(File, path="nothing")
`+way[1]+`
size = host.get_fact(File, path="data")["size"]
note("written", size > 0)
os.remove("data")`)
			for range 2 {
				s.Write("log", "")
				s.Run(0, s.on("a")...)
				equal(t, "what the script saw", s.Read("log"), "written True\n")
			}
		})
	}
}

// memories returns all that the cache remembers of facts, with its commands in the clear.
func (s *site) memories() (text string) {
	must(s.T, filepath.WalkDir(filepath.Join(s.Dir, ".."), func(path string, entry os.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "facts-") {
			text += read(path)
		}
		return err
	}))
	for _, encoded := range regexp.MustCompile(`[A-Za-z0-9+/]{8,}=*`).FindAllString(text, -1) {
		decoded, _ := base64.StdEncoding.DecodeString(encoded) // not all are
		text += string(decoded)
	}
	return text
}

func TestMemoryHoldsNoSecret(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.Env = append(s.Env, "XDG_CACHE_HOME="+s.home("cache"), "NOPY_SECRET_TOKEN=zq7declared", "OTHER=zq7undeclared")
	s.cube("a", `from cubekit.shell import succeeds
from pyinfra.facts.files import File, FindInFile
token, other = host.data.TOKEN, os.environ["OTHER"]
host.get_fact(File, path="harmless")
for text in (token, token[::-1], other):
    host.get_fact(File, path=text)
    host.get_fact(FindInFile, path="file", pattern=text)
    succeeds(f"test -e {text}")
    succeeds("cat", _stdin=text)
    succeeds("true", _env={"A": text})`)
	s.Write("cubes/a/manifest.mjs", `import { z } from 'zod';
export default { id: 'a', name: 'a', secrets: ['TOKEN'], schema: z.object({ TOKEN: z.string() }) };`)
	s.Run(0, s.on("a", "--no-save-history")...)
	equal(t, "memory with the history off", s.memories(), "")
	s.Run(0, s.on("a")...)
	kept := s.memories()
	if !strings.Contains(kept, "harmless") || strings.Contains(kept, "clared") || strings.Contains(kept, "deralc") || strings.Contains(kept, "stdin") {
		t.Errorf("want the harmless fact alone in:\n%s", kept)
	}
}

// The host stops at the failure, although the commands of the later operations have been sent.
func TestARehearsedFailureStopsWhatFollows(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.cube("a", `files.directory("site")
files.file("site/owned", user="no-such-user")
files.file("site/never")`)
	result := s.Run(1, s.on("a")...)
	equal(t, "statuses", words(result.Stdout, "results.0.operations.#.status"), "changed failed skipped")
	equal(t, "files", describeNames(t, s.remote("site")), "owned")
}

func TestOperationsThatWereSentAreNotReportedAsSkipped(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.Write("bin/chmod", "#!/bin/sh\necho >reached; exec sleep 300\n")
	must(t, os.Chmod(filepath.Join(s.Dir, "bin/chmod"), 0o755))
	s.cube("a", fmt.Sprintf(`from pyinfra import config
config.ENV = {"PATH": %q}
files.directory("slow", mode="700")
files.directory("sent")
server.shell("true", _if=lambda: True)`, s.Dir+"/bin:/usr/bin:/bin"))
	nopy, finish := s.start(s.on("a")...)
	await(t, s.remote("reached"))
	must(t, nopy.Signal(os.Interrupt))
	_, later, _ := strings.Cut(words(finish(130), "results.0.operations.#.status"), " ")
	equal(t, "the later operations", later, "interrupted skipped")
}

func describeNames(t *testing.T, folder string) string {
	entries, err := os.ReadDir(folder)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// The host is this machine, as it may be for a user too.
func TestNoLocalFileIsReadBeforeItsTurn(t *testing.T) {
	s := newSite(t, sshd.Options{})
	must(t, os.WriteFile(s.remote("source"), []byte("old\n"), 0o644))
	s.cube("a", fmt.Sprintf("source = %q\n", s.remote("source"))+`files.line("source", "relative")
files.put(source, "first")
files.line(source, "absolute")
files.put(source, "second")
server.shell("echo shell >>source")
files.put(source, "third")`)
	s.Run(0, s.on("a")...)
	equal(t, "copies", read(s.remote("first"))+read(s.remote("second"))+read(s.remote("third")),
		"old\nrelative\n"+"old\nrelative\nabsolute\n"+"old\nrelative\nabsolute\nshell\n")
}
