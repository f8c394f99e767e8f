// Package oracle holds the planner to a released nopy, on generated projects. The golden file has what that
// release planned for the first seeds. To compare with it directly, on many more:
//
//	go test ./test/oracle -released /path/to/nopy -seeds 2000
//
// With -update as well, the golden file is written from it.
package oracle

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"nopy/test/harness"
)

var (
	released = flag.String("released", "", "a released nopy to compare with")
	seeds    = flag.Int("seeds", 24, "how many projects to generate")
	update   = flag.Bool("update", false, "write the golden file from the released nopy")
)

const goldenFile = "testdata/golden.txt"

func TestMain(m *testing.M) { harness.Main(m) }

// observation is what one command line planned: its steps with their ids and values, and its session.
type observation struct {
	line, plan string
	// isOutranked marks a KEY=value that a parameter outranks, which the release let pass.
	isOutranked bool
}

// observe runs a seed's first run, and replays of it with other values, hosts and limits.
func observe(t *testing.T, binary string, seed uint64) (all []observation) {
	p := harness.NewProject(t)
	p.Env = append(p.Env, "NOPY_SECRET_TOKEN=zq7zq8")
	plan := func(session string, arguments ...string) (isPlanned bool) {
		command := p.Command(append(arguments, "-n", "--json", "-s", session)...)
		command.Path = binary
		printed, err := command.Output()
		seen := observation{strings.Join(arguments, " "), "refused", strings.Contains(string(printed), " passes its own ")}
		if err == nil {
			seen.plan = stepsIn(string(printed)) + recorded(p.Read(session))
		}
		all = append(all, seen)
		return err == nil
	}
	first := newProject(p, seed)
	if !plan("first.json", first...) {
		first = first[:len(first)-2] // the targets may leave no step for --host
		if all[0].isOutranked || !plan("first.json", first...) {
			return all
		}
	}
	plan("other.json", append(first, "--limit", "w1")...)
	for _, replay := range []string{"", "ON=false", "c0.N=5", "c0.V=z", "--host new,w1", "--limit w2"} {
		plan("other.json", strings.Fields("-l first.json "+replay)...)
	}
	p.Write("typed.json", asTyped(p.Read("first.json")))
	plan("other.json", "-l", "typed.json")
	return all
}

func stepsIn(printed string) string {
	return gjson.Get(printed, `{"plan":plan.#.{step,variables,ifChanged,onFailure},differences,dump}|@pretty:{"width":200}`).Raw
}

func recorded(session string) string {
	return gjson.Get(session, `{cubes,hosts,otherHosts,leftOut,stages,env}|@pretty:{"width":200}`).Raw
}

// asTyped returns the first host's steps as the TypeScript nopy would have recorded them, with no word of who asked.
func asTyped(session string) string {
	host := gjson.Get(session, "hosts.0").String()
	var cubes []json.RawMessage
	for _, step := range gjson.Get(session, "cubes").Array() {
		if own := step.Get("hosts"); !own.Exists() || strings.Contains(own.Raw, `"`+host+`"`) {
			cubes = append(cubes, json.RawMessage(step.Get("{key,variables}").Raw))
		}
	}
	typed, _ := sjson.Set(`{"auth": {"method": "ssh-key"}, "hosts": ["w1"]}`, "cubes", cubes)
	return typed
}

func (o observation) summary(seed uint64) string {
	if o.plan == "refused" {
		return fmt.Sprintf("%d: %s: refused\n", seed, o.line)
	}
	return fmt.Sprintf("%d: %s: %d steps, %.8x\n", seed, o.line, strings.Count(o.plan, `"step"`), sha256.Sum256([]byte(o.plan)))
}

func TestPlansAreThoseOfTheRelease(t *testing.T) {
	golden, err := os.ReadFile(goldenFile)
	harness.Must(t, err)
	summaries := make([]string, *seeds)
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				got := observe(t, harness.Binary, seed)
				if *released == "" {
					for _, seen := range slices.DeleteFunc(got, func(seen observation) bool { return seen.isOutranked }) {
						harness.Contains(t, "\n"+string(golden), "\n"+seen.summary(seed))
					}
					return
				}
				want := observe(t, *released, seed)
				for _, seen := range want {
					summaries[seed] += seen.summary(seed)
				}
				compare(t, got, want)
			})
		}
	})
	if *update {
		harness.Must(t, os.WriteFile(goldenFile, []byte(strings.Join(summaries, "")), 0o644))
	}
}

func compare(t *testing.T, got, want []observation) {
	for i := range min(len(got), len(want)) {
		if got[i] == want[i] || got[i].isOutranked {
			continue
		}
		now, then := strings.Split(got[i].plan+"\n", "\n"), strings.Split(want[i].plan+"\n", "\n")
		line := 0
		for now[line] == then[line] {
			line++
		}
		around := func(lines []string) string {
			return strings.Join(slices.Clip(lines[max(0, line-3):min(len(lines), line+3)]), "\n")
		}
		t.Fatalf("nopy %s\nnow:\n%s\nin the release:\n%s", want[i].line, around(now), around(then))
	}
}
