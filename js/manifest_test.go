package js

import (
	"fmt"
	"strings"
	"testing"

	"nopy/model/vars"
)

func manifestWith(properties string) files {
	return files{"m.mjs": imports + "\nexport default Manifest({ name: 'x',\n" + properties + " })"}
}

func TestInvalidManifests(t *testing.T) {
	for exported, want := range map[string]string{
		"undefined":                                "no default export",
		"() => {}":                                 "is a function, not a manifest",
		"{ id: 'a' }":                              "has no name",
		"{ nane: 'a' }":                            `did you mean "name"?`,
		"{ name: 1 }":                              "name must be a string, not a number",
		"{ name: 'a', id: [] }":                    "id must be a string, not an array",
		"{ name: 'a', ID: 'a' }":                   `did you mean "id"?`,
		"{ name: 'a', secret: [] }":                `did you mean "secrets"?`,
		"{ name: 'a', dependences: [] }":           `did you mean "dependencies"?`,
		"{ name: 'a', dependencies: 'b' }":         "dependencies must be a function or an array",
		"{ name: 'a', secrets: 'A' }":              "secrets must be an array of strings",
		"{ name: 'a', before: () => {} }":          "before must be an array of functions",
		"{ name: 'a', after: ['b'] }":              "entry 1 is a string",
		"{ name: 'a', schema: z.string() }":        "schema must be an object schema",
		"{ name: 'a', schema: { A: z.string() } }": "schema must be an object schema",
		"{ name: 'a', secrets: ['TOKN'], schema: z.object({ TOKEN: z.string() }) }": `did you mean "TOKEN"?`,
	} {
		p := newProject(t, files{"m.mjs": imports + "\nexport default " + exported})
		_, err := p.engine().Load(p.path("m.mjs"))
		p.wantError(err, "m.mjs: ", want)
	}
}

func TestSummary(t *testing.T) {
	m := newProject(t, manifestWith(`id: 'a:b', os: 1, note: 1, tags: 1, author: 1, description: 1, version: 1, secrets: ['A'],
		schema: z.object({ B: z.string(), A: z.string() }).refine(() => true)`)).load()
	equal(t, fmt.Sprint(m.Summary), "{a:b x [A] [B A]}")
}

// eachZod runs a test on a manifest with the built-in module, zod 4 and zod 3.
func eachZod(t *testing.T, properties string, test func(t *testing.T, m *Manifest, zod string)) {
	for _, zod := range []string{"built-in", "zod", "zod/v3"} {
		t.Run(zod, func(t *testing.T) {
			contents := manifestWith(properties)
			if zod != "built-in" {
				contents["node_modules/zod"] = "-> " + installedZod(t)
				contents["m.mjs"] = strings.Replace(contents["m.mjs"], "'zod'", "'"+zod+"'", 1)
			}
			test(t, newProject(t, contents).load(), zod)
		})
	}
}

func TestFieldsAndDefaults(t *testing.T) {
	// Each line: description, kinds, choices, optional, nullable, has a default; the default, final.
	tests := [][2]string{
		{"z.string().describe('d').default('007')", `d [string] [] false false true "007" false`},
		{"z.number().default(1).describe('d')", `d [number] [] false false true 1 false`},
		{"z.coerce.string()", ` [string] [] false false false  false`},
		{"z.coerce.number().describe('d').nullish()", `d [number] [] true true false  false`},
		{"z.enum(['a', 'b']).optional()", ` [string] ["a" "b"] true false false  false`},
		{"z.union([z.literal(1), z.literal('a'), z.null()])", ` [number string] [1 "a"] false true false  false`},
		{"z.union([z.literal('a'), z.boolean()])", ` [string boolean] [] false false false  false`},
		{"z.array(z.string()).default(() => ['a'])", ` [array] [] false false true ["a"] false`},
		{"z.record(z.string(), z.any())", ` [object] [] false false false  false`},
		{"z.string().describe('d').default('a').transform((s) => [s])", `d [string] [] false false true "a" false`},
		{"z.string().optional().transform((s) => s ?? 5)", ` [string] [] true false false 5 true`},
		{"z.preprocess((s) => s.trim(), z.string().describe('d'))", `d [any] [] false false false  false`},
		{"z.preprocess((s) => s, z.number().default(2))", ` [any] [] false false true 2 true`},
	}
	var shape string
	for index, test := range tests {
		shape += fmt.Sprintf("K%d: %s,\n", index, test[0])
	}
	eachZod(t, "schema: z.object({"+shape+"})", func(t *testing.T, m *Manifest, _ string) {
		for index, f := range m.Fields {
			value, final, err := m.Default(f.Key)
			check(err)
			equal(t, fmt.Sprintf("%s %v %v %v %v %v %s %v", f.Description, f.Kinds, f.Choices, f.Optional, f.Nullable, f.HasDefault, value, final), tests[index][1])
		}
	})
}

func TestLazyDefaultsRunOnceACall(t *testing.T) {
	eachZod(t, `schema: ((n) => z.object({
		RAW: z.number().default(() => ++n).describe('d').refine(() => true),
		OUT: z.array(z.any().transform((v) => v)).default(() => [++n]),
	}))(0)`, func(t *testing.T, m *Manifest, zod string) {
		equal(t, fmt.Sprintln(m.Default("RAW")), "1 false <nil>\n")
		equal(t, fmt.Sprintln(m.Default("RAW")), "2 false <nil>\n")
		// In zod 3 a default is input.
		equal(t, fmt.Sprintln(m.Default("OUT")), fmt.Sprintln("[3]", zod != "zod/v3", nil))
	})
}

func TestParseAndCheck(t *testing.T) {
	eachZod(t, `schema: z.object({
		LIST: z.array(z.string().min(2, 'short')), NAME: z.string().refine(async (s) => s !== 'root', 'taken').transform((s) => s + '!'),
		URL: z.string().url().optional(), BIG: z.any().optional(), constructor: z.string().optional(), ['__proto__']: z.number().optional(),
	}).refine((v) => v.LIST.length < 2, 'too many')`, func(t *testing.T, m *Manifest, _ string) {
		equal(t, fmt.Sprint(m.Parse(vars.Values{"LIST": "[]", "NAME": `"a"`, "URL": `"http://[::1]/"`, "BIG": "9007199254740993", "__proto__": "1", "OTHER": "1"})),
			`map[BIG:9007199254740993 LIST:[] NAME:"a!" URL:"http://[::1]/" __proto__:1] [] <nil>`)
		equal(t, fmt.Sprint(m.Parse(vars.Values{"LIST": `["a"]`, "NAME": `"a"`})), "map[] [{LIST at 0: short}] <nil>")
		equal(t, fmt.Sprint(m.Parse(vars.Values{"LIST": `["aa","bb"]`, "NAME": `"a"`})), "map[] [{ too many}] <nil>")
		equal(t, fmt.Sprint(m.Check("NAME", `"root"`)), "[{NAME taken}] <nil>")
		equal(t, fmt.Sprint(m.Check("URL", "")), "[] <nil>")
		equal(t, len(must(m.Check("NAME", ""))), 1)
	})
}

func TestValuesThatJSONCannotCarry(t *testing.T) {
	for value, want := range map[string]string{
		"NaN": "NaN", "[1 / 0]": "Infinity", "() => 1": "a function", "new Map()": "class Map", "{ a: new Set() }": "class Set",
		"((a) => (a.a = a))({})": "itself", `'\ud800'`: "surrogate", "new Date('x')": "invalid Date", "[undefined]": "undefined", "/a/": "RegExp",
	} {
		p := newProject(t, manifestWith(fmt.Sprintf("schema: z.object({ K: z.any().transform(() => (%s)) }), dependencies: () => [['a', { P: %[1]s }]]", value)))
		m := p.load()
		_, _, err := m.Parse(vars.Values{"K": "1"})
		p.wantError(err, "m.mjs: schema: K holds", want)
		_, err = expand(m, Dependencies, nil, nil)
		p.wantError(err, "m.mjs: dependencies: a parameter P holds", want)
	}
}

func TestExpand(t *testing.T) {
	m := newProject(t, manifestWith(`
		dependencies: async (vars) => ['a', vars.NO && 'no', ['b'], ['c', { ...vars, U: undefined }], ['d', { T: vars.TOKEN }]],
		before: [async ({ exec }) => { await 1; exec('1'); await exec('2', { N: null }) }, ({ exec }) => { exec('3').then(() => exec('4')) }]`)).load()
	values, hidden := vars.Values{"A": "1", "__proto__": `{"NO":1}`}, vars.Values{"TOKEN": `"t"`}
	equal(t, fmt.Sprint(expand(m, Dependencies, values, hidden)), `[{a map[]} {b map[]} {c map[A:1 __proto__:{"NO":1}]} {d map[T:"t"]}] <nil>`)
	equal(t, fmt.Sprint(expand(m, Before, values, hidden)), "[{1 map[]} {2 map[N:null]} {3 map[]} {4 map[]}] <nil>")
	equal(t, fmt.Sprint(expand(m, After, values, hidden)), "[] <nil>")
	equal(t, fmt.Sprint(expand(newProject(t, manifestWith("dependencies: ['a']")).load(), Dependencies, nil, nil)), "[{a map[]}] <nil>")
}

func TestExpandErrors(t *testing.T) {
	for properties, want := range map[string]string{
		"dependencies: () => 'a'":                              "m.mjs: dependencies: returned a string",
		"dependencies: () => ['a', { K: 1 }]":                  "dependencies: entry 2 has an object in place of a cube's id",
		"dependencies: () => [['a', 'b']]":                     "entry 1 has a string in place of the parameters for a",
		"dependencies: () => [['a', {}, {}, {}]]":              "entry 1 has 4 parts",
		"dependencies: () => ['a' ['b', {}]]":                  "m.mjs:3: dependencies: an object is used as an index\nis a comma missing",
		"dependencies: () => [['a', {}] ['b', {}, {}]]":        "is a comma missing",
		"after: [() => {}, async () => { await 1; null.x }]":   "m.mjs:3: after hook 2: TypeError",
		"after: [({ exec }) => exec(1)]":                       "m.mjs:3: after hook 1: exec has a number",
		"after: [() => { (async () => null.x)() }, () => {}]":  "m.mjs:3: after hook 1: unhandled promise rejection",
		"after: [() => new Promise(() => {})]":                 "m.mjs: after hook 1: waits for a promise that never settles",
		"after: [() => new Promise((r) => setTimeout(r, 10))]": "m.mjs:3: after hook 1: setTimeout is not defined",
		"after: [async function f() { await f() }]":            "m.mjs:3: after hook 1: calls are nested",
	} {
		bothWays(t, want, manifestWith(properties), func(_ *testing.T, p *project) {
			phase, _, _ := strings.Cut(properties, ":")
			_, err := expand(p.load(), Phase(phase), nil, nil)
			p.wantError(err, want)
		})
	}
}

type asked struct {
	cube   string
	params vars.Values
}

func expand(m *Manifest, phase Phase, values, hidden vars.Values) (list []asked, err error) {
	expansion, err := m.Expand(Call{Phase: phase, Values: values, Hidden: hidden})
	for _, hook := range expansion.Hooks {
		for _, spec := range hook.Specs {
			list = append(list, asked{spec.Cube, spec.Params})
		}
	}
	return list, err
}
