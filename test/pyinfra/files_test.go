package pyinfra

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
	"nopy/test/sshd"
)

const prelude = "import io, os\nfrom pyinfra.operations import files\nHERE = os.environ['HERE'] + '/'\n"

// withServer starts a server, and returns the flags that reach it. Scripts find the project's folder in HERE.
func withServer(t *testing.T, p *harness.Project) []string {
	server := harness.StartServer(t, t.TempDir(), sshd.Options{})
	t.Cleanup(server.Stop)
	p.Env = append(p.Env, "HERE="+p.Dir)
	return []string{"--json", "--timeout=60s", "--host", server.Host(0), "--ssh-key", server.KeyFile}
}

func statuses(result harness.Result) string {
	return gjson.Get(result.Stdout, "results.0.operations.#.status").Raw
}

// startProgram runs a copy of sleep from a path in the project.
func startProgram(t *testing.T, p *harness.Project, name string) {
	run(p, "sh", "-c", `mkdir -p "$(dirname "$0")"; cp "$(command -v sleep)" "$0"`, name)
	program := exec.Command(filepath.Join(p.Dir, name), "600")
	program.Args[0] = "sleep"
	must(t, program.Start())
	t.Cleanup(func() {
		must(t, program.Process.Kill())
		contains(t, fmt.Sprint(program.Wait()), "killed") // it ran to the end of the test
	})
}

func TestUploadReplacesARunningProgram(t *testing.T) {
	harness.Need(t, "sudo")
	if os.Geteuid() != 0 {
		harness.Lacks(t, "root")
	}
	onEachPyinfra(t, func(t *testing.T, p *harness.Project) {
		large := strings.Repeat("large", 50_000)
		p.Write("cubes/a/large", large)
		p.Cube("a", "", prelude+`files.put(io.StringIO("small"), HERE + "bin/it's plain")
files.put("large", HERE + "bin/sudo", _sudo=True)
files.put("large", HERE + "link")
files.put(io.StringIO("small"), HERE + "bin/private", mode="700")
files.put(io.StringIO("small"), HERE + "bin/idle")`)
		for _, where := range [][]string{withServer(t, p), {"--host", "@local"}} {
			must(t, os.RemoveAll(p.Dir+"/bin"))
			for _, name := range []string{"it's plain", "sudo", "linked", "private"} {
				startProgram(t, p, "bin/"+name)
			}
			run(p, "sh", "-ec", "echo old >bin/idle; ln -f bin/idle twin; ln -sf bin/linked link; chown 12:34 bin/*; chmod 2751 bin/*; chmod g-s bin/private")
			p.Run(0, append(where, "a")...)
			equal(t, "files", run(p, "sh", "-c", "find bin -mindepth 1 -printf '%P %m %U:%G %s\n' | sort; readlink link; cat twin"),
				"idle 2751 12:34 5\nit's plain 2751 12:34 5\nlinked 2751 12:34 250000\nprivate 700 12:34 5\nsudo 2751 12:34 250000\nbin/linked\nsmall")
			equal(t, "content", p.Read("bin/sudo"), large)
		}
	})
}

// The user may write to the program and its folder, but cannot give a new file to its owner.
func TestRunningProgramIsNotGivenAnotherOwner(t *testing.T) {
	t.Parallel()
	harness.Need(t, "sudo")
	if os.Geteuid() != 0 {
		harness.Lacks(t, "root")
	}
	p := harness.NewProject(t)
	startProgram(t, p, "bin/tool")
	run(p, "chmod", "777", "bin", "bin/tool", ".", "..", "../..")
	p.Cube("a", "", prelude+`files.put(io.StringIO("new"), HERE + "bin/tool", _sudo=True, _sudo_user="nobody")`)
	contains(t, p.Run(1, append(withServer(t, p), "a")...).Stderr, "Text file busy")
	equal(t, "files", run(p, "find", "bin", "-mindepth", "1", "-printf", "%P %u\n"), "tool root\n")
}

func TestUploadUnderSudoIsNotWrittenThroughADanglingLink(t *testing.T) {
	t.Parallel()
	harness.Need(t, "sudo")
	p := harness.NewProject(t)
	run(p, "sh", "-ec", "ln -s missing dangling; echo old >there; ln -s there sound; ln -s made own")
	p.Write("cubes/a/large", strings.Repeat("large", 50_000))
	p.Cube("a", "", prelude+`for source, mode in ((io.StringIO("new"), None), (io.StringIO("new"), "600"), ("large", None)):
    files.put(source, HERE + "dangling", mode=mode, _sudo=True, _ignore_errors=True)
files.put(io.StringIO("new"), HERE + "sound", _sudo=True)
files.put(io.StringIO("new"), HERE + "own")`)
	result := p.Run(0, append(withServer(t, p), "a")...)
	equal(t, "operations", statuses(result), `["ignored","ignored","ignored","changed","changed"]`)
	equal(t, "the targets", p.Read("missing")+","+p.Read("there")+","+p.Read("made"), ",new,new")
}

// Each file is a pipe or a device until the operation before the one that reads it.
func TestFactAskedAheadNeverBlocks(t *testing.T) {
	onEachPyinfra(t, func(t *testing.T, p *harness.Project) {
		for _, name := range []string{"line", "replace", "block", "put"} {
			must(t, syscall.Mkfifo(filepath.Join(p.Dir, name), 0o600))
		}
		must(t, os.Symlink("/dev/zero", p.Dir+"/endless"))
		p.Cube("a", "", prelude+`for name, change in {
    "line": lambda path: files.line(path, "text"),
    "replace": lambda path: files.replace(path, "a", "b"),
    "block": lambda path: files.block(path, content="text"),
    "put": lambda path: files.put(io.StringIO("text"), path),
}.items():
    files.directory(HERE + "cubes")
    files.file(HERE + name, force=True, force_backup=False)
    change(HERE + name)
files.link(HERE + "endless", present=False)
files.line(HERE + "endless", "text")`)
		p.Run(0, append(withServer(t, p), "a")...)
		for _, name := range []string{"line", "block", "put", "endless"} {
			contains(t, p.Read(name), "text")
		}
	})
}

func TestOutputThatNeverEndsIsRefusedAtItsLimit(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("nopyfile.mjs", `export default [{ id: 'a', remote: true, run: 'true', outputs: { MUCH: 'yes' } }];`)
	for _, where := range [][]string{withServer(t, p), {"--timeout=60s", "--host", "@local"}} {
		contains(t, p.Run(1, append(where, "a")...).Stderr, "the command of output MUCH failed: it prints more than the limit of 4 MiB")
	}
}
