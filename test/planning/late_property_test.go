package planning

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"nopy/test/harness"
)

// writeBranchingTasks writes tasks whose hooks branch on V, or pass it on. Each logs its id and its V.
func writeBranchingTasks(p *harness.Project, random *rand.Rand) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	const size = 4
	var tasks []string
	for n := range size {
		requests := func() string {
			var all []string
			for range random.IntN(min(3, size-n)) {
				condition := pick("true", "true", "true", "v.V", "v.V === 'primary'", "v.V !== 'replica'", "/^prim/.test(v.V)", "`${v.V}`.length > 7", "['', 'replica'].includes(v.V)")
				value := pick("'fixed'", "'fixed'", "v.V", "v.V", "`in-${v.V}`", "v.V || 'none'", "v.V === 'primary' ? 'rw' : 'ro'")
				all = append(all, fmt.Sprintf("%s && ['t%d', { V: %s, FROM: `${v.FROM}-%d` }]", condition, n+1+random.IntN(size-n-1), value, random.Uint32()))
			}
			return "[" + strings.Join(all, ", ") + "]"
		}
		hook := func() string {
			return "[({ exec }, v) => " + requests() + ".filter(Boolean).forEach((request) => exec(...request))]"
		}
		tasks = append(tasks, fmt.Sprintf(`{ id: 't%d', schema: z.object({ V: z.string()%s, FROM: z.string().default('top') }), run: 'echo "$FROM t%[1]d $V" >> log',
			before: %[3]s, dependencies: (v) => %s, after: %s }`, n, pick("", "", ".trim()"), hook(), requests(), hook()))
	}
	p.Write("nopyfile.mjs", `import { output } from '@bitsquare/nopy-cubes'; import { z } from 'zod';
		export default [
			{ id: 'source', run: 'echo "V=\'$(cat value)\'" > .env', outputs: { V: 'cat value' } },
			{ id: 'by-output', dependencies: ['source', ['t0', { V: output('source.V') }]] },
			`+strings.Join(tasks, ",\n")+"];")
}

func TestRunWithALateValueDoesWhatItWouldWithThatValueOrStopsFirst(t *testing.T) {
	t.Parallel()
	finished, stopped := 0, 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 7))
		p := harness.NewProject(t)
		p.Write(".nopyrc.json", `{"envFiles": [".env"]}`)
		writeBranchingTasks(p, random)
		value := []string{"primary", "replica", "", " primary "}[random.IntN(4)]
		p.Write("value", value)
		lines := func() []string {
			defer p.Write("log", "")
			return slices.Collect(strings.Lines(p.Read("log")))
		}
		p.Run(0, "t0", "t0.V="+value)
		want := lines()
		for _, line := range [][]string{{"by-output"}, {"source", "t0"}} {
			p.Write(".env", "V=replica\n")
			result := p.Try(line...)
			got := lines()
			switch {
			case result.Status == 0 && slices.Equal(got, want):
				finished++
			case result.Status == 1 && len(got) < len(want) && slices.Equal(got, want[:len(got)]) && strings.Contains(result.Stderr, "with the real value of V"):
				stopped++
			default:
				t.Fatalf("seed %d: nopy %s with %q: exit status %d after\n%s\nwhere the value from the start gives\n%s\n%s", seed, line, value, result.Status, got, want, result.Stderr)
			}
		}
	}
	if finished < 20 || stopped < 20 {
		t.Errorf("%d runs finished and %d stopped, which says too little of one of them", finished, stopped)
	}
}
