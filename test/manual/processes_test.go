package manual_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"nopy/test/harness"
)

// pauseIn returns a shell command that stays in a folder until whilePaused has looked around.
func pauseIn(dir string) string {
	return "cd '" + dir + "' && touch paused && timeout 120 sh -c 'until [ -e resume ]; do sleep 0.05; done'"
}

// whilePaused waits for pauseIn's command, and returns the arguments and the environment of each process from root down.
func whilePaused(t *testing.T, dir string, root int) (arguments, environments map[string]string) {
	t.Helper()
	defer func() { must(t, os.WriteFile(filepath.Join(dir, "resume"), nil, 0o644)) }()
	if runtime.GOOS != "linux" {
		t.Skip("this test reads /proc")
	}
	if !harness.Eventually(func() bool { _, err := os.Stat(filepath.Join(dir, "paused")); return err == nil }) {
		t.Fatal("the deploy never reached its pause")
	}
	read := func(path string) string {
		text, _ := os.ReadFile(path) // a process may end at any moment
		return string(text)
	}
	arguments, environments = map[string]string{}, map[string]string{}
	sawPause := false
	for queue := []string{fmt.Sprint(root)}; len(queue) > 0; queue = queue[1:] {
		proc := "/proc/" + queue[0]
		arguments[proc+"/cmdline"], environments[proc+"/environ"] = read(proc+"/cmdline"), read(proc+"/environ")
		sawPause = sawPause || strings.Contains(arguments[proc+"/cmdline"], "touch paused")
		lists, _ := filepath.Glob(proc + "/task/*/children")
		for _, list := range lists {
			queue = append(queue, strings.Fields(read(list))...)
		}
	}
	if !sawPause {
		t.Fatalf("the paused command is not among %q", arguments)
	}
	return arguments, environments
}

func TestNoProcessOrFileHoldsASecret(t *testing.T) {
	for name, mode := range map[string]string{"forked": "NOPY_NO_FORK=", "not forked": "NOPY_NO_FORK=1"} {
		t.Run(name, func(t *testing.T) {
			p, _ := deployable(t)
			p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {"A": "zq-config"}, "secretSources": {"C": {"env": "VAULT"}}}`)
			p.Cube("app", `secrets: ["A", "B"], schema: z.object({ A: z.string(), B: z.string(), C: z.string() })`, `
from pyinfra import host
from pyinfra.operations import server
assert [host.data.get(key)[3:] for key in "ABC"] == ["config", "variable", "source"]
server.shell(commands=`+asJSON(pauseIn(p.Dir))+")")
			p.Env = append(p.Env, mode, "TMPDIR="+filepath.Dir(p.Dir), "NOPY_SECRET_B=zq-variable", "VAULT=zq-source",
				"NOPY_SECRET_UNUSED=zq-unused", "NOPY_SSH_PASSWORD=zq-ssh", "NOPY_SUDO_PASSWORD=zq-sudo", "NOPY_SSH_KEY_PASSPHRASE=zq-key")
			s := sitDown(p, "app", "--host", "@local", "-D")
			pid := s.command.Process.Pid
			arguments, environments := whilePaused(t, p.Dir, pid)
			files := filesOf(p)
			s.end(0)

			// These two are where the user put them.
			delete(environments, fmt.Sprintf("/proc/%d/environ", pid))
			delete(files, filepath.Join(p.Dir, ".nopyrc.json"))
			for _, places := range []map[string]string{arguments, environments, files} {
				expectHidden(t, places, "zq-")
			}
		})
	}
}
