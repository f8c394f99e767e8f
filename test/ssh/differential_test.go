package ssh

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"nopy/test/sshd"
)

func describeTree(t *testing.T, root string) string {
	var lines strings.Builder
	must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			target, _ := os.Readlink(path)
			fmt.Fprintf(&lines, "%s %s %d %.4x %s\n", path, info.Mode(), info.Sys().(*syscall.Stat_t).Uid, sha256.Sum256([]byte(read(path))), target)
		}
		return err
	}))
	return strings.ReplaceAll(lines.String(), root, "")
}

func sameLines(t *testing.T, what, ours, stock string) {
	t.Helper()
	for _, side := range [][3]string{{"nopy", ours, stock}, {"pyinfra", stock, ours}} {
		for line := range strings.Lines(side[1]) {
			if !strings.Contains("\n"+side[2], "\n"+line) {
				t.Errorf("%s, only from %s: %s", what, side[0], line)
			}
		}
	}
}

func TestSameResultsAsStockPyinfra(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"pinned", "oldest"} {
		t.Run(version, func(t *testing.T) {
			s := newSite(t, sshd.Options{})
			if version == "oldest" {
				s.useOldestPyinfra()
			}
			s.dotSSH("known_hosts", s.server.KnownHosts(s.server.Port))
			s.Cube("a", "", read("testdata/operations.py"))
			for name, text := range map[string]string{"run.sh": "#!/bin/sh\necho ran $1\n", "template.j2": "#!/bin/sh\necho \"{{ word }}\"\n", "sub/one": "1", "sub/two": "2"} {
				s.Write("cubes/a/tree/"+name, text)
			}
			stockRoot, ourRoot := t.TempDir(), t.TempDir()
			s.Env = append(s.Env, "RESULTS="+s.Dir+"/results")
			for _, round := range []string{"first deploy", "repeat"} {
				stock := s.program("sh", "-c", `cd cubes/a && exec timeout 120 pyinfra "$@"`, "sh",
					"127.0.0.1", "-y", "--user", s.server.User, "--port", strconv.Itoa(s.server.Port), "--key", s.server.KeyFile, "deploy.py")
				stock.Env = append(stock.Environ(), "ROOT="+stockRoot, "RESULTS="+s.Dir+"/stock")
				var said strings.Builder
				stock.Stderr = &said
				must(t, stock.Start())
				s.Env = append(s.Env, "ROOT="+ourRoot)
				ours := s.Try(s.on("a")...)
				_ = stock.Wait()
				if ours.Status != 1 || strings.Count(s.Read("stock"), "\n") < 59 || strings.Count(s.Read("results"), "\n") < 59 {
					t.Fatalf("%s: not both got to the last operations\n%s\n%s", round, ours.Stderr, &said)
				}
				sameLines(t, round+": outcomes", s.Read("results"), s.Read("stock"))
				sameLines(t, round+": files", describeTree(t, ourRoot), describeTree(t, stockRoot))
			}
		})
	}
}

// Stock pyinfra is no measure here: it fails such a command if that ends before the input is sent.
func TestUnreadInputIsNotTakenForCommands(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.cube("a", `server.shell("exit 0", _stdin="echo unread >>log\n" * 50_000)
server.shell("echo next >>log")`)
	s.Run(0, s.on("a")...)
	equal(t, "log", read(s.remote("log")), "next\n")
}

func TestOnlyPyinfrasReadOnlyFactsAreAskedAhead(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.cube("a", `from pyinfra.api import operation
@operation()
def custom():
    host.get_fact(Command, "echo custom >>order")
    yield "true"
files.directory(".ssh")
files.line("order", "first")
files.line("other", "$(echo interpolated >>order)x", interpolate_variables=True, present=False)
custom()`)
	s.Run(0, s.on("a")...)
	equal(t, "order", read(s.remote("order")), "first\ninterpolated\ncustom\n")
}

// sudo's refusal, and a fact that fails, must belong to the right fact when several share a sudo.
func TestFactsShareASudo(t *testing.T) {
	s := newSite(t, withAccount("/bin/bash"))
	must(t, os.WriteFile(s.remote(".bashrc"), []byte("PATH=$HOME:$PATH\n"), 0o644))
	must(t, os.WriteFile(s.remote("sudo"), []byte("#!/bin/sh\necho >>~/sudos\nexec /usr/bin/sudo \"$@\"\n"), 0o755))
	s.Env = append(s.Env, "NOPY_SUDO_PASSWORD="+password)
	s.cube("a", `files.directory("private", mode="700", _sudo=True)
for name in "abc":
    files.put(io.StringIO(name), "private/" + name, mode="600", _sudo=True)
files.put(io.StringIO("x"), "nowhere", _sudo=True, _chdir="/missing", _ignore_errors=True)
files.file("private/a", _sudo=True)`)
	statuses := func() string { return words(s.Run(0, s.on("a")...).Stdout, "results.0.operations.#.status") }
	equal(t, "first deploy", statuses(), "changed changed changed changed ignored unchanged")
	must(t, os.WriteFile(s.remote("private/b"), []byte("other"), 0o600))
	equal(t, "repeat", statuses(), "unchanged unchanged changed unchanged ignored unchanged")

	s.cube("a", `for n in range(20):
    files.file(f"private/absent{n}", present=False, _sudo=True)`)
	must(t, os.Remove(s.remote("sudos")))
	s.Run(0, s.on("a")...)
	if calls := len(read(s.remote("sudos"))); calls == 0 || calls > 10 {
		t.Errorf("20 facts took %d calls of sudo, want at most 10", calls)
	}
}

func TestNoPipeIsReadOnAGuess(t *testing.T) {
	s := newSite(t, sshd.Options{})
	must(t, syscall.Mkfifo(s.remote("pipe"), 0o600))
	s.cube("a", `files.put(io.StringIO("through"), "pipe")`)
	_, finish := s.start(s.on("a", "--timeout=30s")...)
	got := make(chan string, 1)
	go func() { got <- read(s.remote("pipe")) }()
	finish(0)
	equal(t, "from the pipe", <-got, "through")
}
