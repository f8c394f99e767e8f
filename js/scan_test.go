package js

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nopy/internal/stamp"
)

func (p *project) scan(name string) Scanned {
	p.t.Helper()
	scanned := p.engine().Scan([]string{p.path(name)})[0]
	if scanned.Err != nil {
		p.t.Fatal(scanned.Err)
	}
	return scanned
}

func stale(scanned Scanned) bool {
	return slices.ContainsFunc(scanned.Inputs, func(file stamp.File) bool { return !file.Current() })
}

func TestScanKeepsOrderAndIsolatesManifests(t *testing.T) {
	sources := []string{
		"globalThis.leak = 1; Array.prototype.leak = 1", "process.env.LEAK = '1'", "throw new Error('broken')", "(function f() { f() })()", "seen.push(1)",
	}
	p := newProject(t, files{"lib.mjs": "export const seen = []"})
	var paths []string
	for index := range 600 {
		name := fmt.Sprintf("%d.mjs", index)
		p.write(files{name: fmt.Sprintf(`import { seen } from './lib.mjs'
const leaked = typeof leak !== 'undefined' || [].leak || process.env.LEAK || seen.length;
%s
export default { name: leaked ? 'leaked' : '%d' }`, sources[index%5], index)})
		paths = append(paths, p.path(name))
	}
	for index, scanned := range p.engine().Scan(paths) {
		if broken := index%5 == 2 || index%5 == 3; broken {
			p.wantError(scanned.Err, fmt.Sprintf("%d.mjs:3: ", index))
		} else {
			equal(t, scanned.Name, fmt.Sprint(index))
		}
	}
}

func TestVolatility(t *testing.T) {
	for expression, want := range map[string]bool{
		"process.env.NO": true, "({ ...process.env })": true, "process.cwd()": true, "os.hostname()": true, "os.homedir()": true,
		"fs.existsSync('/')": true, "path.resolve('a')": true, "Date.now()": true, "new Date()": true, "Math.random()": true, "uniqid()": true,
		"path.resolve('/a')": false, "new Date(0)": false, "() => process.env.NO": false,
		"z.string().default(() => uniqid()).describe('d').optional()": false,
	} {
		bothWays(t, expression, files{
			"m.mjs":   "import { x } from './lib.mjs'\nexport default { name: 'x' }",
			"lib.mjs": imports + "import os from 'os'; import fs from 'fs'; import path from 'path'\nexport const x = " + expression,
		}, func(t *testing.T, p *project) {
			for _, scanned := range p.engine().Scan([]string{p.path("m.mjs"), p.path("m.mjs"), p.path("m.mjs")}) {
				check(scanned.Err)
				equal(t, scanned.Volatile, want)
			}
		})
	}
}

func TestInputsShowEveryChange(t *testing.T) {
	const named = "export const name = 'changed'"
	plain := files{
		"m.mjs":    imports + "import { name } from './link.mjs'\nexport default { name }",
		"link.mjs": "-> v1/a.mjs", "v1/a.mjs": "import { b } from './b.mjs'\nexport const name = b", "v1/b.mjs": "export const b = 'x'",
	}
	packaged := files{
		"m.mjs": "export { default } from './sub/a.mjs'", "sub/a.mjs": "import name from 'p'; export default { name }",
		"node_modules/p/package.json": "{}", "node_modules/p/index.js": "module.exports = require('./name')", "node_modules/p/name.json": `"x"`,
	}
	for name, test := range map[string]struct{ before, change files }{
		"manifest":           {plain, files{"m.mjs": ""}},
		"transitive import":  {plain, files{"v1/b.mjs": named}},
		"retargeted link":    {plain, files{"link.mjs": "-> v1/b.mjs"}},
		"zod installed":      {plain, files{"node_modules/zod/package.json": "{}"}},
		"package file":       {packaged, files{"node_modules/p/name.json": `"other"`}},
		"package entry":      {packaged, files{"node_modules/p/package.json": `{"main": "x"}`}},
		"nearer package":     {packaged, files{"sub/node_modules/p/package.json": "{}"}},
		"preferred spelling": {packaged, files{"node_modules/p/name.js": named}},
	} {
		bothWays(t, name, test.before, func(t *testing.T, p *project) {
			check(os.Chtimes(p.path("."), time.Time{}, time.Unix(0, 0)))
			if _, ok := test.before["sub/a.mjs"]; ok { // so that a new entry shows within one tick of the file clock
				check(os.Chtimes(p.path("node_modules/p"), time.Time{}, time.Unix(0, 0)))
			}
			scanned := p.scan("m.mjs")
			equal(t, stale(scanned) || scanned.Volatile, false)
			p.write(test.change)
			equal(t, stale(scanned), true)
		})
	}
}

func TestImportsResolveFromALinkedCubesRealFolder(t *testing.T) {
	p := newProject(t, files{
		"cubes/a": "-> ../store/a", "store/lib.mjs": "export const name = 'store'", "cubes/lib.mjs": "export const name = 'cubes'",
		"store/a/m.mjs": "import { name } from '../lib.mjs'\nexport default { name }",
	})
	equal(t, p.scan("cubes/a/m.mjs").Name, "store")
}

func TestInstalledZodIsWhole(t *testing.T) {
	bothWays(t, "zod", files{"node_modules/zod": "-> " + installedZod(t), "m.mjs": `import { z } from 'zod'; import * as all from 'zod'
z.config(z.locales.de())
export default { name: 'x', schema: z.object({
	A: z.stringbool().default(true), B: all.templateLiteral(['a', z.number()]).describe('d'), C: z.number().catch(3), D: z.string().prefault('p'),
}) }`}, func(t *testing.T, p *project) {
		m := p.load()
		equal(t, fmt.Sprintln(m.Default("A")), "true true <nil>\n")
		equal(t, fmt.Sprint(m.Fields[1]), "{B d [string] [] false false false}")
		equal(t, fmt.Sprintln(m.Default("C")), "3 false <nil>\n")
		equal(t, fmt.Sprintln(m.Default("D")), "\"p\" false <nil>\n")
		equal(t, strings.HasPrefix(must(m.Check("D", "1"))[0].Message, "Ungültige"), true)
	})
}

func TestBundleCache(t *testing.T) {
	p := newProject(t, files{
		"m.mjs":                         "import { z } from 'zod'\nexport default { name: z.string }",
		"node_modules/zod/package.json": `{"name": "zod", "exports": "./index.mjs"}`,
		"node_modules/zod/index.mjs":    "export const string = 'one'",
	})
	for !stamp.Of(p.path("node_modules/zod/index.mjs")).Settled(time.Now().Add(-50 * time.Millisecond)) {
		time.Sleep(10 * time.Millisecond)
	}
	check(os.Mkdir(p.path("cache"), 0o700))
	equal(t, p.load().Name, "one")
	cached := filepath.Join(p.path("cache"), must(os.ReadDir(p.path("cache")))[0].Name())
	equal(t, must(os.Stat(cached)).Mode(), 0o600)
	written := stamp.Take(cached)
	equal(t, p.load().Name, "one")
	equal(t, written.Current(), true)

	check(os.WriteFile(cached, []byte(strings.ReplaceAll(string(must(os.ReadFile(cached))), "one", "bad")), 0o600))
	equal(t, p.load().Name, "one")
	p.write(files{"node_modules/zod/index.mjs": "export const string = 'two'"})
	equal(t, p.load().Name, "two")
	p.write(files{"cache": "-> m.mjs"})
	equal(t, p.load().Name, "two")
}

func BenchmarkScan(b *testing.B) {
	p := newProject(b, manifestWith(`secrets: ['TOKEN'], dependencies: (vars) => [['user:add', { PORT: vars.PORT }]],
		schema: z.object({ PORT: z.number().int().default(80).describe('Port'), TOKEN: z.string(), MODE: z.enum(['a', 'b']).default('a') })`))
	paths := slices.Repeat([]string{p.path("m.mjs")}, 1000)
	for b.Loop() {
		check(p.engine().Scan(paths)[0].Err)
	}
}
