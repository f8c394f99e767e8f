package reliability

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"nopy/test/harness"
)

// capped runs nopy with 1 GiB of memory and 10 s of processor time, which a busy machine does not use up.
func (p project) capped(status int, arguments ...string) string {
	p.T.Helper()
	harness.Need(p.T, "prlimit")
	caps := []string{"--data=1073741824", "--cpu=10"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		caps = []string{"--cpu=100"} // the detector multiplies both
	}
	output := finish(p.T, status, p.program("prlimit", slices.Concat(caps, []string{harness.Binary}, arguments)...))
	if status != 0 && len(output) > 20_000 {
		p.T.Errorf("the message has %d bytes:\n%.1000s", len(output), output)
	}
	return output
}

func TestRunawayManifestEndsAndIsNamed(t *testing.T) {
	t.Parallel()
	const counter = "schema: z.object({ N: z.number().default(0) }), "
	for name, runaway := range map[string]struct{ properties, named string }{
		"loop while loading":    {"id: (() => { for (;;); })()", "still running"},
		"loop that catches":     {"before: [() => {}, () => { for (;;) try { for (;;); } catch {} finally { continue; } }]", "before"},
		"loop of promises":      {"after: [async () => { for (;;) await null; }]", "after"},
		"recursion":             {"dependencies: function again() { return [...again()]; }", "dependencies"},
		"recursion in a getter": {"schema: z.object({ A: z.any().default(() => { const o = { get x() { return o.x; } }; return o; }) })", "A"},
		"never settles":         {"before: [() => new Promise(() => {})]", "before"},
		"never loads":           {"id: await new Promise(() => {})", "never"},
		"regular expression":    {`schema: z.object({ A: z.string().regex(/^(?=a)(a+)+\1$/).default('a'.repeat(60) + '!') })`, "A"},
		"hoards memory":         {"before: [() => { for (const all = []; ; ) all.push('x'.repeat(1e6) + all.length); }]", "before"},
		"doubles a string":      {"before: [() => { for (let s = 'x'; ; ) s = (s + s).toUpperCase(); }]", "before"},
		"new parameters":        {counter + "dependencies: (v) => [['runaway', { N: v.N + 1 }]]", "ever new parameters"},
		"branching parameters":  {counter + "dependencies: (v) => [['runaway', { N: v.N + 1 }], ['runaway', { N: v.N + 1e6 }]]", "ever new parameters"},
		"slow new parameters":   {counter + "dependencies: (v) => { for (let i = 0; i < 1e6; i++); return [['runaway', { N: v.N + 1 }]]; }", "dependencies"},
		"growing parameters":    {"schema: z.object({ S: z.string().default('x') }), dependencies: (v) => [['runaway', { S: v.S + v.S }]]", "limit"},
		"hook schedules itself": {counter + "after: [({ exec }, v) => exec('runaway', { N: v.N + 1 })]", "after"},
		"hook schedules a lot":  {counter + "before: [({ exec }) => { for (let N = 1; ; N++) exec('runaway', { N }); }]", "before"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.Cube("runaway", runaway.properties, "")
			// Each further host must not start the wait anew.
			contains(t, p.capped(1, "runaway", "--host", "a,b,c,d,e,f,g,h", "-n"), "runaway/manifest.mjs", runaway.named)
		})
	}
}

func TestManyRunawaysShareTheLimit(t *testing.T) {
	t.Parallel()
	for name, properties := range map[string]string{"loading": "id: (() => { for (;;); })()", "in hooks": "before: [() => { for (;;); }]"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			for i := range 20 {
				p.Cube(fmt.Sprint("runaway", i), properties, "")
			}
			contains(t, p.capped(1, "validate"), "manifest.mjs", "still running")
		})
	}
}

// A pipe stands in for a machine so busy that nopy gets no processor.
func TestTimeWithoutWorkCountsLessButEnds(t *testing.T) {
	t.Parallel()
	for name, status := range map[string]int{"it comes late": 0, "it never comes": 1} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			must(t, syscall.Mkfifo(p.Dir+"/pipe", 0o600))
			p.Write("nopyfile.mjs", `import { readFileSync } from 'node:fs';
				export default [{ id: 'late', name: readFileSync('pipe', 'utf8'), run: 'true' }];`)
			if status == 0 {
				time.AfterFunc(6*time.Second, func() { _ = os.WriteFile(p.Dir+"/pipe", []byte("name"), 0o600) })
			}
			p.Run(status, "late")
		})
	}
}

func TestTimeAtAPromptDoesNotCount(t *testing.T) {
	p := newProject(t)
	p.Cube("asks", "schema: z.object({ A: z.string().describe('The question') })", "")
	p.Cube("outer", "before: [async ({ exec }) => { await exec('asks'); }]", "")
	command, keyboard, _ := p.onTerminal("outer", "--host", "@local", "-n")
	must(t, command.Start())
	p.await("screen", "The question")
	time.Sleep(5 * time.Second) // longer than a hook may run
	_, err := keyboard.WriteString("slow-answer\r")
	must(t, err)
	finish(t, 0, command)
	p.await("screen", `A="slow-answer"`)
}

func TestRefusalPastALimit(t *testing.T) {
	t.Parallel()
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	config := func(value string) func(project) {
		return func(p project) { p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {"A": `+value+`}}`) }
	}
	huge := func(name string) func(project) {
		return func(p project) { p.Write(name, ""); must(p.T, os.Truncate(p.path(name), 8<<30)) }
	}
	defaultOf := func(value string) func(project) {
		return func(p project) { p.Cube("a", "schema: z.object({ A: z.any().default(() => "+value+") })", "") }
	}
	for name, limit := range map[string]struct {
		prepare func(project)
		said    []string
	}{
		"config of 8 GiB":   {huge(".nopyrc.json"), []string{".nopyrc.json", "limit of 64 MiB"}},
		"manifest of 8 GiB": {huge("cubes/a/manifest.mjs"), []string{"manifest.mjs", "limit of 64 MiB"}},
		"import of 8 GiB": {func(p project) {
			huge("cubes/a/data.json")(p)
			p.Write("cubes/a/manifest.mjs", "import data from './data.json'; export default { name: data.name };")
		}, []string{"data.json", "limit of 64 MiB"}},
		"config nested 101 deep":       {config(nested(101)), []string{".nopyrc.json:1", "limit of 100 levels"}},
		"config nested a million deep": {config(nested(1e6)), []string{".nopyrc.json:1", "limit of 100 levels"}},
		"manifest nested deeply":       {defaultOf(nested(1e6)), []string{"manifest.mjs"}},
		"three million values":         {config("[" + strings.Repeat("0,", 3e6) + "0]"), []string{".nopyrc.json:1", "limit of 2500000 values"}},
		"value of 5 MiB":               {config(`"` + strings.Repeat("x", 5<<20) + `"`), []string{"A", "limit of 4 MiB"}},
		"value nested 65 deep":         {config(nested(65)), []string{"A", "limit of 64 levels"}},
		"default of 5 MB":              {defaultOf("'x'.repeat(5e6)"), []string{"A", "MiB"}},
		"default that holds itself":    {defaultOf("{ const o = {}; return o.o = o; }"), []string{"manifest.mjs", "A"}},
		"default with a billion holes": {defaultOf("new Array(1e9)"), []string{"manifest.mjs", "A"}},
		"20,001 steps": {func(p project) {
			p.Cube("b", "schema: z.object({ N: z.number() })", "")
			p.Cube("a", "dependencies: () => Array.from({ length: 20000 }, (_, N) => ['b', { N }])", "")
		}, []string{"a/manifest.mjs", "limit of 20000 steps\n  have a step do more at once"}},
		"chain of 2,001": {func(p project) {
			p.Cube("a", "dependencies: ['t0']", "")
			p.Write("nopyfile.mjs", "export default Array.from({ length: 2000 }, (_, n) => ({ id: 't' + n, dependencies: [n < 1999 && 't' + (n + 1)] }));")
		}, []string{"dependencies of t1998", "chain of requests longer than the limit of 2000\n  have one task list them"}},
		"cube that asks for itself": {func(p project) {
			p.Cube("a", "schema: z.object({ N: z.number().default(0) }), dependencies: (v) => [['a', { N: v.N + 1 }]]", "")
		}, []string{"a/manifest.mjs", "no cube asks for itself"}},
		"target that doubles": {func(p project) {
			targets := `"t40": ["b"]`
			for i := range 40 {
				targets += fmt.Sprintf(`, "t%d": ["t%d", "t%[2]d"]`, i, i+1)
			}
			p.Cube("b", "", "")
			must(p.T, os.RemoveAll(p.path("cubes/a")))
			p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "targets": {"a": ["t0"], `+targets+`}}`)
		}, []string{"limit of 20000 cubes"}},
		"secret source without end": {func(p project) {
			p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "secretSources": {"A": {"command": ["yes"]}}}`)
		}, []string{"secret A", "4 MiB"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.Cube("a", "schema: z.object({ A: z.any() })", "")
			limit.prepare(p)
			contains(t, p.capped(1, "a", "--host", "@local", "-n"), limit.said...)
		})
	}
}

func TestTenTimesTheUsualSizeFitsTheCaps(t *testing.T) {
	p := newProject(t)
	p.Cube("link", "schema: z.object({ N: z.number().default(500) }), dependencies: (v) => v.N > 1 ? [['link', { N: v.N - 1 }]] : []", "")
	p.Cube("big", "schema: z.object({ BIG: z.string().default('x'.repeat(2e6)) })", harness.Recorder(p.path("log")))
	var hosts []string
	for i := range 200 {
		hosts = append(hosts, fmt.Sprint("web-", i))
	}
	if steps := strings.Count(p.capped(0, "link", "--host", "web", "-P"), "\npyinfra web "); steps != 500 {
		t.Errorf("%d steps on one host, want 500", steps)
	}
	if steps := strings.Count(p.capped(0, "link", "N=20", "--host", strings.Join(hosts, ","), "-P"), "\npyinfra web-"); steps != 4000 {
		t.Errorf("%d steps on 200 hosts, want 4000", steps)
	}
	p.Run(0, "big", "--host", "@local")
	p.Run(0, "-R")
	if p.Read("log") != strings.Repeat(`big @local {"BIG": "`+strings.Repeat("x", 2e6)+"\"}\n", 2) {
		t.Error("a value of 2 MB did not arrive whole, in a deploy and in its replay")
	}
}
