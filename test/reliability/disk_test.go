package reliability

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nopy/test/harness"
)

// onSmallDisk runs a shell script that sees a file system of 1 MiB in the folder disk, which `fill` fills.
func (p project) onSmallDisk(script string) string {
	p.T.Helper()
	needNamespace(p.T, "--mount")
	p.Write("disk/.keep", "")
	return finish(p.T, 0, p.program("unshare", "--mount", "--propagation", "private", "sh", "-ec", `
mount -n -t tmpfs -o size=1m tmpfs disk
fill() { cat /dev/zero 2>/dev/null >"$WORK/disk/filler" || true; }
status() { "$@" && echo "status 0" || echo "status $?"; }
`+script))
}

func TestFullDiskBeforeADeploy(t *testing.T) {
	p := newProject(t)
	p.shellCube("a", "echo a >> log")
	output := p.onSmallDisk(`cd disk
nopy a --host @local -s session.json 2>/dev/null
cp session.json .nopy.history.json ..
fill
status nopy a --host @local
status nopy a --host @local -n -s session.json
cmp session.json ../session.json
cmp .nopy.history.json ../.nopy.history.json
echo "files:" $(ls -A)
status nopy a --host @local --no-save-history`)
	contains(t, output, "cannot record the run in ", "no space left", "--no-save-history\nstatus 1", "cannot save the session", "files: .nopy .nopy.history.json filler session.json\n", "status 0")
	equal(t, "deploys", p.Read("log"), "a\na\n")
}

func TestDiskThatFillsDuringADeploy(t *testing.T) {
	p := newProject(t)
	p.shellCube("a", "true")
	p.shellCube("fills", "! cat /dev/zero > disk/filler")
	p.shellCube("frees", "rm disk/filler")
	output := p.onSmallDisk(`cd disk
nopy a fills frees --host @local
nopy a fills --host @local
cp -R .nopy .nopy.history.json ..`)
	contains(t, output, "warning: cannot write the history", "no space left")
	equal(t, "history", p.outcomes(), `[["changed","changed"],["changed","changed","changed"]]`)
}

func TestFullCacheStillServesPlansTasksAndAnUnpackedWorker(t *testing.T) {
	p := newProject(t)
	p.shellCube("a", "echo a >> log")
	p.Write("nopyfile.mjs", `export default [{ id: 'task', run: 'echo task >> log' }]`)
	p.onSmallDisk(`export XDG_CACHE_HOME=$WORK/disk TMPDIR=$WORK
fill
nopy a --host @local -n
nopy task
rm disk/filler
nopy a --host @local
fill
nopy a --host @local`)
	equal(t, "what ran", p.Read("log"), "task\na\na\n")
}

func TestFullCacheWithoutTheWorkerStopsADeployBeforeItBegins(t *testing.T) {
	p := newProject(t)
	p.shellCube("a", "echo a >> log")
	output := p.onSmallDisk(`export XDG_CACHE_HOME=$WORK/disk TMPDIR=$WORK
fill
status nopy a --host @local`)
	contains(t, output, "no space left", "XDG_CACHE_HOME", "status 1")
	equal(t, "what ran", p.Read("log"), "")
}

const nobody, stranger = 65534, 54321

// handOver gives the project and its home to an unprivileged user, and returns a way to run nopy as that user.
func (p project) handOver() func(status int, arguments ...string) string {
	needRoot(p.T)
	base := filepath.Dir(p.Dir)
	must(p.T, os.Chmod(filepath.Dir(base), 0o755))
	p.Write("../.tmp/.keep", "")
	p.Env = append(p.Env, "TMPDIR="+p.path("../.tmp"))
	must(p.T, exec.Command("chown", "-R", "65534:65534", base).Run())
	return func(status int, arguments ...string) string {
		p.T.Helper()
		command := p.Command(arguments...)
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return finish(p.T, status, command)
	}
}

// boundByModes runs nopy as the same user, whose Python may be private, but without root's power over file modes.
func (p project) boundByModes(status int, arguments ...string) string {
	p.T.Helper()
	if os.Geteuid() != 0 {
		return finish(p.T, status, p.Command(arguments...))
	}
	harness.Need(p.T, "setpriv")
	return finish(p.T, status, p.program("setpriv", append([]string{"--bounding-set=-all", "--inh-caps=-all", harness.Binary}, arguments...)...))
}

func TestReadOnlyProjectAndCache(t *testing.T) {
	p := newProject(t)
	p.shellCube("a", "echo a >> ../log")
	p.Write("../tmp/.keep", "")
	p.Env = append(p.Env, "TMPDIR="+p.path("../tmp"))
	t.Cleanup(func() { must(t, exec.Command("chmod", "-R", "u+w", p.path("..")).Run()) })
	nopy := p.boundByModes
	nopy(0, "a", "--host", "@local")
	must(t, exec.Command("chmod", "-R", "a-w", p.Dir, p.path("../.home")).Run())

	contains(t, nopy(1, "a", "--host", "@local"), "permission denied", "--no-save-history")
	contains(t, nopy(1, "clear-history"), "permission denied")
	nopy(0, "a", "--host", "@local", "--no-save-history")
	contains(t, nopy(0, "history"), "1 changed")
	equal(t, "deploys", p.Read("../log"), "a\na\n")

	must(t, exec.Command("chmod", "-R", "a-w", p.path("../tmp")).Run())
	contains(t, nopy(0, "a", "--host", "@local", "-n"), "pyinfra @local")
	contains(t, nopy(1, "a", "--host", "@local", "--no-save-history"), "XDG_CACHE_HOME")
}

// After `sudo nopy` the history belongs to another user. It counts as empty, with the cause named, and is kept whole.
func TestUnreadableHistoryIsKept(t *testing.T) {
	p := newProject(t)
	needRoot(t)
	p.shellCube("a", "true")
	p.Run(0, "a", "--host", "@local")
	recorded := p.Read(".nopy.history.json")
	must(t, os.Chown(p.path(".nopy.history.json"), stranger, stranger))
	contains(t, p.boundByModes(0, "history"), "permission denied")
	contains(t, p.boundByModes(1, "-R"), "permission denied")
	contains(t, p.boundByModes(0, "a", "--host", "@local"), "permission denied", "was moved to")
	aside, _ := filepath.Glob(p.path(".nopy.history.json.corrupt-*"))
	if len(aside) != 1 || p.Read(filepath.Base(aside[0])) != recorded {
		t.Errorf("the other user's history was not kept: %q", aside)
	}
}

func TestAnotherUsersFileIsRefused(t *testing.T) {
	t.Parallel()
	for _, name := range []string{".nopyrc.json", ".npcubes"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.Write("../"+name, `{"cubeDirs": ["planted"]}`)
			p.Write("../planted/manifest.mjs", "console.log('planted code ran'); export default { name: 'Planted' };")
			p.Write("../planted/deploy.py", "")
			nopy := p.handOver()
			file := p.path("../" + name)
			must(t, os.Chown(file, stranger, stranger))
			for _, command := range []string{"list", "validate", "graph", "doctor"} {
				output := nopy(1, command)
				contains(t, output, file, "another user", "safeDirs")
				if strings.Contains(output, "planted code ran") {
					t.Errorf("nopy %s ran the other user's code", command)
				}
			}
			equal(t, "completion", nopy(0, "__complete", "show", "pl"), "")
			p.Run(1, "list") // root is no exception

			// Only the user's own file can allow it.
			allowed := `{"safeDirs": ["` + filepath.Dir(file) + `"]}`
			p.Write(".nopyrc.json", allowed)
			nopy(1, "list")
			p.Write(".nopyrc.json", "{}")
			p.Write("../.home/.nopyrc.json", allowed)
			contains(t, nopy(0, "list"), "Planted")
			must(t, os.Remove(p.path("../.home/.nopyrc.json")))

			must(t, os.Chown(file, 0, 0))
			contains(t, nopy(0, "list"), "Planted")
			must(t, os.Chown(file, stranger, stranger))
			p.Env = append(p.Env, "NOPY_SAFE_DIRS="+filepath.Dir(file))
			contains(t, nopy(0, "list"), "Planted")
		})
	}
}

func TestCacheIsPrivate(t *testing.T) {
	p := newProject(t)
	p.shellCube("a", "true")
	p.Write("../.home/.cache/nopy/.keep", "")
	nopy := p.handOver()
	cache := p.path("../.home/.cache/nopy")
	must(t, os.Chmod(cache, 0o777))
	nopy(0, "list")
	info, err := os.Stat(cache)
	must(t, err)
	equal(t, "mode", info.Mode().Perm().String(), fs.FileMode(0o700).String())

	// A folder that someone else made is left alone, however open it is.
	theirs := []string{cache, p.path("../.tmp/nopy-65534")}
	for _, dir := range theirs {
		must(t, exec.Command("sh", "-c", `rm -rf "$0" && mkdir -m 777 "$0" && chown 54321 "$0"`, dir).Run())
	}
	nopy(0, "list")
	contains(t, nopy(1, "a", "--host", "@local"), "XDG_CACHE_HOME")
	for _, dir := range theirs {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			t.Errorf("nopy wrote %v to %s", entries, dir)
		}
	}
}
