package deploy_test

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"nopy/test/harness"
)

// The ladder has 2^25 paths, so a walk that follows each of them would not end.
func TestLadderOfDiamondsIsExpandedOnce(t *testing.T) {
	t.Parallel()
	const layers = 25
	p := harness.NewProject(t)
	p.Cube(fmt.Sprint("top", layers), "", "")
	for n := range layers {
		p.Cube(fmt.Sprint("top", n), fmt.Sprintf(`dependencies: () => (console.log("expanding"), ["left%d", "right%[1]d"])`, n), "")
		for _, side := range []string{"left", "right"} {
			p.Cube(fmt.Sprint(side, n), fmt.Sprintf(`dependencies: () => ["top%d"]`, n+1), "")
		}
	}
	result := p.Run(0, "top0", "--host", "@local", "-n", "--json", "-s", "ladder.json")
	if steps, expansions := gjson.Get(result.Stdout, "plan.#").Int(), strings.Count(result.Stderr, "expanding"); steps != 3*layers+1 || expansions != layers {
		t.Errorf("%d steps from %d expansions", steps, expansions)
	}
	for _, arguments := range [][]string{{"graph", "top0"}, {"graph", "top0", "--format", "dot"}, {"graph", "-l", "ladder.json"}, {"top0", "--host", "@local", "-P", "-c"}} {
		if lines := strings.Count(p.Run(0, arguments...).Stdout, "\n"); lines < 3*layers || lines > 40*layers {
			t.Errorf("%q printed %d lines", arguments, lines)
		}
	}
}

func TestOutputIsLive(t *testing.T) {
	p := deployable(t)
	p.Cube("app", "", `import os, time
print("waiting for the reader")
deadline = time.time() + 60
while not os.path.exists("seen"):
    assert time.time() < deadline, "the line was held back"
    time.sleep(0.01)
`)
	command := p.Command("app", "--host", "@local")
	stderr, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); t.Log(lines.Text()) {
		if strings.Contains(lines.Text(), "waiting for the reader") {
			p.Write("cubes/app/seen", "")
		}
	}
	must(t, command.Wait())
}

// The worker starts while nopy still plans. Here planning fails once it has.
func TestWorkerEndsWithARefusedRun(t *testing.T) {
	p := deployable(t)
	pidFile := asJSON(filepath.Join(p.Dir, "pid"))
	p.Write("site/sitecustomize.py", `import os, time
with open("pid.new", "w") as file:
    file.write(str(os.getpid()))
os.rename("pid.new", `+pidFile+`)
time.sleep(5)`)
	p.Env = append(p.Env, "PYTHONPATH="+filepath.Join(p.Dir, "site"))
	p.Write("cubes/app/deploy.py", "")
	p.Write("cubes/app/manifest.mjs", `import fs from "node:fs"; while (!fs.existsSync(`+pidFile+`)); throw new Error("on purpose");`)
	p.Run(1, "app", "--host", "@local")
	if pid, err := strconv.Atoi(p.Read("pid")); err == nil && syscall.Kill(pid, 0) == nil {
		t.Error("the worker outlives nopy")
	} else {
		must(t, err)
	}
}
