package js

import (
	"fmt"
	"testing"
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
