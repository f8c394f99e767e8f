package oracle

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"nopy/test/harness"
)

// generator writes one seed's project: cubes and tasks with hooks, stages, turns, outputs and secrets.
type generator struct {
	*rand.Rand
	kinds []kind
	// spreads tells that requests may name other hosts.
	spreads bool
}

type kind int

const (
	cube kind = iota
	remoteTask
	localTask
	gatherer
)

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// newProject returns the arguments of a first run.
func newProject(p *harness.Project, seed uint64) (arguments []string) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 22)), spreads: seed%3 > 0}
	g.kinds = make([]kind, 4+g.IntN(4))
	for n := 0; seed%2 == 1 && n < len(g.kinds); n++ {
		g.kinds[n] = kind(g.IntN(4))
	}
	tasks := `import { output } from '@bitsquare/nopy-cubes'; import { z } from 'zod';
		export default [{ id: 'git', run: 'true', outputs: { V: 'echo 1' } },`
	for n, own := range g.kinds {
		if own == cube {
			p.Cube(fmt.Sprint("c", n), g.properties(n), "")
			continue
		}
		script := map[kind]string{remoteTask: `remote: true, run: 'true',`, localTask: `run: 'true', ` + g.pick("", "", "generates: ['out'],")}[own]
		tasks += fmt.Sprintf("\n{ id: 'c%d', %s %s },", n, script, g.properties(n))
	}
	p.Write("nopyfile.mjs", tasks+"];")
	p.Cube("address", `outputs: { IP: 'true' }`, "")
	p.Cube("peers", `schema: z.object({ ALL: z.array(z.string()) })`, "")
	p.Write(".nopyrc.json", fmt.Sprintf(`{"cubeDirs": ["cubes"], "env": {%s}, "execution": {"jobs": %d},
		"groups": {"web": {"hosts": ["w1", "w2", "w3"], "env": {%s}}, "db": {"hosts": ["d1"]}, "lb": {"hosts": ["lb"]}},
		"hostEnv": {"w2": {%s}, "new": {"V": "own"}}, "targets": {"inner": [%s], "all": [%s]}}`,
		g.pick("", `"N": 7`, `"LOOSE": "x"`), 1+g.IntN(2), g.pick("", `"N": 8`), g.pick("", `"V": "w2"`), g.entries(false), g.entries(g.spreads)+g.pick("", `, "inner"`)))
	named := g.pick("all", "all", "c0", "c0 c1", "c1 all c0", "inner c0")
	return strings.Fields(named + " " + g.pick("", "", "N=3", "ON=false") + " " + g.pick("--host w1", "--host w1,w2", "--host web"))
}

func (g generator) entries(spreads bool) string {
	var all []string
	for range 1 + g.IntN(3) {
		n, on := g.IntN(len(g.kinds)), "{}"
		if spreads && g.kinds[n] != localTask {
			on = g.pick(`{}`, `{"on": "web"}`, `{"on": "web", "parallel": 2}`, `{"on": "db"}`)
		}
		all = append(all, fmt.Sprintf(`["c%d", %s, %s]`, n, g.pick(`{}`, `{}`, `{"V": "a"}`), on))
	}
	if spreads && g.IntN(4) == 0 {
		all = append(all, `["address", {}, {"on": "web"}], ["peers", {"ALL": {"$output": "address.IP"}}, {"on": "lb"}]`)
	}
	return strings.Join(all, ", ")
}

func (g generator) properties(n int) string {
	hook := func(requests []string) string {
		if requests == nil {
			return ""
		}
		return fmt.Sprintf("({ exec, host }, v) => [%s].filter(Boolean).forEach((request) => exec(...request))", strings.Join(requests, ", "))
	}
	dependencies := g.requests(n, `{ on: "db" }`, `{ on: ["w1", "w2"], parallel: 2 }`)
	if g.IntN(8) == 0 && n+1 < len(g.kinds) {
		dependencies = append(dependencies, `["git"]`, fmt.Sprintf(`["c%d", { LATE: output("git.V") }]`, n+1))
	}
	onFailure := ""
	if g.IntN(4) == 0 {
		onFailure = hook(g.requests(n))
	}
	return fmt.Sprintf(`secrets: ["TOKEN"], schema: z.object({
			V: z.string().default(%q), N: z.number().default(1), ON: z.boolean().default(true), LATE: z.string().optional(), TOKEN: z.string() }),
		before: [%s], dependencies: (v, { host }) => [%s], after: [%s], onFailure: [%s]`,
		g.pick("a", "b"), hook(g.requests(n)), strings.Join(dependencies, ", "), hook(g.requests(n, `{ ifChanged: true }`, `{ on: ["lb", "d1"] }`)), onFailure)
}

// requests lead to later cubes, and now and then to any, which may close a cycle.
func (g generator) requests(from int, options ...string) (all []string) {
	later := len(g.kinds) - from - 1
	for range g.IntN(min(3, later+1)) {
		n := from + 1 + g.IntN(later)
		if g.IntN(60) == 0 {
			n = g.IntN(len(g.kinds))
		}
		on := g.pick(append(options, `{}`, `{}`, `{}`, `{ on: "lb" }`)...)
		if strings.Contains(on, "on:") && (!g.spreads || g.kinds[n] == localTask) {
			on = `{}`
		}
		params := g.pick(`{}`, `{}`, `{}`, `{ V: "a" }`, `{ V: "b", N: "2" }`, `{ V: v.V }`, `{ V: host }`, `{ N: v.N + 1 }`, `{ V: "key " + v.TOKEN }`)
		all = append(all, fmt.Sprintf(`%s["c%d", %s, %s]`, g.pick("", "", "", "v.ON && "), n, params, on))
	}
	return all
}
