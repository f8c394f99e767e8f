package recovery

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
)

// onOwnDisk runs a script that sees a file system of 256 KiB in /var/lib, with the project's folder open to all.
func onOwnDisk(t *testing.T, config, tasks, script string) string {
	t.Parallel()
	harness.Need(t, "setpriv")
	if exec.Command("unshare", "--mount", "true").Run() != nil {
		harness.Lacks(t, "a mount namespace")
	}
	p := harness.NewProject(t)
	p.Write(".nopyrc.json", config)
	p.Write("nopyfile.mjs", tasks)
	must(t, os.Chmod(filepath.Dir(filepath.Dir(p.Dir)), 0o755))
	must(t, os.Chmod(filepath.Dir(p.Dir), 0o755))
	command := exec.Command("unshare", "--mount", "--propagation", "private", "sh", "-ec", `mount -n -t tmpfs -o size=256k,mode=755 tmpfs /var/lib
status() { "$@" && echo "status 0" || echo "status $?"; }
`+script)
	command.Dir, command.Env = p.Dir, p.Env
	shown, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, shown)
	}
	return string(shown)
}

const restartTasks = `export default [
	{ id: 'conf', remote: true, unless: 'test -e done', run: 'touch done', after: [({ exec }) => exec('restart', {}, { ifChanged: true })] },
	{ id: 'restart', remote: true, run: 'test ! -e broken' }]`

func TestATeamSharesItsRecordAndOthersCannotReadIt(t *testing.T) {
	shown := onOwnDisk(t, `{"hostStateDir": "/var/lib/team"}`, restartTasks, `
install -d -m 2770 -g 54000 /var/lib/team
as() {
  user=$1 groups=$2
  shift 2
  install -d -o $user home-$user
  (cd home-$user; HOME=$PWD XDG_CACHE_HOME=$PWD/cache setpriv --reuid=$user --regid=$user --groups=$groups "$@")
}
as 54001 54000 touch broken
status as 54001 54000 nopy conf --host @local
as 54002 54000 touch done
status as 54002 54000 nopy status --host @local --exit-code
status as 54002 54000 nopy conf --host @local
status as 54001 54000 nopy status --host @local --exit-code
status as 54003 54003 nopy status --host @local`)
	contains(t, shown, "restart is owed", "restart on @local: changed", "/var/lib/team is not a folder that this account can read")
	equal(t, "exit statuses", statusesIn(shown), "13001")
	if strings.Contains(shown, "warning") {
		t.Error(shown)
	}
}

func TestAFullDiskOnTheHostLosesNoRestartAndHidesNoRun(t *testing.T) {
	shown := onOwnDisk(t, `{"hostStateDir": "/var/lib/state"}`, restartTasks, `
status nopy conf --host @local
rm done
touch broken
cat /dev/zero >/var/lib/filler 2>/dev/null || true
status nopy conf --host @local
status nopy status --host @local
rm broken /var/lib/filler
echo mended
status nopy conf --host @local
status nopy status --host @local --exit-code`)
	before, after, _ := strings.Cut(shown, "mended")
	contains(t, before, "warning: cannot write the record in /var/lib/state on @local", "is damaged")
	contains(t, after, "restart on @local: changed")
	equal(t, "exit statuses", statusesIn(shown), "01100")
}

func statusesIn(shown string) (digits string) {
	for line := range strings.Lines(shown) {
		if digit, found := strings.CutPrefix(line, "status "); found {
			digits += strings.TrimSpace(digit)
		}
	}
	return digits
}
