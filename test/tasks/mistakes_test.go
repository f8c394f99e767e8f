package tasks

import (
	"strings"
	"testing"

	"nopy/test/harness"
)

// Each entry is written on the lines from 4 on, after a sound task that has the same fields.
func TestAMistakeIsAnErrorWithItsLine(t *testing.T) {
	for entry, want := range map[string]string{
		"{ id: 'b',\n sorces: ['a'], run: 'true' }":                                    ":5: task b: unknown field \"sorces\"\n  did you mean \"sources\"?",
		"{\n id: 'a', run: 'true' }":                                                   ":5: task a: an earlier task has the same id",
		"{ id: 'b', run: 'true',\n deploy: 'x.py' }":                                   ":5: task b: deploy and run cannot both be set",
		"{ id: 'b', run: 'true', sources: [\n'ok',\n'src/[a'] }":                       ":6: task b: sources has the bad pattern \"src/[a\"",
		"{ sudo: true,\n id: 'b', run: 'true' }":                                       ":4: task b: sudo needs remote to be spelled out",
		"{ id: 'b', run: 'true', remote: true,\n sources: ['a'] }":                     ":5: task b: sources works only in a local task",
		"{ id: 'b',\n sources: ['a'] }":                                                ":5: task b: sources needs run",
		"{ id: 'b', run: 'true',\n sources: 'a' }":                                     ":5: task b: sources must be an array",
		"{ id: 'b', run: 'true',\n sources: ['!a'] }":                                  ":5: task b: sources has no pattern",
		"{ id: 'b', run: 'true',\n sources: ['{src,../lib}/**'] }":                     ":5: task b: sources has the pattern \"{src,../lib}/**\", in whose braces",
		"{ id: 'b',\n run: ['true', 1] }":                                              ":5: task b: run has a number as entry 2",
		"{ id: 'b',\n run: [] }":                                                       ":5: task b: run is an empty list",
		"{ id: 'b', run: 'true',\n env: { A: 0 } }":                                    ":5: task b: env sets A to a number",
		"{ id: 'b', run: 'true',\n env: { 'A-B': '' } }":                               ":5: task b: env has \"A-B\"",
		"{ id: 'b', run: 'true',\n env: { A: '' }, schema: z.object({ A: z.any() }) }": ":5: task b: env sets A, which is a key of the schema too",
		"{ id: 'b', run: 'true', remote: true,\n sudo: '' }":                           ":5: task b: sudo must be true, false or the name of an account",
		"{ id: 'b',\n run: 'x'.repeat(70000) }":                                        ":5: task b: run must be text of at most 64 KiB",
		"{ id: 'b', run: 'true',\n remote: 'yes' }":                                    ":5: task b: remote must be true or false",
		"{ id: 'b',\n deploy: 'none.py' }":                                             ":5: task b: deploy names none.py, and there is no such file",
		"{ id: 'b=c' }":                                                                ":4: task b=c: id must be a word",
		"{ id: 'b', run: 'x',\n schema: z.object({'A-B': z.any()}) }":                  ":5: task b: the key \"A-B\" cannot be an environment variable",
		"...['b'].map((id) => ({ id,\n cmd: 'true' }))":                                ":5: task b: unknown field \"cmd\"",
		"{ id: 'b', run: 'true',\n service: 'yes' }":                                   ":5: task b: service must be true, false or an object",
		"{ id: 'b', run: 'true',\n service: {} }":                                      ":5: task b: ready must be a command, not undefined",
		"{ id: 'b', run: 'true', service: {\n ready: 1 } }":                            ":5: task b: ready must be a command, not a number",
		"{ id: 'b', run: 'true', service: {\n ready: ' ' } }":                          ":5: task b: ready must be text",
		"{ id: 'b', run: 'true', service: { ready: 'true',\n redy: 'true' } }":         ":5: task b: service has the unknown field \"redy\"",
		"{ id: 'b',\n service: true }":                                                 ":5: task b: service needs run",
		"{ id: 'b', run: 'true', service: true,\n generates: ['a'] }":                  ":5: task b: generates does not fit a service",
		"{ id: 'b', run: 'true', service: true,\n unless: 'true' }":                    ":5: task b: unless does not fit a service",
		"{ id: 'b', run: 'true', service: true,\n outputs: { A: 'true' } }":            ":5: task b: outputs does not fit a service",
		"{ id: 'b', run: 'true', service: true,\n attach: true }":                      ":5: task b: attach does not fit a service",
		"{ id: 'b', run: 'echo attach: x',\n attach: 1 }":                              ":5: task b: attach must be true or false",
		"{ id: 'b',\n attach: true }":                                                  ":5: task b: attach needs run",
		"{ id: 'b', run: 'true', outputs: { A: 'true',\n B: '' } }":                    ":5: task b: output \"B\" needs a command",
		"{ id: 'b', secrets: [\n'A'] }":                                                ":5: task b: secret \"A\" is not a key",
		"{ id: 'b', before: [() => {},\n'a'] }":                                        ":5: task b: before must be an array of functions",
		"// id: 'b', remote: 1\n{ id: 'b', run: 'true',\n remote: 1 }":                 ":6: task b: remote must be",
		"...[],\n{ id: `${'b'}`, run: 'true',\n dir: 1 }":                              ":6: task b: dir must be a string",
		"{ run: 'true' }": ":4: task number 2: id must be a word",
		"'b'":             ":4: task number 2: it is a string, not a task",
	} {
		t.Run(strings.SplitN(want, "\n", 2)[0], func(t *testing.T) {
			p := withTasks(t, "{ id: 'a', run: 'touch ran', sources: ['*'], remote: false },\n"+entry)
			harness.Contains(t, p.Run(1, "a").Stderr, "nopyfile.mjs:", want)
			harness.Equal(t, "what ran", p.Read("ran"), "")
		})
	}
}

func TestAMistakeInAnImportedTaskNamesThatFileToo(t *testing.T) {
	// The second form of export has the files bundled.
	for _, export := range []string{"export const make = maker", "export { maker as make }"} {
		p := harness.NewProject(t)
		p.Write("lib.mjs", "var [none] = [{}];\nconst maker = (id, attach) => ({\n  id, run: 'true',\n  attach,\n});\n"+export)
		p.Write("nopyfile.mjs", "import { make } from './lib.mjs';\nconsole.log('loading');\nexport default [\n  make('a', true),\n  make('b', 1),\n];\n")
		stderr := p.Run(1, "a").Stderr
		harness.Contains(t, stderr, "/nopyfile.mjs:5: "+p.Dir+"/lib.mjs:4: task b: attach must be true or false")
		if strings.Count(stderr, "loading") != 1 {
			t.Errorf("the console is not shown once:\n%s", stderr)
		}
	}
}

func TestAValueThatNoVariableCanHoldStopsTheRunBeforeItBegins(t *testing.T) {
	p := withTasks(t, `{ id: 'a', run: 'echo a' },
		{ id: 'big', run: 'true', schema: z.object({ V: z.string().default('x'.repeat(140000)) }) },
		{ id: 'zero', run: 'true', schema: z.object({ V: z.string().default('a\0b') }) },
		{ id: 'pattern', run: 'true', schema: z.object({ V: z.string() }), sources: ({ V }) => [V] }`)
	for _, c := range [][]string{{"less than 128 KiB", "big"}, {"no zero byte", "zero"}, {"bad pattern", "pattern", "V={a"}} {
		result := p.Run(1, append([]string{"a"}, c[1:]...)...)
		harness.Contains(t, result.Stderr, c[0])
		harness.Equal(t, "what ran", result.Stdout, "")
	}
}
