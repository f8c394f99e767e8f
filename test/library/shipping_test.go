//go:build library

package library

import (
	"crypto/rand"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nopy/test/harness"
)

// describeTree prints all that a release has of a folder: kinds, modes, owners, links and contents.
const describeTree = `export LC_ALL=C
	{ find . -printf '%p: %y %m %u:%g %l\0'; find . -type f -printf '%p: %n names\0' -exec sha256sum -z {} +; } | sort -z | cat -v | sed 's/\^@/\n/g'`

// describeReleases adds what only tells that a file was touched.
const describeReleases = `find . -printf '%p %i %T@ %C@\n' | sort | cksum;` + describeTree

var oddNames = []string{
	"a", "b", "lib", "-rf", "--null", "two  .", " ", "line\nbreak", `back\nslash`, "it's \"$(x)\"", "*", "ünï", "\xff\xfe", "base", "dropped",
	strings.Repeat("long", 40),
}

// randomTree is a folder beside nopy that changes by chance, and has only the modes that a release has.
type randomTree struct {
	*host
	*mathrand.Rand
	root string
}

// pick returns one of the entries that a test accepts, or "".
func (r randomTree) pick(accepts func(os.DirEntry) bool) string {
	var paths []string
	harness.Must(r.T, filepath.WalkDir(r.root, func(path string, entry os.DirEntry, err error) error {
		if err == nil && path != r.root && accepts(entry) {
			paths = append(paths, path)
		}
		return err
	}))
	if paths == nil {
		return ""
	}
	return paths[r.IntN(len(paths))]
}

// clearedPath returns a place for a new entry, and takes away whatever was there.
func (r randomTree) clearedPath() string {
	folder := r.pick(os.DirEntry.IsDir)
	if folder == "" || r.IntN(3) == 0 {
		folder = r.root
	}
	path := filepath.Join(folder, oddNames[r.IntN(len(oddNames))])
	harness.Must(r.T, os.RemoveAll(path))
	return path
}

// content often repeats, on either side of the size from which the host copies a file that has moved.
func (r randomTree) content() []byte {
	return []byte(strings.Repeat(strconv.Itoa(r.IntN(6)), []int{0, 10, 5000, 5000}[r.IntN(4)]))
}

func (r randomTree) change() {
	file := r.pick(func(entry os.DirEntry) bool { return entry.Type().IsRegular() })
	anything := r.pick(func(os.DirEntry) bool { return true })
	mode := []os.FileMode{0o644, 0o755}[r.IntN(2)]
	switch choice := r.IntN(12); {
	case choice < 4 || file == "":
		harness.Must(r.T, os.WriteFile(r.clearedPath(), r.content(), mode))
	case choice < 6:
		harness.Must(r.T, os.Mkdir(r.clearedPath(), 0o755))
	case choice == 6:
		harness.Must(r.T, os.Symlink([]string{"a", "lib", "."}[r.IntN(3)], r.clearedPath()))
	case choice == 7:
		harness.Must(r.T, os.WriteFile(file, r.content(), mode))
	case choice == 8:
		harness.Must(r.T, os.Chmod(file, mode))
	case choice == 9:
		harness.Must(r.T, os.RemoveAll(anything))
	default:
		aside := filepath.Join(r.home, "aside")
		harness.Must(r.T, os.Rename(anything, aside))
		harness.Must(r.T, os.Rename(aside, r.clearedPath()))
	}
}

// meddling is what a person, or an application that was let in, does to the entry $f of the active release.
var meddling = []struct{ kind, script string }{
	{"f", `cp -p "$f" /tmp/was; tr 0-5 1-6 </tmp/was >"$f"; touch -r /tmp/was "$f"`},
	{"f", `chmod 4755 "$f"`},
	{"f", `chmod 600 "$f"`},
	{"f", `chown shop:shop "$f"`},
	{"f", `chgrp shop "$f"`},
	{"f", `rm "$f"`},
	{"f", `mv "$f" "/srv/$$"; ln -s "/srv/$$" "$f"`},
	{"f", `ln "$f" "$f.also"; mkfifo "$f.pipe"`},
	{"d", `chown -R shop "$f"; echo log >"$f/log"`},
	{"d", `chmod 700 "$f"; echo dump >"$f/dump"`},
}

func (r randomTree) meddle() {
	m := meddling[r.IntN(len(meddling))]
	r.sh(fmt.Sprintf(`cd /opt/shop/current
		count=$(find tree -type %[1]s -printf . | wc -c)
		[ "$count" != 0 ] || exit 0
		find tree -type %[1]s -print0 | sort -z | sed -zn "$((%[2]d %% count + 1))p" | xargs -0 sh -ec 'f=$1; %[3]s' sh`, m.kind, r.IntN(1000), m.script))
}

// expectShipped checks that the staged release equals the folder "app".
func (h *host) expectShipped() {
	h.Helper()
	h.expect("cd /opt/shop/next/release;"+describeTree, local(h.T, "sh", "-ec", `cd "$0";`+describeTree, filepath.Join(h.home, "app")))
}

func TestEachReleaseEqualsItsSource(t *testing.T) {
	h := boot(t, "root")
	tree := randomTree{h, mathrand.New(mathrand.NewPCG(27, 1)), filepath.Join(h.home, "app/tree")}
	harness.Must(t, os.MkdirAll(tree.root, 0o755))
	for range 40 {
		tree.change()
	}
	earlier := map[string]string{}
	for round := range 8 {
		h.writeApp(fmt.Sprint("round ", round))
		local(t, "find", tree.root, "-type", "l", "!", "-exec", "test", "-e", "{}", ";", "-exec", "ln", "-sfn", ".", "{}", ";")
		h.ends("changed", release("KEEP=20")...)
		h.expectShipped()
		for range 4 {
			tree.meddle()
		}
		for _, name := range slices.Sorted(maps.Keys(earlier)) {
			h.expect("cd /opt/shop/releases/"+name+";"+describeReleases, earlier[name])
		}
		earlier[h.activeRelease()] = h.sh("cd /opt/shop/current;" + describeReleases)
		for range 12 {
			tree.change()
		}
	}
}

// receives returns the kB that reach the host during an action.
func (h *host) receives(action func()) int {
	h.Helper()
	count := func() int { return must(strconv.Atoi(h.sh("cat /sys/class/net/eth0/statistics/rx_bytes"))) }
	before := count()
	action()
	return (count() - before) / 1000
}

func TestOnlyWhatDiffersIsSent(t *testing.T) {
	h := boot(t, "admin")
	app := filepath.Join(h.home, "app")
	ships := func(leastKB, mostKB int, args ...string) {
		h.Helper()
		if kB := h.receives(func() { h.ends("changed", release(args...)...) }); kB < leastKB || kB > mostKB {
			h.Errorf("%d kB were sent, want %d to %d", kB, leastKB, mostKB)
		}
		h.expectShipped()
	}

	h.Log("a release has the name that earlier versions gave it")
	h.writeApp("one")
	h.ends("changed", release()...)
	h.expect("ls /opt/shop/releases", "6be22dff6614")

	h.Log("a large file is sent once, wherever it moves")
	large := make([]byte, 3e6)
	_, _ = rand.Read(large) // it cannot fail
	writeFile(t, app+"/assets/large", string(large))
	ships(3000, 4000)
	h.writeApp("two")
	ships(0, 500)
	local(t, "mv", app+"/assets", app+"/static")
	local(t, "chmod", "644", app+"/static/large")
	ships(0, 500)

	h.Log("from an archive, with no staged release to start from")
	h.writeApp("three")
	local(t, "tar", "-czf", app+".tgz", "-C", app, ".")
	h.sh("rm /opt/shop/next/release")
	ships(0, 500, "SOURCE=app.tgz")

	h.Log("a run that is killed while the host copies")
	h.writeApp("four")
	h.keeps("ls /opt/shop/releases; cd /opt/shop/current;"+describeReleases, func() { h.cutShort("tar", "kept", release()...) })
	ships(0, 500)
	h.expect("find /opt/shop/releases -maxdepth 1 -name '.*'", "")

	h.Log("a file that changes on the host between its hashing and its copying")
	h.writeApp("five")
	h.put("/usr/local/sbin/comm", "#!/bin/sh\necho more >>/opt/shop/current/static/large; rm $0; exec /usr/bin/comm \"$@\"")
	h.keeps("ls -A /opt/shop/releases", func() { h.refuses("the new release differs from SOURCE", release()...) })
	ships(3000, 4000)

	h.Log("an archive with a file below a link")
	local(t, "sh", "-ec", `cd "$0"; tar -cf ../below.tar static/large; mv static ..; ln -s /srv static; tar -rf ../below.tar static`, app)
	h.refuses("has entries below it, but is no folder", release("SOURCE=below.tar")...)
}

func TestWhatIsNotShipped(t *testing.T) {
	h := boot(t, "root")
	project := filepath.Join(h.home, "project")
	ship := func(more ...string) []string {
		return append(release(append(more, "ACTIVATE=false")...), "-C", project)
	}
	const shipped = "cd /opt/shop/next/release; find . ! -type d | sort | xargs"
	for path, content := range map[string]string{
		".nopyrc.json": `{"envFiles": ["local.env"], "secretSources": {"A": {"file": "keys/a"}}}`,
		".nopyrc.production.json": "\ufeff" + `{"envFiles": ["production.env"],
			"secretSources": {"A": {"file": "linked"}, "B": {"command": ["cat", "keys/b"]},
			"D": {"command": ["sh", "-c", "cat <'keys/d e'|head"]}}}`,
		"local.env": "C=1", "production.env": "C=2", "keys/a": "secret a", "keys/b": "secret b", "keys/c": "secret c",
		"keys/d e": "secret d", "dist/a": "no secret", "dist/lib/page": "", "store/dep": "",
	} {
		writeFile(t, filepath.Join(project, path), content)
	}
	local(t, "ln", "-s", "keys/c", project+"/linked")

	h.Log("the secret files of each profile: from a folder, from an archive, and by a printed script")
	h.says("changed", "not shipped, as secretSources or envFiles names them: keys/a, keys/b", ship("SOURCE=.")...)
	h.expect(shipped, "./dist/a ./dist/lib/page ./store/dep")
	local(t, "tar", "-cf", h.home+"/all.tar", "-C", project, "dist", "keys/a", "keys/b", "local.env", "production.env")
	h.ends("changed", ship("SOURCE=../all.tar")...)
	h.expect(shipped, "./dist/a ./dist/lib/page")
	printer := without("--json", h.command(append(ship("SOURCE=."), "--print-only")...))
	script := exec.Command("sh", "-c", string(must(printer.Output())))
	script.Env = printer.Env
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	h.expect(shipped, "./dist/a ./dist/lib/page ./store/dep")
	writeFile(t, project+"/.nopyrc.broken.json", "{")
	h.refuses("cannot read "+project+"/.nopyrc.broken.json", ship("SOURCE=.")...)

	h.Log("links")
	link := func(target, path string) { local(t, "ln", "-sfn", target, project+"/dist/"+path) }
	link("..", "lib/top")
	link("/etc/absent", "absolute")
	link("../storage/public", "lib/public")
	h.ends("changed", ship("SOURCE=dist", "SHARED_PATHS=storage")...)
	h.expect(shipped, "./a ./absolute ./lib/page ./lib/public ./lib/top ./storage")
	for target, fault := range map[string]string{
		"../store/dep": "out of the release", "lib/top/../dist/a": "out of the release", "a/": "to nothing", "b": "to nothing", "dep": "in a circle",
	} {
		link(target, "dep")
		h.refuses(fmt.Sprintf("dep -> %s in %s/dist leads %s", target, project, fault), ship("SOURCE=dist", "SHARED_PATHS=storage")...)
	}
}
