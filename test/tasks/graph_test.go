package tasks

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nopy/test/harness"
)

// recipe makes a product of its source's first line, $FLAVOUR, a value and other products. The file "trouble" can stop it half way.
const recipe = `name=$1 value=$2
shift 2
echo "$name" >> log
read -r text < "$name.in"
for supply; do read -r made < "$supply"; text="$text,$made"; done
if read -r victim signal < trouble && [ "$victim" = "$name" ]; then
  echo half > "$name.out"
  [ "$signal" ] || exit 1
  kill -s "$signal" "$nopy"
  while kill -0 "$nopy"; do sleep 0.01; done
  exit 1
fi
echo "$name($text,$FLAVOUR,$value)" > "$name.out"
`

// node is a task of a random graph.
type node struct {
	name  string
	needs []*node
	// A task that does not declare its product stands for one whose effect is elsewhere.
	gathers, declares, takesValue, asksInHook bool
}

func (n *node) product() string { return n.name + ".out" }

// supplies returns the products that the task is made of.
func (n *node) supplies() (files []string) {
	for _, needed := range n.needs {
		if needed.gathers {
			files = append(files, needed.supplies()...)
		} else if needed.declares {
			files = append(files, needed.product())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

// graph has each task behind those that it needs, which is the order in which the task "all" runs them.
type graph []*node

func drawGraph(random *rand.Rand) (g graph) {
	for i := range 5 + random.IntN(4) {
		next := &node{name: fmt.Sprint("t", i), gathers: i > 1 && random.IntN(4) == 0, takesValue: i == 0 || random.IntN(3) == 0}
		next.declares, next.asksInHook = random.IntN(4) > 0, random.IntN(4) == 0
		for _, earlier := range g {
			if random.IntN(5) < 2 || next.gathers && next.needs == nil {
				next.needs = append(next.needs, earlier)
			}
		}
		g = append(g, next)
	}
	return g
}

func (g graph) scripted() graph {
	return slices.DeleteFunc(slices.Clone(g), func(n *node) bool { return n.gathers })
}

func listOf(nodes []*node, format string) (text string) {
	for _, n := range nodes {
		text += fmt.Sprintf(format, n.name)
	}
	return text
}

func (g graph) nopyfile() (text string) {
	for _, n := range g {
		fields := "dependencies: [" + listOf(n.needs, "'%s', ") + "]"
		if n.asksInHook && !n.gathers {
			fields = "before: [" + listOf(n.needs, "({ exec }) => exec('%s'), ") + "]"
		}
		if !n.gathers {
			value := "-"
			if n.takesValue {
				value = "$VALUE"
				fields += ", schema: z.object({ VALUE: z.string() })"
			}
			if n.declares {
				fields += fmt.Sprintf(", generates: ['%s']", n.product())
			}
			fields += fmt.Sprintf(", sources: ['%s.in'], run: 'nopy=$PPID; set -- %[1]s %s %s; . ./recipe'", n.name, value, strings.Join(n.supplies(), " "))
		}
		text += fmt.Sprintf("{ id: '%s', %s },\n", n.name, fields)
	}
	return text + "{ id: 'all', dependencies: [" + listOf(g, "'%s', ") + "] }"
}

// world is a project with a model of what has to run in it.
type world struct {
	*harness.Project
	graph          graph
	random         *rand.Rand
	flavour, value string
	edits          int
	// succeeded holds what each task's last success had and made.
	succeeded map[string]string
}

func newWorld(p *harness.Project, g graph, random *rand.Rand) *world {
	p.Write("recipe", recipe)
	for _, task := range g.scripted() {
		p.Write(task.name+".in", "0\n")
	}
	return &world{Project: p, graph: g, random: random, flavour: "a", value: "x", succeeded: map[string]string{}}
}

type change int

const (
	edit change = iota
	sameBytes
	otherFlavour
	otherValue
	meddling
	nothing
)

func (w *world) pick() *node { return w.graph.scripted()[w.random.IntN(len(w.graph.scripted()))] }

func (w *world) change() change {
	task, chosen := w.pick(), change(w.random.IntN(int(nothing)+1))
	w.edits++
	switch chosen {
	case edit:
		w.Write(task.name+".in", fmt.Sprintln(w.edits))
	case sameBytes:
		w.Write(task.name+".in", w.Read(task.name+".in")+"# a comment\n")
	case otherFlavour:
		w.flavour = map[string]string{"a": "b", "b": "a"}[w.flavour]
	case otherValue:
		w.value = map[string]string{"x": "y", "y": "x"}[w.value]
	case meddling:
		if task.declares {
			w.Write(task.product(), "meddled\n")
		}
	case nothing:
	}
	return chosen
}

func (w *world) valueOf(task *node) string {
	if task.takesValue {
		return w.value
	}
	return "-"
}

// predict returns the tasks that have to run, up to the victim if that is among them.
func (w *world) predict(victim *node) (due []string, breaks bool) {
	made := map[string]string{}
	for _, task := range w.graph.scripted() {
		source := w.Read(task.name + ".in")
		text, _, _ := strings.Cut(source, "\n")
		for _, supply := range task.supplies() {
			text += "," + made[supply]
		}
		made[task.product()] = fmt.Sprintf("%s(%s,%s,%s)", task.name, text, w.flavour, w.valueOf(task))
		key, state := task.name, source+made[task.product()]
		if task.declares {
			key += w.valueOf(task)
		}
		if w.succeeded[key] == state && (!task.declares || w.Read(task.product()) == made[task.product()]+"\n") {
			continue
		}
		due = append(due, task.name)
		if task == victim {
			delete(w.succeeded, key)
			return due, true
		}
		w.succeeded[key] = state
	}
	return due, false
}

func (w *world) start(label string, due []string, jobs int) (status int) {
	w.Write("log", "")
	command := w.Command("all", "VALUE="+w.value, fmt.Sprint("--jobs=", jobs))
	command.Env = append(slices.Clip(w.Env), "FLAVOUR="+w.flavour, fmt.Sprint("TERM_SESSION_ID=", w.random.Int()))
	said, _ := command.CombinedOutput() // the status tells
	harness.Equal(w.T, "what ran"+label+"\n"+string(said), fmt.Sprint(logOf(w.Project)), fmt.Sprint(due))
	return command.ProcessState.ExitCode()
}

func logOf(p *harness.Project) []string { return slices.Sorted(strings.FieldsSeq(p.Read("log"))) }

// run expects a success, and returns the tasks that ran.
func (w *world) run(label string) []string {
	w.Write("trouble", "")
	due, _ := w.predict(nil)
	if status := w.start(label, due, 1+w.random.IntN(3)); status != 0 {
		w.T.Fatalf("exit status %d%s", status, label)
	}
	return due
}

// runAndBreak has one task fail, or interrupt or kill nopy, if that task has to run.
func (w *world) runAndBreak(label string) {
	victim := w.pick()
	w.Write("trouble", fmt.Sprintln(victim.name, []string{"", "TERM", "KILL"}[w.random.IntN(3)]))
	due, breaks := w.predict(victim)
	if status := w.start(label, due, 1); (status != 0) != breaks {
		w.T.Fatalf("exit status %d%s", status, label)
	}
}

// makeOracle builds the same graph with make, to which the environment and the value are files.
type makeOracle struct {
	*harness.Project
	graph graph
}

func newMakeOracle(t *testing.T, g graph) makeOracle {
	oracle := makeOracle{harness.NewProject(t), g}
	rules := "all:" + listOf(g.scripted(), " %s.out") + "\n"
	for _, task := range g.scripted() {
		valueFile, value := "", "-"
		if task.takesValue {
			valueFile, value = "value", "$(VALUE)"
		}
		supplies := strings.Join(task.supplies(), " ")
		rules += fmt.Sprintf("%[1]s.out: %[1]s.in flavour %[2]s %[3]s\n\tsh recipe %[1]s %[4]s %[3]s\n", task.name, valueFile, supplies, value)
	}
	oracle.Write("Makefile", rules)
	oracle.Write("recipe", recipe)
	oracle.Write("trouble", "")
	return oracle
}

// make brings the world's inputs over, and returns the tasks that make then runs.
func (o makeOracle) make(w *world) []string {
	inputs := map[string]string{"flavour": w.flavour, "value": w.value, "log": ""}
	for _, task := range o.graph.scripted() {
		inputs[task.name+".in"] = w.Read(task.name + ".in")
	}
	// All that is there gets one old date, so that no tick of the clock hides a change.
	files, err := filepath.Glob(filepath.Join(o.Dir, "*"))
	harness.Must(o.T, err)
	for _, path := range files {
		harness.Must(o.T, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
	for name, text := range inputs {
		if o.Read(name) != text {
			o.Write(name, text)
		}
	}
	command := exec.Command("make", "-r", "VALUE="+w.value)
	command.Dir, command.Env = o.Dir, append(slices.Clip(o.Env), "FLAVOUR="+w.flavour)
	if said, err := command.CombinedOutput(); err != nil {
		o.T.Fatalf("make: %v\n%s", err, said)
	}
	return logOf(o.Project)
}
