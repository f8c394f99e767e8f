package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
	"nopy/test/sshd"
)

// onEachWorker runs a test with the fork server, without it, and on the oldest pyinfra that nopy supports.
func onEachWorker(t *testing.T, options sshd.Options, test func(*testing.T, fleet)) {
	t.Parallel()
	for _, worker := range []string{"forked", "not forked", "oldest pyinfra"} {
		t.Run(worker, func(t *testing.T) {
			f := newFleet(t, options)
			switch oldest := os.Getenv("NOPY_TEST_OLDEST_PYINFRA"); {
			case worker == "not forked":
				f.Env = append(f.Env, "NOPY_NO_FORK=1")
			case worker == "oldest pyinfra" && oldest == "":
				harness.Lacks(t, "NOPY_TEST_OLDEST_PYINFRA")
			case worker == "oldest pyinfra":
				f.Env = append(f.Env, "PATH="+filepath.Dir(oldest)+":"+filepath.Dir(harness.Binary)+":"+os.Getenv("PATH"))
			}
			test(t, f)
		})
	}
}

func TestEachWorkerGivesTheSameResults(t *testing.T) {
	onEachWorker(t, sshd.Options{}, func(t *testing.T, f fleet) {
		f.Cube("values", `schema: z.object({
			A: z.string().default('007'), B: z.string().default('true'), C: z.string().default('it\'s "é"\n=x'), D: z.string().optional(),
			E: z.number().default(1.5), F: z.array(z.any()).default([1, '2', { k: null }]), G: z.boolean().default(false), H: z.string().default('') })`,
			harness.Recorder(filepath.Join(f.Dir, "log")))
		f.cube("changes", "", `files.directory(name="Folder", path="made")`)
		f.cube("fails", "", `server.shell(name="No", commands=["false"]); server.shell(name="Never", commands=["true"])`)
		f.cube("exits", "", `server.shell(commands=["true"]); sys.exit(0)`)
		f.cube("raises", "", `raise KeyError("x")`)
		result := f.Run(1, f.everywhere("values", "changes", "fails", "exits", "raises", "-c", "--json")...)

		equal(t, "statuses", statuses(result.Stdout), "unchanged changed failed failed failed")
		equal(t, "operations", words(result.Stdout, "results.2.operations.#.status"), "failed skipped")
		equal(t, "values", f.Read("log"),
			`values 127.0.0.1 {"A": "007", "B": "true", "C": "it's \"\u00e9\"\n=x", "D": null, "E": 1.5, "F": [1, "2", {"k": null}], "G": false, "H": ""}`+"\n")
		if litter, _ := filepath.Glob(filepath.Join(f.Dir, "cubes", "*", "*.log")); litter != nil {
			t.Errorf("left behind: %v", litter)
		}
	})
}

func TestEachWorkerChecksWithoutChanging(t *testing.T) {
	onEachWorker(t, sshd.Options{}, func(t *testing.T, f fleet) {
		f.cube("a", "", `files.directory(name="There", path=".ssh"); files.directory(name="Missing", path="made")`)
		result := f.Run(0, f.everywhere("a", "--check", "--json")...)
		equal(t, "operations", words(result.Stdout, "results.0.operations.#.status"), "unchanged changed")
		if _, err := os.Stat(filepath.Join(f.server.Home, "made")); err == nil {
			t.Error("the check made the folder")
		}
	})
}

func TestEachWorkerLogsInAndSudoesByPassword(t *testing.T) {
	const password = `pa ss'w"ord$1`
	onEachWorker(t, sshd.Options{Account: &sshd.Account{Name: "tester", Password: password}}, func(t *testing.T, f fleet) {
		f.cube("a", "", `server.shell(commands=["id -u > /run/home/uid"], _sudo=True)`)
		f.Env = append(f.Env, "NOPY_SSH_PASSWORD="+password)
		arguments := []string{"a", "--host", f.server.Host(0), "--ask-password", "-vvv", "--json"}
		contains(t, gjson.Get(f.Run(1, arguments...).Stdout, "error").Str, "NOPY_SUDO_PASSWORD")

		f.Env = append(f.Env, "NOPY_SUDO_PASSWORD="+password)
		result := f.Run(0, arguments...)
		uid, _ := os.ReadFile(filepath.Join(f.server.Home, "uid"))
		equal(t, "uid", string(uid), "0\n")
		if strings.Contains(result.Stdout+result.Stderr+f.Read(".nopy.history.json"), "ord$1") {
			t.Errorf("the password shows:\n%s", result.Stderr)
		}
	})
}

func TestEachWorkerStopsEveryHostAtASignal(t *testing.T) {
	onEachWorker(t, sshd.Options{Addresses: 2}, func(t *testing.T, f fleet) {
		f.cube("a", "", `python.call(function=lambda: (note("waiting"), wait_for("never")), _ignore_errors=True)`)
		f.cube("b", "", "")
		command := f.start(f.everywhere("a", "b", "--parallel", "2", "-c", "--json")...)
		f.await("log", "waiting", 2)
		_ = command.Process.Signal(os.Interrupt)
		_ = command.Wait()
		equal(t, "exit", command.ProcessState.String(), "exit status 130")
		equal(t, "statuses", statuses(f.Read("stdout")), "interrupted skipped interrupted skipped")
	})
}
