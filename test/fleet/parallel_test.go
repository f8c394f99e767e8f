package fleet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
	"nopy/test/sshd"
)

func TestOneHostAtATimeByDefault(t *testing.T) {
	f := newFleet(t, sshd.Options{Addresses: 2})
	f.cube("a", "", `note("a", host.name)`)
	f.cube("b", "", `note("b", host.name)`)
	f.Run(0, f.everywhere("a", "b")...)
	equal(t, "order", f.Read("log"), "a 127.0.0.1\nb 127.0.0.1\na 127.0.0.2\nb 127.0.0.2\n")
}

func TestParallelRunsUpToNHosts(t *testing.T) {
	f := newFleet(t, sshd.Options{Addresses: 4})
	f.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "execution": {"parallel": 2}}`)
	f.cube("first", "", `note("enter", host.name); wait_for("enter", 2)`)
	f.cube("last", "", `note("leave", host.name)`)
	f.Run(0, f.everywhere("first", "last")...)

	inside, most := map[string]bool{}, 0
	for line := range strings.Lines(f.Read("log")) {
		event, host, _ := strings.Cut(line, " ")
		if inside[host] != (event == "leave") {
			t.Fatalf("a host's cubes ran out of order:\n%s", f.Read("log"))
		}
		inside[host] = true
		if event == "leave" {
			delete(inside, host)
		}
		most = max(most, len(inside))
	}
	if most != 2 {
		t.Errorf("%d hosts ran at once, want 2", most)
	}
}

func TestLargeOutputStaysTogetherAndMasked(t *testing.T) {
	const lines, token = 10_000, "correct-horse-battery"
	f := newFleet(t, sshd.Options{Addresses: 2})
	temporary := t.TempDir()
	f.Env = append(f.Env, "NOPY_SECRET_TOKEN="+token, "TMPDIR="+temporary)
	// Each host waits halfway for the other, so their output does overlap in time.
	f.cube("talk", "secrets: ['TOKEN'], schema: z.object({ TOKEN: z.string() })", fmt.Sprintf(`
for i in range(%[1]d):
    print("from", host.name, i, host.data.TOKEN, file=(sys.stdout, sys.stderr)[i %% 2])
    if i == %[1]d // 2:
        note("halfway"); wait_for("halfway", 2)`, lines))
	result := f.Run(0, f.everywhere("talk", "--parallel", "2", "--json")...)

	equal(t, "statuses", statuses(result.Stdout), "unchanged unchanged")
	for _, address := range f.server.Addresses {
		var block strings.Builder
		for i := range lines {
			fmt.Fprintf(&block, "    from %s %d ********\n", address, i)
		}
		if !strings.Contains(result.Stderr, block.String()) {
			t.Errorf("the output of %s is not one whole, masked block", address)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("files left behind: %v", left)
	}
}

func TestFailFastLetsRunningStepsFinishAndStartsNoOther(t *testing.T) {
	f := newFleet(t, sshd.Options{Addresses: 3})
	f.cube("a", "", `
note("began", host.name); wait_for("began", 2)
if host.name == "127.0.0.2":
    wait_for(": failed", file="stderr")
server.shell(commands=["false" if host.name == "127.0.0.1" else "touch finished"])`)
	f.cube("b", "", `note("b ran")`)
	command := f.start(f.everywhere("a", "b", "--parallel", "2", "--json")...)
	_ = command.Wait()

	equal(t, "exit", command.ProcessState.String(), "exit status 1")
	equal(t, "statuses", statuses(f.Read("stdout")), "failed skipped changed skipped skipped skipped")
	if _, err := os.Stat(filepath.Join(f.server.Home, "finished")); err != nil || strings.Count(f.Read("log"), "\n") != 2 {
		t.Errorf("the running step's file: %v; steps that ran:\n%s", err, f.Read("log"))
	}
}

func TestUnreachableHostCostsTheOthersNothing(t *testing.T) {
	f := newFleet(t, sshd.Options{Addresses: 2, Config: []string{"Match LocalAddress 127.0.0.1", "PubkeyAuthentication no"}})
	f.cube("a", "", `note("a", host.name)`)
	f.cube("b", "", `note("b", host.name)`)
	result := f.Run(1, f.everywhere("a", "b", "-c", "--json")...)

	equal(t, "statuses", statuses(result.Stdout), "failed skipped unchanged unchanged")
	contains(t, gjson.Get(result.Stdout, "results.1.reason").Str, "unreachable")
	equal(t, "steps", f.Read("log"), "a 127.0.0.2\nb 127.0.0.2\n")
}

func TestParallelFirstContactsKeepEveryHostKey(t *testing.T) {
	onEachWorker(t, sshd.Options{Addresses: 4}, func(t *testing.T, f fleet) {
		other := strings.ReplaceAll(f.server.KnownHosts(2222), "127.0.0.", "other-")
		before := "# a comment\n" + strings.TrimSpace(other) // an editor left the last line open
		f.Write(f.knownHosts(), before)
		f.Write("../.home/.ssh/config", "HashKnownHosts no\n")
		f.cube("a", "", "")
		f.Run(0, f.everywhere("a", "--parallel", "4")...)

		added, kept := strings.CutPrefix(f.Read(f.knownHosts()), before+"\n")
		if !kept {
			t.Errorf("the earlier lines changed:\n%s", added)
		}
		equal(t, "new lines", strings.Join(slices.Sorted(strings.Lines(added)), ""), f.server.KnownHosts(f.server.Port))
	})
}

func TestChangedHostKeyIsRefused(t *testing.T) {
	onEachWorker(t, sshd.Options{}, func(t *testing.T, f fleet) {
		key, err := sshd.GenerateKey(filepath.Join(t.TempDir(), "key"), "")
		if err != nil {
			t.Fatal(err)
		}
		known := fmt.Sprintf("[127.0.0.1]:%d %s\n", f.server.Port, key)
		f.Write(f.knownHosts(), known)
		f.cube("a", "", `note("ran")`)
		contains(t, strings.ToLower(f.Run(1, f.everywhere("a")...).Stderr), "host key")
		equal(t, "known_hosts", f.Read(f.knownHosts()), known)
		equal(t, "logins and steps", fmt.Sprint(f.server.Logins(), f.Read("log")), "0")
	})
}

func TestTerminalShowsEachHostsProgress(t *testing.T) {
	f := newFleet(t, sshd.Options{Addresses: 2})
	harness.Need(t, "tmux")
	f.cube("a", "", `wait_for("go " + host.name)`)
	f.cube("b", "", `wait_for("finish")`)
	tmux := func(arguments ...string) string {
		command := exec.Command("tmux", append([]string{"-u", "-S", "tmux.socket", "-f", os.DevNull}, arguments...)...)
		command.Dir, command.Env = f.Dir, f.Env
		output, _ := command.CombinedOutput()
		return string(output)
	}
	tmux(append([]string{"new-session", "-d", "-x", "100", "-y", "30", "sh", "-c", `nopy "$@"; echo "status $?"; read -r _`, "sh"},
		f.everywhere("a", "b", "--parallel", "2")...)...)
	t.Cleanup(func() { tmux("kill-server") })
	live := regexp.MustCompile(`(?m)^ +\d+s (\[./2\] \w) on \S+@127\.0\.0\.(\d)`)
	expect := func(want, also string) {
		t.Helper()
		eventually(t, want+also, func() (string, bool) {
			screen := tmux("capture-pane", "-p", "-S", "-")
			var shown []string
			for _, line := range live.FindAllStringSubmatch(screen, -1) {
				shown = append(shown, line[2]+" "+line[1])
			}
			slices.Sort(shown)
			return screen, strings.Join(shown, ", ") == want && strings.Contains(screen, also)
		})
	}
	expect("1 [1/2] a, 2 [1/2] a", "")
	f.note("go 127.0.0.2")
	expect("1 [1/2] a, 2 [2/2] b", "✓ [1/2] a on "+f.server.Host(1))
	f.note("go 127.0.0.1, finish")
	expect("", "status 0")
}
