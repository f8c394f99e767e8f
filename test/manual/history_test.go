package manual_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestConcurrentRunsLoseNoEntry(t *testing.T) {
	p, _ := deployable(t)
	const runs = 20
	p.Write(".nopyrc.json", fmt.Sprintf(`{"cubeDirs": ["cubes"], "history": {"maxSessions": %d}}`, runs))
	p.Cube("app", "schema: z.object({ N: z.number() })", "")
	var commands []*exec.Cmd
	for n := range runs {
		commands = append(commands, p.Command("app", fmt.Sprint("N=", n), "--host", "@local"))
		commands[n].Stderr = &strings.Builder{}
		must(t, commands[n].Start())
	}
	for _, command := range commands {
		if err := command.Wait(); err != nil {
			t.Errorf("%q: %v\n%s", command.Args, err, command.Stderr)
		}
	}
	history := p.Read(historyFile)
	for n := range runs {
		if status := gjson.Get(history, fmt.Sprintf("entries.#(session.cubes.0.variables.N==%d).outcomes.0.status", n)).Str; status != "unchanged" {
			t.Errorf("run %d is recorded as %q", n, status)
		}
	}
}

func TestKillDuringAWriteLeavesAWholeHistory(t *testing.T) {
	p, _ := deployable(t)
	p.Cube("app", "", "")
	path := filepath.Join(p.Dir, historyFile)
	// A large file takes long enough to write for the kill to land in the middle.
	old := `{"entries": [{"id": "old", "name": "` + strings.Repeat("x", 2<<20) + `", "session": {"cubes": [], "auth": {"method": "ssh"}}}]}`
	state := func() (names []string) {
		entries, _ := os.ReadDir(p.Dir)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		info, err := os.Stat(path)
		return append(names, fmt.Sprint(err == nil && info.Size() == int64(len(old))))
	}
	for range 4 {
		p.Write(historyFile, old)
		before, command := state(), p.Command("app", "--host", "@local")
		must(t, command.Start())
		for deadline := time.Now().Add(patience); slices.Equal(state(), before); time.Sleep(50 * time.Microsecond) {
			if time.Now().After(deadline) {
				t.Fatal("the history was never written")
			}
		}
		_, _ = command.Process.Kill(), command.Wait()
		if history := p.Read(historyFile); !gjson.Valid(history) || !gjson.Get(history, `entries.#(id=="old")`).Exists() {
			t.Fatalf("the kill left %d bytes: %.200s", len(history), history)
		}
	}

	// No lock outlives its owner.
	p.Run(0, "app", "--host", "@local")
}
