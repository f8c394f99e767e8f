package tasks

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nopy/test/harness"
)

// pipeline lists each folder's files with their contents, and then joins the lists.
const pipeline = `...['a', 'b'].map((id) => ({
		id, sources: [id + '/**', '!**/*.skip'], generates: ['out/' + id + '.*'],
		run: 'echo "$0" >> log; mkdir -p out; find "$0" -type f ! -name "*.skip" | sort > "out/$0.names"; xargs cat < "out/$0.names" > "out/$0.text"',
	})),
	{ id: 'join', dependencies: ['a', 'b'], sources: ['out/*.text'], generates: ['joined'], run: 'echo join >> log; cat out/*.text > joined' }`

// model is what a clean build makes of the files.
type model map[string]string

func (m model) products() map[string]string {
	products := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if !strings.HasSuffix(name, ".skip") {
			products["out/"+name[:1]+".names"] += name + "\n"
			products["out/"+name[:1]+".text"] += m[name]
		}
	}
	products["joined"] = products["out/a.text"] + products["out/b.text"]
	return products
}

// inputsOf returns all that decides whether a task has to run.
func (m model) inputsOf(task string) string {
	if products := m.products(); task == "join" {
		return products["out/a.text"] + "\x00" + products["out/b.text"]
	}
	own := maps.Clone(m)
	maps.DeleteFunc(own, func(name, _ string) bool { return name[:1] != task || strings.HasSuffix(name, ".skip") })
	return fmt.Sprint(own)
}

func (m model) meddle(p *harness.Project, random *rand.Rand) {
	pick := func(names ...string) string { return names[random.IntN(len(names))] }
	path := func(name string) string { return filepath.Join(p.Dir, name) }
	name, fresh := pick(slices.Sorted(maps.Keys(m))...), pick("a", "b")+pick("/", "/deep/")+pick("x", "y", "z")+pick("", "", ".skip")
	info, err := os.Stat(path(name))
	harness.Must(p.T, err)
	switch action := random.IntN(7); {
	case action == 0:
		m[fresh] = pick("1", "2", "33")
		p.Write(fresh, m[fresh])
	case action == 1: // the same size and time
		m[name] = strings.Repeat(pick("4", "5"), len(m[name]))
		p.Write(name, m[name])
		err = os.Chtimes(path(name), time.Time{}, info.ModTime())
	case action == 2:
		err = os.Chtimes(path(name), time.Time{}, time.Now().Add(time.Duration(random.IntN(200)-100)*time.Hour))
	case action == 3:
		os.Remove(path(pick(slices.Sorted(maps.Keys(m.products()))...)))
	case action == 4:
		p.Write(pick(slices.Sorted(maps.Keys(m.products()))...), "meddled")
	case strings.HasSuffix(name, "keep") || name == fresh:
	case action == 5:
		delete(m, name)
		err = os.Remove(path(name))
	default:
		p.Write(fresh, "")
		m[fresh] = m[name]
		delete(m, name)
		err = os.Rename(path(name), path(fresh))
	}
	harness.Must(p.T, err)
}

func TestProductsEqualACleanBuildsAndNothingRunsNeedlessly(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p, random := withTasks(t, pipeline), rand.New(rand.NewPCG(seed, 15))
			files, builtFrom, built := model{"a/keep": "0", "b/keep": "0"}, map[string]string{}, map[string]string{}
			p.Write("a/keep", "0")
			p.Write("b/keep", "0")
			for round := range 40 {
				var want []string
				for task, products := range map[string][]string{"a": {"out/a.names", "out/a.text"}, "b": {"out/b.names", "out/b.text"}, "join": {"joined"}} {
					if files.inputsOf(task) != builtFrom[task] || slices.ContainsFunc(products, func(name string) bool { return p.Read(name) != built[name] }) {
						want = append(want, task)
					}
					builtFrom[task] = files.inputsOf(task)
				}
				p.Write("log", "")
				p.Run(0, "join", "--jobs", fmt.Sprint(1+random.IntN(2)))
				harness.Equal(t, fmt.Sprint("what ran in round ", round), fmt.Sprint(slices.Sorted(strings.FieldsSeq(p.Read("log")))), fmt.Sprint(slices.Sorted(slices.Values(want))))
				built = files.products()
				for name, text := range built {
					harness.Equal(t, fmt.Sprint(name, " in round ", round), p.Read(name), text)
				}
				if random.IntN(3) == 0 {
					time.Sleep(30 * time.Millisecond) // so that some rounds go by stamps, which must be older than the clock's tick
					p.Run(0, "join")
				}
				for range random.IntN(3) {
					files.meddle(p, random)
				}
			}
		})
	}
}

func TestRandomGraphsBuildWhatMakeDoesAndNothingNeedlessly(t *testing.T) {
	harness.Need(t, "make")
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 24))
			g := drawGraph(random)
			p := withTasks(t, g.nopyfile())
			w := newWorld(p, g, random)
			oracle := newMakeOracle(t, g)
			// The oracle has followed every run of nopy while this is true.
			inStep := true
			for round := range 20 {
				label := fmt.Sprint(" in round ", round, " of\n", g.nopyfile())
				change := w.change()
				if random.IntN(3) == 0 {
					w.runAndBreak(label)
					w.change()
					inStep = false
				}
				ran := w.run(label)
				remade := oracle.make(w)
				for _, task := range g.scripted() {
					harness.Equal(t, task.product()+label, p.Read(task.product()), oracle.Read(task.product()))
				}
				switch {
				case !inStep || change == meddling:
				case change == sameBytes && !isSubset(ran, remade), change != sameBytes && !slices.Equal(ran, remade):
					t.Fatalf("nopy ran %v, and make %v%s", ran, remade, label)
				}
				inStep = true
			}
			clean := newMakeOracle(t, g)
			clean.make(w)
			for _, task := range g.scripted() {
				harness.Equal(t, task.product()+" of a clean build", p.Read(task.product()), clean.Read(task.product()))
			}
		})
	}
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}

func TestASourceThatWasJustDatedInTheFutureIsNoChangeDuringTheRun(t *testing.T) {
	p := withTasks(t, `{ id: 'unpack', run: 'touch -t 209901010000 source' },
		{ id: 'build', dependencies: ['unpack'], sources: ['source'], run: 'echo built >> log' }`)
	p.Run(0, "build")
	p.Run(0, "build")
	harness.Equal(t, "runs", p.Read("log"), "built\n")
}
