package js

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// The parts that generated modules are made of. Each # is a number that is used once.
var (
	importLines = []string{
		"import { a as x# } from './LIB.mjs'; log(x#)", "import x#, { f as y# } from \"./LIB.mjs\"; log(x#, y#())",
		"import * as x# from './LIB.mjs'; log(Object.keys(x#))", "import {\n  a as x#,\n} from './LIB.mjs'; log(x#)",
		"import { z as x# } from 'zod'; log(x#.string().parse('s'))", "import x# from 'node:path'; log(x#.join('a', 'b'))",
		"import { basename as x# } from 'path'; log(x#('/a/b'))", "import { rmSync as x# } from 'node:fs'; log(1)",
		"import { map as x# } from 'zod'; log(2)", "import { absent as x# } from './LIB.mjs'; log(x#)",
	}
	statements = []string{
		"log(typeof this)", "log(await 1)", "export const v# = log('v#')", "export function g#() {}", "export class C# {}",
		"log(`\nexport const t = 1\n`)", "/*\nexport const c = 1\n*/", "log(later#)\nconst later# = 1", "log(new Later#())\nclass Later# {}",
		"log(hoisted#())\nfunction hoisted#() { return 1 }", "log(old#)\nvar old# = 1", "(() => log('called'))()", "[1].forEach(log)",
		"log(require('path').sep)", "undeclared# = 1", "log(null.x)", "const same = log('same')", "if (log(0)) return",
	}
	defaults = []string{"export default 'd#'", "export default { d: # };", "export default function () {}\n(() => log('next'))()", "export default class {}"}
)

// generatedModule imports only files that come before it in libraries.
func generatedModule(random *rand.Rand, libraries []string, ending string) string {
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	head, body := []string{"import { log } from './log.mjs'"}, []string{"export const a = log('a#');", "export function f() { return 'f#' }"}
	for i := range random.IntN(3) * min(1, len(libraries)) {
		line, use, _ := strings.Cut(strings.NewReplacer("LIB", pick(libraries), "#", fmt.Sprint(i)).Replace(pick(importLines)), "; ")
		head, body = append(head, line), append(body, use+";")
	}
	for range random.IntN(2) {
		body = append(body, pick(statements)+";")
	}
	lines := append(append(head, body...), ending)
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], "#", fmt.Sprint(random.IntN(1e6)))
	}
	return strings.Join(lines, pick([]string{"\n", "\r\n", " // note\n"}))
}

func TestLinkingAndBundlingGiveTheSameResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	linked, failed := 0, 0
	for range 400 {
		sources := files{
			"log.mjs": "export const seen = []\nexport const log = (...values) => { seen.push(values.map((v) => typeof v === 'function' ? 'f' : v ?? 'none')) }",
			"a.mjs":   generatedModule(random, nil, defaults[random.IntN(len(defaults))]),
			"b.mjs":   generatedModule(random, []string{"a"}, defaults[0]),
			"m.mjs":   "import { seen } from './log.mjs'\n" + generatedModule(random, []string{"a", "b"}, "export default seen"),
		}
		p := newProject(t, sources)
		s, err := p.engine().compile(p.path("m.mjs"))
		if err != nil || len(s.main.imports) == 0 {
			continue // esbuild had it
		}
		direct, directErr := p.engine().DefaultExport(p.path("m.mjs"))
		p.write(files{"m.mjs": "export let bundled;" + sources["m.mjs"]})
		bundled, bundledErr := p.engine().DefaultExport(p.path("m.mjs"))
		if direct != bundled || (directErr == nil) != (bundledErr == nil) {
			t.Fatalf("linked: %s %v\nbundled: %s %v\n%q", direct, directErr, bundled, bundledErr, sources)
		}
		linked++
		if directErr != nil {
			failed++
		}
	}
	if linked-failed < 100 || failed < 10 {
		t.Errorf("only %d programs were linked, and %d of those failed", linked, failed)
	}
}
