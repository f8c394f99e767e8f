package js

import (
	"strings"
	"testing"
)

func TestModulesEvaluate(t *testing.T) {
	for name, test := range map[string]struct {
		files
		want string
	}{
		"every way to import": {files{"m.mjs": `// import x from 'nowhere'
			/* export default 1 */ import zod, {
				z as y,
			} from "zod/v4"
			import * as all from 'zod'; import { cubes, createManifest, manifest, Manifest, ManifestFactory } from '@bitsquare/nopy'
			const makers = [cubes.Manifest, cubes.Manifest.create, createManifest, manifest, Manifest.create, ManifestFactory];
export default [zod, y, all].map((z) => z.string().parse('a')).concat(makers.map((make) => make(1)), cubes.uniqid().length)`},
			`["a","a","a",1,1,1,1,1,1,5]`},
		"exports inside a template": {files{
			"m.mjs": "import * as a from './a.mjs'\nexport default a",
			"a.mjs": "export const text = `\nexport const x = 1\nexport default 2`"},
			`{"text":"\nexport const x = 1\nexport default 2"}`},
		"declarations": {files{
			"m.mjs": "import d, { a, f, C } from './a.mjs'\nimport { c } from './b.mjs'\nexport default [d(), a, f(), new C().x, c]",
			"a.mjs": "export const a = 1\nexport function f() { return 2 }\nexport class C { x = 3 }\nexport default () => 0",
			"b.mjs": "export const b = 1, c = 4"},
			`[0,1,2,3,4]`},
		"one copy of a shared import": {files{
			"m.mjs": "import { list } from './a.mjs'\nimport { b } from './b.mjs'\nexport default list",
			"a.mjs": "export const list = []",
			"b.mjs": "import { list } from './a.mjs'\nexport const b = list.push('b')"},
			`["b"]`},
		"live bindings and cycles": {files{
			"m.mjs": "import { n, add } from './a.mjs'\nadd()\nexport default n",
			"a.mjs": "import { step } from './b.mjs'\nexport let n = 1\nexport function add() { n += step() }",
			"b.mjs": "import { add } from './a.mjs'\nexport const step = () => add.length + 2"},
			`3`},
		"top-level await": {files{
			"m.mjs": "import { a } from './a.mjs'\nexport default await Promise.resolve(a)",
			"a.mjs": "export const a = await (async () => 7)()"},
			`7`},
		"dynamic import and newer syntax": {files{
			"m.mjs": "async function* g() { yield (await import('./a.mjs')).a }\nlet x; for await (const v of g()) x ??= v\nexport default x",
			"a.mjs": "#!/usr/bin/env node\nexport const a = import.meta.url.endsWith('/a.mjs')"},
			`true`},
		"JSON, BOM and CRLF": {files{
			"m.mjs":  "import a from './a.json' with { type: 'json' }\r\nexport default a\r\n",
			"a.json": "\ufeff{\"a\": [1]}"},
			`{"a":[1]}`},
		"packages": {files{
			"m.mjs":                            "import old from 'old'\nimport { x } from '@s/new/sub'\nexport default [old.name, x]",
			"node_modules/old/package.json":    `{"main": "lib"}`,
			"node_modules/old/lib/index.js":    "try { require('absent') } catch {}\nexports.name = require('path').basename('/a/b')",
			"node_modules/@s/new":              "-> ../../store/new",
			"store/new/package.json":           `{"exports": {"./sub": {"import": "./x.mjs"}}}`,
			"store/new/x.mjs":                  "export { default as x } from 'peer'",
			"store/node_modules/peer/index.js": "module.exports = 2"},
			`["b",2]`},
		"files": {files{"sub/data.txt": "héllo", "m.mjs": `import fs, { readFileSync } from 'node:fs'
			import { readFile } from 'fs/promises'; import { fileURLToPath, pathToFileURL } from 'url'
			const url = new URL('./sub/data.txt', import.meta.url);
export default [readFileSync(url, 'utf8'), '' + readFileSync(fileURLToPath(url)), await readFile('sub/data.txt', { encoding: 'hex' }),
				fs.existsSync('no'), fs.readdirSync('sub'), fs.statSync(pathToFileURL('sub')).isDirectory(),
				await fs.promises.access('no').catch((e) => e.code), import.meta.dirname === process.cwd()]`},
			`["héllo","héllo","68c3a96c6c6f",false,["data.txt"],true,"ENOENT",true]`},
		"paths": {files{"m.mjs": `import path from 'node:path'
export default [path.join('a', '', '../b/'), path.join(), path.resolve('/a', '/b', 'c/'), path.relative('/a/b', '/a/c'), path.dirname('/a'),
			path.dirname('a'), path.basename('/a/b.txt/', '.txt'), path.extname('.rc'), path.posix.parse('/a/b.tar.gz').name]`},
			`["b/",".","/b/c","../c","/",".","b","","b.tar"]`},
		"process and URL": {files{"m.mjs": `import os from 'os'
			const u = new URL('HTTP://Bücher.example:80/a b?x=1+2'); u.port = 81
export default [process.env.STAGE, 'NO' in process.env, { ...process.env }.HOME, os.homedir(), u, u.origin, u.searchParams.get('x'),
			u instanceof URL, URL.canParse('no'), atob(btoa('é'))]`},
			`["a=b",false,"/home/ada","/home/ada","http://xn--bcher-kva.example:81/a%20b?x=1+2","http://xn--bcher-kva.example:81","1 2",true,false,"é"]`},
		"long matches": {files{"m.mjs": `export default /^(\w|-)*$/.test('a'.repeat(3e5))`}, `true`},
		"values": {files{"m.mjs": `export default { d: new Date(0), n: 2n ** 64n, u: undefined, ['__proto__']: '<😀\ufffd>', z: -0 }`},
			`{"d":"1970-01-01T00:00:00.000Z","n":18446744073709551616,"__proto__":"<😀�>","z":0}`},
	} {
		bothWays(t, name, test.files, func(t *testing.T, p *project) {
			got, err := p.engine().DefaultExport(p.path("m.mjs"))
			if err != nil {
				t.Fatal(err)
			}
			equal(t, string(got), test.want)
		})
	}
}

func TestLoadErrorsNameTheirPlace(t *testing.T) {
	for source, want := range map[string]string{
		"\nconst a = ;":                                          `m.mjs:2: unexpected ";"`,
		"\n\nnull.x":                                             "m.mjs:3: TypeError",
		"\nawait 1\nthrow new Error('boom')":                     "m.mjs:3: boom",
		"throw 'text'":                                           "m.mjs: threw text",
		"\nimport { f } from './lib.mjs'\nf()":                   "m.mjs:3: lib.mjs:2: inner",
		"\nimport { g } from './lib.mjs'\ng()":                   "m.mjs:2: no matching export",
		"\nimport { f } from './lob.mjs'":                        "m.mjs:2: could not resolve \"./lob.mjs\"\ndid you mean \"lib.mjs\"?",
		"\nimport './broken.mjs'":                                "m.mjs: broken.mjs:2: ",
		"\nimport './latin.mjs'":                                 "latin.mjs:1: the file is not UTF-8",
		"\nimport x from 'left-pad'":                             "m.mjs:2: could not resolve \"left-pad\"\ninstall",
		"\nimport { exec } from 'node:child_process'":            "m.mjs:2: the module node:child_process is not available",
		"\nimport { exec } from 'child_process'":                 "m.mjs:2: the module node:child_process is not available",
		"import fs from 'fs'\nfs.writeFileSync('x', '')":         "m.mjs:2: fs.writeFileSync is not available",
		"import { rmSync } from 'fs'; rmSync('x')":               "m.mjs:1: fs.rmSync is not available",
		"import { Manifets } from '@bitsquare/nopy'; Manifets()": `did you mean "Manifest"?`,
		"import * as z from 'zod'\nz.promise()":                  "m.mjs:2: z.promise is not in nopy's built-in",
		"import path from 'path'\npath.join(process.env.NO)":     "m.mjs:2: a path must be a string, not undefined",
		"\nrequire('fs')":                                        "m.mjs:2: require is not defined\na manifest is an ES module",
		"\nconst early = late, late = 1":                         "m.mjs:2: ReferenceError",
		"\nawait fetch('x')":                                     "m.mjs:2: fetch is not defined",
		"\nprocess.exit(0)":                                      "m.mjs:2: process.exit is not available",
		"\nPromise.reject(new Error('lost'))":                    "m.mjs:2: unhandled promise rejection: lost",
		"await new Promise(() => {})":                            "m.mjs: waits for a promise that never settles",
		"\nconst f = () => f(); try { f() } catch {}":            "m.mjs:2: calls are nested",
	} {
		bothWays(t, want, files{
			"m.mjs":      source + "\nexport default { name: 'x' }",
			"lib.mjs":    "export const f = () => {\nthrow new Error('inner') }",
			"broken.mjs": "\nexport const = 1",
			"latin.mjs":  "// \xe9",
		}, func(_ *testing.T, p *project) {
			_, err := p.engine().Load(p.path("m.mjs"))
			p.wantError(err, want)
			p.wantError(p.engine().Scan([]string{p.path("m.mjs")})[0].Err, want)
		})
	}
}

func TestConsole(t *testing.T) {
	p := newProject(t, files{"m.mjs": `const o = { a: ['x', 1] }
console.log('%s is 100%%', 'it', o, new Set([1]), new Error('e'), undefined); console.warn('100%%')
export default { name: 'x' }`})
	p.engine().Scan([]string{p.path("m.mjs")})
	p.load()
	equal(t, strings.Join(p.logged, "|"), `it is 100% {a: ["x", 1]} [1] Error: e undefined|100%%`)
}

func TestPlainModulesNeedNoBundle(t *testing.T) {
	p := newProject(t, files{
		"m.mjs": imports + "\nimport { a } from './a.mjs';\nexport default Manifest({ name: a });",
		"a.mjs": "/** Doc. */\nexport const a = 'é';\nexport function f() {}\nexport async function g() {}\nexport class C {}",
	})
	equal(t, len(must(p.engine().compile(p.path("m.mjs"))).main.imports), 3)
}
