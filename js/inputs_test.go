package js

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"testing"
	"time"
)

// settle waits for the file clock's next tick, before which no stamp is believed.
func settle() { time.Sleep(30 * time.Millisecond) }

func importing(specifier string) string {
	return fmt.Sprintf("import name from '%s'; export default { name }", specifier)
}

// recalledName loads the manifest as a run does, and says whether the cache answered.
func (p *project) recalledName() (name string, cached bool) {
	e := p.engine()
	e.options.HoldsSecret = func(string) bool { return false }
	defer e.SaveTranscripts()
	m := must(e.Load(p.path("app/m.mjs")))
	return m.Name, m.loaded == nil
}

func TestAnImportThatLeadsElsewhereIsNotAnsweredFromTheCache(t *testing.T) {
	const old, other = "export default 'old'", "export default 'new'"
	const relay = "import name from './name.mjs'; export default name"
	twoVersions := func(more files) files {
		all := files{
			"v1/package.json": `{"main": "index.mjs"}`, "v1/index.mjs": relay, "v1/name.mjs": old,
			"v2/package.json": "== v1/package.json", "v2/index.mjs": "== v1/index.mjs", "v2/name.mjs": other,
		}
		maps.Copy(all, more)
		return all
	}
	for name, test := range map[string]struct {
		specifier      string
		before, change files
	}{
		"a package linked anew": {"p", twoVersions(files{"node_modules/p": "-> ../v1"}), files{"node_modules/p": "-> ../v2"}},
		"a link behind a link":  {"./a.mjs", twoVersions(files{"app/a.mjs": "-> ../via/b.mjs", "via/b.mjs": "-> ../v1/index.mjs"}), files{"via/b.mjs": "-> ../v2/index.mjs"}},
		"a nested package.json": {"p/sub",
			files{"node_modules/p/package.json": "{}", "node_modules/p/sub/package.json": `{"main": "a.js"}`, "node_modules/p/sub/a.js": old, "node_modules/p/sub/b.js": other},
			files{"node_modules/p/sub/package.json": `{"main": "b.js"}`}},
		"a file beside a package's folder": {"p/sub", files{"node_modules/p/package.json": "{}", "node_modules/p/sub/index.js": old}, files{"node_modules/p/sub.js": other}},
		"a file beside a folder":           {"../lib/sub", files{"lib/sub/index.js": old}, files{"lib/sub.js": other}},
		"a preferred index":                {"../lib", files{"lib/index.js": old}, files{"lib/index.ts": other}},
		"a main that gets built": {"p",
			files{"node_modules/p/package.json": `{"main": "dist/main.js"}`, "node_modules/p/index.js": old, "node_modules/p/dist/README": ""},
			files{"node_modules/p/dist/main.js": other}},
		"an export that gets built": {"p",
			files{"node_modules/p/package.json": `{"exports": "./src/a.js"}`, "node_modules/p/src/a.ts": old}, files{"node_modules/p/src/a.js": other}},
		"a nearer bare package": {"p", files{"node_modules/p/package.json": "{}", "node_modules/p/index.js": old}, files{"app/node_modules/p/index.js": other}},
		"a scoped package":      {"@s/p", files{"node_modules/@s/p/package.json": "{}", "node_modules/@s/p/index.js": old}, files{"node_modules/@s/p.js": other}},
		"the importer's own name": {"p",
			files{"node_modules/p/package.json": "{}", "node_modules/p/index.js": old, "own.js": other}, files{"package.json": `{"name": "p", "exports": "./own.js"}`}},
		"a link that comes to lead somewhere": {"../lib/sub", files{"lib/sub/index.js": old, "lib/sub.js": "-> ../far/a.js", "far/README": ""}, files{"far/a.js": other}},
		"zod linked anew": {"./zod.mjs", files{
			"app/zod.mjs": "import { string } from 'zod'; export default string", "node_modules/zod": "-> ../v1",
			"v1/package.json": `{"name": "zod", "exports": "./a.mjs"}`, "v1/a.mjs": "export const string = 'old'",
			"v2/package.json": "== v1/package.json", "v2/a.mjs": "export const string = 'new'",
		}, files{"node_modules/zod": "-> ../v2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, test.before)
			p.write(files{"app/m.mjs": importing(test.specifier), "cache/README": ""})
			settle()
			equal(t, fmt.Sprintln(p.recalledName()), "old false\n")
			equal(t, fmt.Sprintln(p.recalledName()), "old true\n")
			scanned := p.scan("app/m.mjs")
			equal(t, stale(scanned) || scanned.Volatile, false)
			p.write(test.change)
			equal(t, fmt.Sprintln(p.recalledName()), "new false\n")
			equal(t, stale(scanned), true)
		})
	}
}

func TestInputsShowEveryRandomChangeOfWhereAnImportLeads(t *testing.T) {
	places := []string{"sub.js", "sub.ts", "sub/index.js", "sub/index.ts", "sub/dist/main.js", "sub/dist/main/index.js", "sub/package.json"}
	descriptions := []string{"{}", `{"main": "dist/main"}`, `{"main": "../other"}`, `{"module": "dist/main.js"}`}
	for seed, specifier := range []string{"p/sub", "../node_modules/p/sub", "p/sub", "p/sub"} {
		t.Run(fmt.Sprint(specifier, seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 22))
			p := newProject(t, files{"app/m.mjs": importing(specifier), "node_modules/p/other.js": "export default 'other'"})
			scan := func() Scanned { return p.engine().Scan([]string{p.path("app/m.mjs")})[0] }
			last, moves := scan(), 0
			for range 60 {
				settle()
				place := places[random.IntN(len(places))]
				path := []string{"node_modules/p/", "node_modules/p/", "app/node_modules/p/"}[random.IntN(3)] + place
				if os.Remove(p.path(path)) != nil {
					text := fmt.Sprintf("export default %q", path)
					if place == "sub/package.json" {
						text = descriptions[random.IntN(len(descriptions))]
					}
					p.write(files{path: text})
				}
				now := scan()
				if now.Name != last.Name && !last.Volatile {
					moves++
					if !stale(last) {
						t.Fatalf("after a change of %s the import leads to %q, not %q, and no input shows it", path, now.Name, last.Name)
					}
				}
				last = now
			}
			if moves < 3 {
				t.Errorf("the import moved only %d times", moves)
			}
		})
	}
}

func TestLinksInACircleAreAnError(t *testing.T) {
	p := newProject(t, files{"m.mjs": importing("./a.mjs"), "a.mjs": "-> b.mjs", "b.mjs": "-> a.mjs"})
	_, err := p.engine().Load(p.path("m.mjs"))
	p.wantError(err, "m.mjs", "too many levels of symbolic links")
}

func TestAFolderThatMovesBehindALinkTakesItsImportsAlong(t *testing.T) {
	p := newProject(t, files{
		"app/m.mjs": importing("../lib/a.mjs"), "lib/a.mjs": importing("../name.mjs") + ".name",
		"name.mjs": "export default 'old'", "far/name.mjs": "export default 'new'", "cache/README": "",
	})
	settle()
	equal(t, fmt.Sprintln(p.recalledName()), "old false\n")
	check(os.Rename(p.path("lib"), p.path("far/lib")))
	p.write(files{"lib": "-> far/lib"})
	equal(t, fmt.Sprintln(p.recalledName()), "new false\n")
}
