package runs

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nopy/test/harness"
)

// script logs the step, unless it is the one that $STOP_AT counts: that one fails, or kills nopy.
const script = `import json, os, time
from pyinfra import host
with open("../../log", "a+") as log:
    log.seek(0)
    if str(len(log.readlines())) == os.environ.get("STOP_AT") and not os.path.exists("../../stopped"):
        open("../../stopped", "w").close()
        if os.environ["STOP_BY"] == "kill":
            os.kill(int(os.environ["NOPY_PID"]), 9)
            time.sleep(60)
        raise SystemExit(1)
    print(os.path.basename(os.getcwd()), host.data.dict().get("HOST"), json.dumps(host.data.dict(), sort_keys=True), file=log)
`

// writeRandomProject returns the command line for a project whose defaults and env depend on the era.
func writeRandomProject(p *harness.Project, seed uint64, era string) []string {
	random := rand.New(rand.NewPCG(seed, 3))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	const size = 4
	for n := range size {
		requests := func(format string) string {
			var all []string
			for range random.IntN(min(2, size-n)) {
				params := pick(`{}`, `{}`, `{ STATE: "on" }`, `{ STATE: "off" }`, `{ STATE: vars.USER }`, `{ USER: "key " + vars.TOKEN }`)
				all = append(all, fmt.Sprintf(format, n+1+random.IntN(size-n-1), params))
			}
			return strings.Join(all, ", ")
		}
		const hook = `({ exec }, vars) => exec("c%d", %s)`
		if properties := fmt.Sprintf(`secrets: ["TOKEN"], schema: z.object({ STATE: z.string().default("on"), USER: z.string(), TOKEN: z.string() }),
			before: [%s], dependencies: (vars) => [%s], after: [%s]`, requests(hook), requests(`["c%d", %s]`), requests(hook)); era == "then" {
			p.Cube(fmt.Sprint("c", n), properties, script)
		}
	}
	cube := func() string { return fmt.Sprint("c", random.IntN(size)) }
	repeated := cube()
	p.Write("second.py", `hosts = ["@local"]`)
	p.Write(".nopyrc.json", fmt.Sprintf(`{"cubeDirs": ["cubes"], "env": {"USER": %q}, "hostEnv": {"second.py": {"USER": "second %[1]s", "HOST": "second"}},
		"targets": {"target": [%q, [%[2]q, {"STATE": %[1]q}], %[2]q]}}`, era, repeated))
	second, override := pick("", cube(), "target"), pick("", "", "STATE=off")
	if second == "target" { // its entry passes a STATE of its own
		override = ""
	}
	return strings.Fields(fmt.Sprint("c0 ", second, " ", override, " --host ", pick("@local", "@local", "@local,second.py")))
}

// lastWords keeps the last of equal lines, and sorts them by their cube and host alone, which leaves the order of those.
func lastWords(log []string) (kept []string) {
	for i, line := range log {
		if !slices.Contains(log[i+1:], line) {
			kept = append(kept, line)
		}
	}
	place := func(line string) string {
		cube, rest, _ := strings.Cut(line, " ")
		host, _, _ := strings.Cut(rest, " ")
		return cube + " " + host
	}
	slices.SortStableFunc(kept, func(a, b string) int { return strings.Compare(place(a), place(b)) })
	return kept
}

func TestRunPlusResumeIsOneCleanRun(t *testing.T) {
	harness.Need(t, "pyinfra")
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.Env = append(p.Env, "NOPY_SECRET_TOKEN=zq-token")
			takeLog := func() []string {
				defer os.Remove(filepath.Join(p.Dir, "log"))
				return strings.SplitAfter(p.Read("log"), "\n")
			}
			arguments := writeRandomProject(p, seed, "then")
			p.Run(0, arguments...)
			clean := takeLog()

			how := []string{"kill", "fail", "continue"}[seed%3]
			if how == "continue" {
				arguments = append(arguments, "-c")
			}
			stopped := p.Command()
			stopped.Path, stopped.Args = "/bin/sh", append([]string{"sh", "-c", `NOPY_PID=$$ exec nopy "$@"`, "sh"}, arguments...)
			stopped.Env = append(slices.Clone(p.Env), "STOP_BY="+how, fmt.Sprint("STOP_AT=", rand.New(rand.NewPCG(seed, 4)).IntN(len(clean)-1)))
			if output, err := stopped.CombinedOutput(); err == nil {
				t.Fatalf("the run was not stopped:\n%s", output)
			}

			writeRandomProject(p, seed, "later")
			p.Run(0, "--resume")
			resumed, want := takeLog(), slices.Clone(clean)
			if how == "continue" { // independent steps have passed the failed one, and those of its cube are repeated
				resumed, want = lastWords(resumed), lastWords(want)
			}
			if !slices.Equal(resumed, want) {
				t.Fatalf("%q, stopped by %s and resumed, deployed\n%s\nand a clean run\n%s", arguments, how, resumed, want)
			}
			p.Run(0, "-R")
			if replayed := takeLog(); !slices.Equal(replayed, clean) {
				t.Fatalf("%q is replayed as\n%s\nand not\n%s", arguments, replayed, clean)
			}
		})
	}
}
