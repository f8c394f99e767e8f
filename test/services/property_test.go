package services

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"nopy/test/harness"
)

// listing prints the name and the content of each file that find gives it.
const listing = ` | sort | while read -r file; do echo "$file $(cat "$file")"; done`

const pipeline = `
{ id: 'c', sources: ['src/**/*.c', 'keep'], generates: ['out/c'], run: 'mkdir -p out; sleep 0.03; find src -type f -name "*.c"` + listing + ` > out/c; sleep 0.03' },
{ id: 'all', sources: ['src', '!**/*.c', 'keep'], generates: ['out/all'], run: 'mkdir -p out; find src -type f ! -name "*.c"` + listing + ` > out/all; sleep 0.03' },
{ id: 'link', dependencies: ['c', 'all'], sources: ['keep'], generates: ['out/app'], run: 'cat out/c out/all > out/app' },
{ id: 'serve', service: true, dependencies: ['link'], run: 'echo $$ >> ../pids; cp out/app ../served; sleep 300 & echo $! >> ../pids; wait' },`

// editor changes the files below src at random.
type editor struct {
	running
	*rand.Rand
	edits int
}

func (e *editor) fresh() string {
	e.edits++
	return strconv.Itoa(e.edits)
}

func (e *editor) fileName() string { return e.fresh() + []string{".c", ".h"}[e.IntN(2)] }

// pick returns a file or a folder below src, or "".
func (e *editor) pick(folder bool) string {
	var found []string
	must(e.T, fs.WalkDir(os.DirFS(e.Dir), "src", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() == folder && path != "src" {
			found = append(found, path)
		}
		return err
	}))
	if found == nil {
		return ""
	}
	return found[e.IntN(len(found))]
}

func (e *editor) pause() { time.Sleep(time.Duration(e.IntN(4)*e.IntN(40)) * time.Millisecond) }

func (e *editor) change() {
	file, folder, place := e.pick(false), e.pick(true), "src"
	if other := e.pick(true); other != "" && e.IntN(3) > 0 {
		place = other
	}
	switch kind := e.IntN(10); {
	case kind == 0 && file != "":
		e.Write(file, e.fresh())
	case kind == 1 && file != "":
		e.replace(file, e.fresh())
	case kind == 2 && file != "":
		e.move(file, place+"/"+e.fileName())
	case kind == 3 && file != "":
		must(e.T, os.Remove(filepath.Join(e.Dir, file)))
	case kind == 4 && folder != "":
		must(e.T, os.RemoveAll(filepath.Join(e.Dir, folder)))
	case kind == 5 && folder != "": // another folder takes its name
		e.move(folder, "src/d"+e.fresh())
		e.Write(folder+"/deep/"+e.fileName(), e.fresh())
	case kind == 6:
		e.Write("../outside/deep/"+e.fileName(), e.fresh())
		e.move("../outside", place+"/d"+e.fresh())
	case kind == 7:
		e.Write(place+"/d"+e.fresh()+"/"+e.fileName(), e.fresh())
	default:
		e.Write(place+"/"+e.fileName(), e.fresh())
	}
}

func cleanBuild(p *harness.Project) string {
	clean := harness.NewProject(p.T)
	clean.Write("nopyfile.mjs", p.Read("nopyfile.mjs"))
	clean.Write("keep", "")
	must(p.T, os.CopyFS(clean.Dir+"/src", os.DirFS(p.Dir+"/src")))
	clean.Run(0, "link")
	return clean.Read("out/app")
}

func TestUnderAWatchTheProductsEndEqualToACleanBuilds(t *testing.T) {
	seeds := 6
	if more, err := strconv.Atoi(os.Getenv("NOPY_TEST_SEEDS")); err == nil {
		seeds = more
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := withTasks(t, pipeline)
			p.Write("keep", "")
			p.Write("src/first.c", "")
			e := &editor{running: start(p, "--watch", "serve", "--jobs", strconv.Itoa(1+seed%2)), Rand: rand.New(rand.NewPCG(uint64(seed), 25))}
			for range 5 {
				for range 1 + e.IntN(8) {
					e.change()
					e.pause()
				}
				if folder := e.pick(true); folder != "" && e.IntN(2) == 0 { // a change that leaves no trace
					e.move(folder, "../away")
					e.pause()
					e.move("../away", folder)
				}
				want := cleanBuild(p)
				e.until(fmt.Sprintf("the product of a clean build:\n%s", want), func() bool {
					return e.isIdle() && p.Read("out/app") == want && p.Read("../served") == want
				})
			}
			e.interrupt()
			expectGone(t, p.Read("../pids"))
		})
	}
}
