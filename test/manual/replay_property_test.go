package manual_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"nopy/test/harness"
)

// writeRandomProject writes the seed's graph, with defaults and env that depend on the era, and returns a command line for it.
func writeRandomProject(p *harness.Project, seed uint64, era string) []string {
	random := rand.New(rand.NewPCG(seed, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	size := 3 + random.IntN(4)
	for n := range size {
		// Requests lead only to later cubes, so there is no cycle.
		requests := func(format string) string {
			var all []string
			for range random.IntN(min(3, size-n)) {
				params := pick(`{}`, `{}`, `{ USER: "ann" }`, `{ USER: "bob", COUNT: "2" }`, `{ USER: vars.USER }`, `{ USER: vars.ID }`,
					`{ ON: !vars.ON }`, `{ EXTRA: vars.COUNT }`, `{ PATH: vars.PATH }`, `{ NOTE: "key " + vars.TOKEN }`)
				all = append(all, fmt.Sprintf(format, pick("true", "true", "vars.ON", `vars.USER !== "ann"`), n+1+random.IntN(size-n-1), params))
			}
			return strings.Join(all, ", ")
		}
		const hook = `async ({ exec }, vars) => { if (%s) await exec("c%d", %s); }`
		p.Cube(fmt.Sprint("c", n), fmt.Sprintf(`secrets: ["TOKEN"], schema: z.object({
			USER: z.string().default(%[1]q), ID: z.string().default(%[2]s), COUNT: z.number().default(%[3]d), ON: z.boolean().default(%[4]t),
			PATH: z.string()%[5]s, NOTE: z.string().optional(), TOKEN: z.string().default("changeme"),
		}), before: [%[6]s], dependencies: (vars) => [%[7]s], after: [%[8]s]`,
			era, pick(`"007"`, `() => uniqid(8)`, `uniqid(8)`), len(era), (random.IntN(2) == 0) == (era == "then"),
			pick(`.default("`+era+`")`, `.default("`+era+`").transform((path) => path + "/")`, `.transform((path) => path + "/").default("`+era+`")`),
			requests(hook), requests(`...(%s ? [["c%d", %s]] : [])`), requests(hook)), "")
	}
	cube := func() string { return fmt.Sprint("c", random.IntN(size)) }
	p.Write(".nopyrc.json", asJSON(map[string]any{
		"cubeDirs": []string{"cubes"},
		"env":      map[string]any{pick("USER", "PATH", "LOOSE"): "env " + era, "ONLY_" + era: 1, map[string]string{"then": "OTHER", "later": "NOTE"}[era]: era},
		"hostEnv":  map[string]any{"b": map[string]any{pick("USER", "ID", "LOOSE"): "host " + era, "ON": era == "then"}},
		"targets":  map[string]any{"target": []any{cube(), []any{cube(), map[string]string{"NOTE": "target " + era}}}},
	}))
	arguments := []string{"c0", "--host", pick("a", "a,b", "b,@local,ann@c:22")}
	for range random.IntN(3) {
		arguments = append([]string{pick(cube(), cube(), "target")}, arguments...)
	}
	return append(strings.Fields(pick("", "", "USER=ann", "c0.COUNT=9 ON=yes")), arguments...)
}

func TestReplayPlansWhatWasRecorded(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := planning(t)
			p.Env = append(p.Env, "NOPY_SECRET_TOKEN=zq7zq8")
			file := []string{"session.json", "session.mjs"}[seed%2]
			arguments := writeRandomProject(p, seed, "then")
			recorded := p.Run(0, append([]string{"-n", "--json", "-s", file}, arguments...)...).Stdout

			writeRandomProject(p, seed, "later")
			for _, replay := range [][]string{{"-l", file, "-s", "again.json"}, {"-l", "again.json"}} {
				if replayed := p.Run(0, append(replay, "-n", "--json")...).Stdout; replayed != recorded {
					t.Fatalf("%q, replayed with %q: %s", arguments, replay, firstDifference(recorded, replayed))
				}
			}
			expectHidden(t, map[string]string{file: p.Read(file)}, "zq7zq8")
		})
	}
}

func firstDifference(recorded, replayed string) string {
	want, got := strings.Split(recorded+"\nthe end", "\n"), strings.Split(replayed+"\nthe end", "\n")
	line := 0
	for want[line] == got[line] {
		line++
	}
	return fmt.Sprintf("line %d of the plan was\n%s\nand now is\n%s", line+1, want[line], got[line])
}
