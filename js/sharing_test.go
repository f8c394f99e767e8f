package js

import (
	"fmt"
	"path/filepath"
	"testing"

	"nopy/cubes"
	"nopy/internal/cache"
	"nopy/model/vars"
)

func TestChangesStayWithTheirManifest(t *testing.T) {
	const modules = imports + "import fs from 'node:fs';"
	for change, shows := range map[string]string{
		"Math.max = () => 7":                                        "Math.max(1) === 7",
		"const m = Math; m['leak'] ??= 1":                           "Math.leak",
		"JSON.stringify = () => 'x'":                                "JSON.stringify(1) === 'x'",
		"JSON = { leak: 1 }":                                        "JSON.leak",
		"({ a: Math.leak } = { a: 1 })":                             "Math.leak",
		"[Math.leak] = [1]":                                         "Math.leak",
		"Math.leak >>= 1":                                           "'leak' in Math",
		"/'/; Math.leak = /'/":                                      "Math.leak",
		"`\nit's ${Math.leak = 1} isn't`":                           "Math.leak",
		"/*\nit's */ Math.leak = 1 /* isn't */":                     "Math.leak",
		"'\\''; Math.leak = 'x'":                                    "Math.leak",
		"'http://a'; Math.leak = 1":                                 "Math.leak",
		"eval('Math.leak = 1')":                                     "Math.leak",
		"Math.leak++":                                               "'leak' in Math",
		"delete Math.abs":                                           "!Math.abs",
		"Object.assign(Date, { now: () => 7 })":                     "Date.now() === 7",
		"Object.defineProperty(Number, 'leak', { value: 1 })":       "Number.leak",
		"Object.freeze(Math)":                                       "Object.isFrozen(Math)",
		"Reflect.set(String, 'leak', 1)":                            "String.leak",
		"[].constructor.leak = 1":                                   "Array.leak",
		"process.platform = 'leak'":                                 "process.platform === 'leak'",
		"process.env = { LEAK: '1' }":                               "process.env.LEAK",
		"console.log = 7":                                           "console.log === 7",
		"fs.existsSync = () => true":                                "fs.existsSync('/no/such/file')",
		"Manifest.leak = 1":                                         "Manifest.leak",
		"z.coerce.string.leak = 1":                                  "z.coerce.string.leak",
		"z.string = z.number":                                       "z.string().safeParse(1).success",
		"Object.getPrototypeOf(z.string()).describe = () => 'gone'": "z.string().describe('d') === 'gone'",
	} {
		bothWays(t, change, files{
			"m.mjs":      modules + "import { change } from './change.mjs'\nexport default { name: 'x', before: [change], dependencies: () => [String(!!(" + shows + "))] }",
			"change.mjs": modules + "\nexport const change = () => {;" + change + "}",
			"other.mjs":  modules + "\nexport default { name: 'x', dependencies: () => [String(!!(" + shows + "))] }",
		}, func(t *testing.T, p *project) {
			e := p.engine()
			other, changer := must(e.Load(p.path("other.mjs"))), must(e.Load(p.path("m.mjs")))
			must(expand(changer, Before, nil, nil))
			equal(t, fmt.Sprint(expand(changer, Dependencies, nil, nil)), "[{true map[]}] <nil>")
			equal(t, fmt.Sprint(expand(other, Dependencies, nil, nil)), "[{false map[]}] <nil>")
		})
	}
}

func TestDeclarativeManifestsShareARealm(t *testing.T) {
	equal(t, mayChangeObjects(imports+`const port = z.number().refine((n) => n >= 1 && n <= 9 && n !== 5 && n != 6);
// Sets A=1 -- always.
export default { name: 'Run --delete', id: "a=b's", before: [(_, vars) => { const { A, B } = vars; let same = A === B }] }`), false)
}

// surveyOfShared returns a function that lists what has changed since, among all that a manifest can reach from the globals and zod.
const surveyOfShared = `(z) => {
	const known = new Map();
	const partsOf = (object) => new Map(Reflect.ownKeys(object).map((key) => [key, Object.getOwnPropertyDescriptor(object, key).value]));
	const visit = (value) => {
		if (Object(value) !== value || known.has(value)) return;
		known.set(value, partsOf(value));
		[...known.get(value).values(), Object.getPrototypeOf(value)].forEach(visit);
	};
	[globalThis, z, Object.getPrototypeOf(z.string())].forEach(visit);
	return () => [...known].flatMap(([object, before]) =>
		[...partsOf(object)].filter(([key, value]) => !Object.is(value, before.get(key))).map(([key]) => String(key))).join();
}`

func TestTheLibrarySharesARealmAndChangesNothingInIt(t *testing.T) {
	store := cache.Dir(t.TempDir())
	kit := func() (string, error) { return store.Unpack("kit", cubes.Kit) }
	e := New(t.Context(), Options{CacheDir: string(store), Kit: kit})
	e.shared = e.newRealm(nil)
	shared := e.shared
	changes := invoke(must(shared.vm.RunString(surveyOfShared)), nil, shared.require(builtinZod))
	manifests := must(filepath.Glob(must(store.Unpack("library", cubes.Files)) + "/*/*/manifest.mjs"))
	for _, path := range manifests {
		m := must(e.Load(path))
		for _, key := range m.Keys {
			_, _, _ = m.Default(key) // only what these change is of interest
			_, _ = m.Check(key, vars.Text("text"))
		}
		if m.loaded.realm != shared {
			t.Errorf("%s has a realm of its own", path)
		}
	}
	equal(t, len(manifests) > 30, true)
	equal(t, invoke(changes, nil).String(), "")
	must(shared.vm.RunString("Math.leak = 1"))
	equal(t, invoke(changes, nil).String(), "leak")
}
