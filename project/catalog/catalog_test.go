package catalog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/internal/cache"
	"nopy/internal/stamp"
	"nopy/js"
	"nopy/model/plan"
	"nopy/project/config"
)

// files maps paths to contents. A content of "-> target" makes a symbolic link.
type files map[string]string

type project struct {
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T, contents files) *project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	p := &project{t: t, dir: dir}
	p.check(err)
	p.write(contents)
	return p
}

func (p *project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) write(contents files) {
	for name, content := range contents {
		path := filepath.Join(p.dir, name)
		p.check(os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			p.check(os.RemoveAll(path))
			p.check(os.Symlink(target, path))
		} else {
			p.check(os.WriteFile(path, []byte(content), 0o600))
		}
	}
}

func (p *project) sources() []plan.Source {
	return []plan.Source{{Dir: p.dir + "/cubes", Label: "here"}}
}

// describe loads the catalogue, and returns a line for each cube and then the problems.
func (p *project) describe(store cache.Dir) string {
	cubes, err := Load(p.sources(), js.New(p.t.Context(), js.Options{Env: p.env}), store)
	var lines []string
	for _, cube := range cubes.Sorted() {
		lines = append(lines, fmt.Sprint(cube.ID, " ", cube.ScriptPath(), " ", cube.Name, " ", cube.Keys, cube.Secrets))
	}
	if err != nil {
		lines = append(lines, err.Error())
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), p.dir+"/cubes/", "")
}

// settle waits until the index may believe all that has been written.
func (p *project) settle() {
	p.write(files{"clock": "tick"})
	for written := stamp.Of(p.dir + "/clock"); !written.Settled(time.Now()); {
		time.Sleep(5 * time.Millisecond)
	}
}

func manifest(properties string) string {
	return "import { z } from 'zod'\nexport default { name: 'N', " + properties + " }"
}

func TestWhatCountsAsACube(t *testing.T) {
	plain := manifest("")
	for name, test := range map[string]struct {
		files
		want string
	}{
		"id of the folder": {files{"cubes/a/b/manifest.mjs": plain, "cubes/a/b/deploy.py": ""}, "b a/b/deploy.py N [] []"},
		"id in the name":   {files{"cubes/a/manifest.mjs": manifest("name: '[ x:y ] N'"), "cubes/a/deploy.py": ""}, "x:y a/deploy.py [ x:y ] N [] []"},
		"declared id and keys": {files{"cubes/a/deploy.py": "",
			"cubes/a/manifest.mjs": manifest("id: 'i', secrets: ['A'], schema: z.object({ B: z.any(), A: z.any() })")}, "i a/deploy.py N [B A] [A]"},
		"prefixed pairs": {files{
			"cubes/a/x.manifest.mjs": manifest("id: 'x'"), "cubes/a/x.deploy.py": "", "cubes/a/y.manifest.mjs": manifest("id: 'y'"), "cubes/a/y.deploy.py": "",
		}, "x a/x.deploy.py N [] []\ny a/y.deploy.py N [] []"},
		"the only script": {files{"cubes/a/manifest.mjs": plain, "cubes/a/x.deploy.py": ""}, "a a/x.deploy.py N [] []"},
		"no script":       {files{"cubes/a/manifest.mjs": plain}, ""},
		"hidden folders": {files{
			"cubes/.a/manifest.mjs": plain, "cubes/.a/deploy.py": "", "cubes/node_modules/manifest.mjs": plain, "cubes/node_modules/deploy.py": "",
		}, ""},
		"two paths and a loop": {files{"cubes/z/manifest.mjs": plain, "cubes/z/deploy.py": "", "cubes/a": "-> z", "cubes/z/up": "-> .."}, "z z/deploy.py N [] []"},
		"an unclear script": {files{"cubes/a/manifest.mjs": plain, "cubes/a/x.deploy.py": "", "cubes/a/y.deploy.py": ""},
			"a/manifest.mjs: it is unclear which deploy script belongs to this manifest\nname its script deploy.py"},
		"one id twice": {files{"cubes/a/manifest.mjs": plain, "cubes/a/deploy.py": "", "cubes/b/manifest.mjs": manifest("id: 'a'"), "cubes/b/deploy.py": ""},
			"a a/deploy.py N [] []\nduplicate cube id \"a\":\n  a/manifest.mjs (from here)\n  b/manifest.mjs (from here)\ngive one of them another id"},
		"a broken neighbour": {files{"cubes/a/manifest.mjs": plain, "cubes/a/deploy.py": "", "cubes/b/manifest.mjs": "throw new Error('no')", "cubes/b/deploy.py": ""},
			"a a/deploy.py N [] []\nb/manifest.mjs:1: no"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := newProject(t, test.files).describe(""); got != test.want {
				t.Errorf("got\n%s\nwant\n%s", got, test.want)
			}
		})
	}
}

func TestSources(t *testing.T) {
	const packaged = `{"cubePackages": ["p"]}`
	for name, test := range map[string]struct {
		files
		want string
	}{
		"a folder":         {files{".nopyrc.json": `{"cubeDirs": ["link"]}`, "link": "-> real", "real/x": ""}, "[{real ./link false true}] <nil>"},
		"a marked folder":  {files{".npcubes": ""}, " . false true}] <nil>"},
		"a missing folder": {files{".nopyrc.json": `{"cubeDirs": ["cubse"]}`, "cubes/x": ""}, `did you mean "cubes"?`},
		"a package": {files{".nopyrc.json": packaged, "node_modules/p/package.json": "{}", "node_modules/p/cubes/x": ""},
			"[{node_modules/p/cubes package p false false}] <nil>"},
		"a package's own folders": {files{".nopyrc.json": packaged, "node_modules/p/package.json": `{"nopy": {"cubes": ["dist"]}}`, "node_modules/p/dist/x": ""},
			"[{node_modules/p/dist package p false false}] <nil>"},
		"a missing package":       {files{".nopyrc.json": packaged}, `cube package "p" is not installed`},
		"a package with no cubes": {files{".nopyrc.json": packaged, "node_modules/p/package.json": "{}"}, "has neither a cubes/ folder"},
		"a link out of a package": {files{".nopyrc.json": packaged, "node_modules/p/package.json": `{"nopy": {"cubes": ["out"]}}`, "node_modules/p/out": "-> ../.."},
			"out lies outside the package"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, test.files)
			conf, err := config.Load(config.Place{Dir: p.dir, Owners: []int{0, os.Geteuid()}})
			p.check(err)
			if got := strings.ReplaceAll(fmt.Sprintln(Sources(conf, p.dir, "")), p.dir+"/", ""); !strings.Contains(got, test.want) {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

// Without this, an index that is never used would pass the next test.
func TestIndexKeepsTheFactsOfPureManifests(t *testing.T) {
	p := newProject(t, files{
		"cubes/a/manifest.mjs": manifest("id: 'pure'"), "cubes/a/deploy.py": "",
		"cubes/b/manifest.mjs": manifest("name: process.env.TOKEN"), "cubes/b/deploy.py": "",
	})
	p.env = []string{"TOKEN=s3cret"}
	store := cache.Dir(t.TempDir())
	p.settle()
	p.describe(store)
	known := indexOf(p.sources(), store).read()
	if pure := known[p.dir+"/cubes/a"].Cubes[0]; pure.Facts.ID != "pure" || len(pure.Inputs) == 0 {
		t.Errorf("a pure manifest is indexed as %+v", pure)
	}
	if volatile := known[p.dir+"/cubes/b"].Cubes[0]; volatile.Facts.Name != "" || len(volatile.Inputs) > 0 {
		t.Errorf("a manifest that reads the environment is indexed as %+v", volatile)
	}
}

func TestIndexIsNeverStale(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, store := rand.New(rand.NewPCG(seed, 1)), cache.Dir(t.TempDir())
			p := newProject(t, files{"cubes/lib.mjs": "-> ../v0.mjs", "v0.mjs": "export default '0'", "v1.mjs": "export default '1'"})
			for step := range 50 {
				edit := p.editAtRandom(random)
				if random.IntN(3) > 0 {
					p.settle()
				}
				if got, want := p.describe(store), p.describe(""); got != want {
					t.Fatalf("step %d, %s: with the index\n%s\nwithout\n%s", step, edit, got, want)
				}
			}
		})
	}
}

// editAtRandom keeps a file's size, and sets its time back, where it can.
func (p *project) editAtRandom(random *rand.Rand) string {
	folder := func() string { return "cubes/" + []string{"a", "b", "a/c", "d/e"}[random.IntN(4)] }
	dir, digit := folder(), fmt.Sprint(random.IntN(10))
	manifests := []string{
		manifest("name: 'N" + digit + "'"), manifest("name: process.env.NAME"), "export default {",
		manifest("secrets: ['K" + digit + "'], schema: z.object({ K" + digit + ": z.any() })"),
		"import name from '" + p.dir + "/cubes/lib.mjs'\nexport default { name }",
		"import name from '" + p.dir + "/cubes/lib.mjs'\nexport let bundled\nexport default { name }",
	}
	edit := files{dir + "/manifest.mjs": manifests[random.IntN(len(manifests))], dir + "/deploy.py": ""}
	switch kind := random.IntN(12); kind {
	case 0:
		p.env = []string{"NAME=" + digit}
		return "a new environment"
	case 1:
		removed := dir + []string{"", "/deploy.py", "/manifest.mjs"}[random.IntN(3)]
		p.check(os.RemoveAll(filepath.Join(p.dir, removed)))
		return "removed " + removed
	case 2:
		return fmt.Sprint("renamed ", dir, ": ", os.Rename(filepath.Join(p.dir, dir), filepath.Join(p.dir, folder())))
	case 3, 4:
		edit = files{fmt.Sprintf("v%d.mjs", kind-3): "export default '" + digit + "'"}
	case 5:
		edit = files{"cubes/lib.mjs": fmt.Sprintf("-> ../v%d.mjs", random.IntN(2))}
	case 6:
		edit = files{"cubes/link": "-> ../outside" + digit, "outside" + digit + "/manifest.mjs": manifests[0], "outside" + digit + "/deploy.py": ""}
	}
	p.write(edit)
	for name := range edit {
		p.check(os.Chtimes(filepath.Join(p.dir, name), time.Time{}, time.Unix(1e9, 0)))
	}
	return fmt.Sprint("wrote ", edit)
}
