package deploy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"nopy/test/harness"
)

// indexed is a project whose cubes are in the index.
type indexed struct{ *harness.Project }

func newIndexed(t *testing.T) indexed {
	t.Helper()
	t.Parallel()
	p := indexed{harness.NewProject(t)}
	p.Write("lib/id.mjs", `export { default } from "./id.json";`)
	p.Write("lib/id.json", `"b1"`)
	p.cube("group/plain", `export default { id: "a1", name: "A" };`)
	p.cube("importer", `import id from "../../lib/id.mjs"; export default { id, name: "B" };`)
	p.cube("c1", `export default { name: "C" };`)
	p.warm()
	if p.opens("cubes/group/plain/manifest.mjs", "cubes/importer/manifest.mjs", "lib/id.json") {
		t.Fatal("a warm index still reads manifests")
	}
	return p
}

func (p indexed) cube(folder, source string) {
	p.Write("cubes/"+folder+"/manifest.mjs", source)
	p.Write("cubes/"+folder+"/deploy.py", "")
}

func (p indexed) path(name string) string { return filepath.Join(p.Dir, name) }

// opens reports whether listing the cubes opens any of the files.
func (p indexed) opens(files ...string) bool {
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(p.T, err)
	defer unix.Close(watcher)
	for _, file := range files {
		_, err := unix.InotifyAddWatch(watcher, p.path(file), unix.IN_OPEN)
		must(p.T, err)
	}
	p.Run(0, "list")
	size, _ := unix.Read(watcher, make([]byte, 4096))
	return size > 0
}

// warm lists the cubes until the index has taken in all that it may keep. A file
// is indexed only once it has come to rest, so the newest one tells.
func (p indexed) warm() {
	p.cube("newest", `export default { name: "N" };`)
	const newest = "cubes/newest/manifest.mjs"
	if !p.opens(newest) {
		p.T.Fatal("a new manifest was not opened, so a warm index cannot be told from a cold one")
	}
	for deadline := time.Now().Add(time.Minute); p.opens(newest); {
		if time.Now().After(deadline) {
			p.T.Fatal("the index never became warm")
		}
	}
}

func (p indexed) expect(want string) {
	p.T.Helper()
	var ids []string
	for _, id := range gjson.Get(p.Run(0, "list", "--json").Stdout, `#(id!="newest")#.id`).Array() {
		ids = append(ids, id.Str)
	}
	if got := strings.Join(ids, " "); got != want {
		p.T.Fatalf("the cubes are %q, want %q", got, want)
	}
}

// sneak edits a file in place, keeping its size and its modification time.
func (p indexed) sneak(name, old, replacement string) {
	p.T.Helper()
	before, err := os.Stat(p.path(name))
	must(p.T, err)
	p.Write(name, strings.Replace(p.Read(name), old, replacement, 1))
	must(p.T, os.Chtimes(p.path(name), before.ModTime(), before.ModTime()))
}

func TestIndexSeesEveryChange(t *testing.T) {
	move := func(from, to string) func(indexed) {
		return func(p indexed) { must(p.T, os.Rename(p.path(from), p.path(to))) }
	}
	remove := func(name string) func(indexed) { return func(p indexed) { must(p.T, os.RemoveAll(p.path(name))) } }
	for name, c := range map[string]struct {
		change func(indexed)
		want   string
	}{
		"edit of the same size and time": {func(p indexed) { p.sneak("cubes/group/plain/manifest.mjs", "a1", "a2") }, "a2 b1 c1"},
		"edited import":                  {func(p indexed) { p.Write("lib/id.mjs", `export default "b2";`) }, "a1 b2 c1"},
		"edited import of an import":     {func(p indexed) { p.sneak("lib/id.json", "b1", "b2") }, "a1 b2 c1"},
		"added cube":                     {func(p indexed) { p.cube("group/plain/deep/d1", `export default { name: "D" };`) }, "a1 b1 c1 d1"},
		"moved cube":                     {move("cubes/c1", "cubes/group/c2"), "a1 b1 c2"},
		"hidden folder":                  {move("cubes/group", "cubes/.group"), "b1 c1"},
		"replaced manifest":              {move("cubes/c1/manifest.mjs", "cubes/group/plain/manifest.mjs"), "b1 plain"},
		"removed cube":                   {remove("cubes/group/plain"), "b1 c1"},
		"removed script":                 {remove("cubes/c1/deploy.py"), "a1 b1"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newIndexed(t)
			p.expect("a1 b1 c1")
			c.change(p)
			p.expect(c.want)
			p.warm()
			p.expect(c.want)
		})
	}
}

func TestIndexSeesAnImportResolveElsewhere(t *testing.T) {
	p := newIndexed(t)
	install := func(folder, id string) {
		p.Write(folder+"/package.json", `{"type": "module", "main": "one.js"}`)
		p.Write(folder+"/one.js", `export default "`+id+`-one";`)
		p.Write(folder+"/two.js", `export default "`+id+`-two";`)
	}
	link := func(target string) {
		_ = os.Remove(p.path("node_modules/ids"))
		must(t, os.Symlink(target, p.path("node_modules/ids")))
	}
	install("node_modules/.store/1", "v1")
	install("node_modules/.store/2", "v2")
	link(".store/1")
	p.cube("user", `import id from "ids"; export default { id, name: "U" };`)
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() {}, "v1-one"},
		{func() { link(".store/2") }, "v2-one"},
		{func() { p.sneak("node_modules/.store/2/package.json", "one", "two") }, "v2-two"},
		{func() { install("cubes/node_modules/ids", "nearer") }, "nearer-one"},
	} {
		step.change()
		p.expect("a1 b1 c1 " + step.want)
		p.warm()
	}
}

func TestIndexSeesWhatAManifestReads(t *testing.T) {
	for name, expression := range map[string]string{
		"variable":       `process.env.STAGE ?? "unset"`,
		"all variables":  `({ STAGE: "unset", ...process.env }).STAGE`,
		"presence":       `"STAGE" in process.env ? "set" : "unset"`,
		"file":           `fs.readFileSync(new URL("../../stage", import.meta.url), "utf8")`,
		"new file":       `fs.existsSync(new URL("../../flag", import.meta.url)) ? "set" : "unset"`,
		"dynamic import": `(await import("../../stage.mjs")).default`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newIndexed(t)
			p.Write("stage", "unset")
			p.Write("stage.mjs", `export default "unset";`)
			p.cube("reader", `import fs from "node:fs"; export default { id: `+expression+`, name: "R" };`)
			p.warm()
			p.expect("a1 b1 c1 unset")
			p.Env = append(p.Env, "STAGE=set")
			p.Write("stage", "set")
			p.Write("stage.mjs", `export default "set";`)
			p.Write("flag", "")
			p.expect("a1 b1 c1 set")
		})
	}
}

func TestIndexSeesANewSecretOfAnUnplannedCube(t *testing.T) {
	p := newIndexed(t)
	p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "env": {"KEY2": "hunter2"}}`)
	p.cube("vault", `import { z } from "zod"; export default { name: "V", secrets: ["KEY1"], schema: z.object({ KEY1: z.string(), KEY2: z.string() }) };`)
	p.warm()
	shown := func() bool { return strings.Contains(p.Run(0, "a1", "--host", "@local", "-n").Stdout, "KEY2") }
	before := shown()
	p.sneak("cubes/vault/manifest.mjs", "KEY1", "KEY2")
	if after := shown(); !before || after {
		t.Errorf("the key reached the cube: %t before it was a secret, %t after", before, after)
	}
}

func TestDamagedCacheOnlyCostsTime(t *testing.T) {
	harness.Need(t, "pyinfra")
	p := newIndexed(t)
	p.Run(0, "a1", "--host", "@local")
	cache := p.path("../.home/.cache/nopy")
	for name, damage := range map[string]func(text []byte) []byte{
		"emptied": func([]byte) []byte { return nil },
		"cut":     func(text []byte) []byte { return text[:len(text)/2] },
		"altered": func(text []byte) []byte {
			return []byte(strings.NewReplacer("a1", "a9", "python", "pythox").Replace(string(text)))
		},
	} {
		var damaged []string
		must(t, filepath.WalkDir(cache, func(path string, entry os.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(path, ".pyc") {
				return err
			}
			text, _ := os.ReadFile(path)
			damaged = append(damaged, entry.Name())
			return os.WriteFile(path, damage(text), 0o600)
		}))
		t.Log(name, damaged)
		if !slices.ContainsFunc(damaged, func(file string) bool { return strings.HasPrefix(file, "index") }) {
			t.Fatal("there was no index to damage")
		}
		p.expect("a1 b1 c1")
		p.Run(0, "a1", "--host", "@local")
		p.warm()
	}

	must(t, os.RemoveAll(cache))
	must(t, os.WriteFile(cache, nil, 0o400))
	p.Env = append(p.Env, "TMPDIR="+t.TempDir())
	p.expect("a1 b1 c1")
	p.Run(0, "a1", "--host", "@local")
}
