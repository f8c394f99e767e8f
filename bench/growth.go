package main

import (
	"fmt"
	"slices"
	"strings"
)

// tenfold compares a plan with one of ten times its size, with no cache and with a warm one.
func tenfold(w *workspace, unit string, few int, plan func(size int) *runner) trial {
	var t trial
	for _, size := range []int{few, 10 * few} {
		warm := plan(size)
		warm.name = fmt.Sprintf("nopy -n, %d %ss", size, unit)
		cold := *warm
		t.runners = append(t.runners, w.cold(&cold), warm) // the cold run leaves the cache for the next
	}
	for i, cache := range []string{"no cache", "warm"} {
		small, large := t.runners[i], t.runners[i+2]
		t.targets = append(t.targets, atMost(fmt.Sprintf("time per %s, large over small, %s", unit, cache), "x", growth, func() float64 {
			return large.median(wall) / 10 / small.median(wall)
		}))
	}
	return t
}

func (c catalogue) dryRun(steps int, words ...string) *runner {
	return c.command("", prints(fmt.Sprintf(`(?m)^%d steps on `, steps)), slices.Concat([]string{"nopy", "install", "-D", "-n"}, words)...)
}

// moreHosts gives each host a value of its own, so that no answer serves two.
func moreHosts(w *workspace) trial {
	const steps = 10
	return tenfold(w, "host", w.size(200, 2), func(hosts int) *runner {
		c := newCatalogue(w, fmt.Sprint("hosts-", hosts), steps, steps)
		hostEnv := map[string]any{}
		for n := 1; n <= hosts; n++ {
			hostEnv[fmt.Sprint("host-", n)] = map[string]string{"ROOT": fmt.Sprint("/srv/", n)}
		}
		c.writeJSON(".nopyrc.json", map[string]any{"cubeDirs": []string{"cubes"}, "hostEnv": hostEnv})
		return c.dryRun(hosts*steps, c.goal(), "--host", "host-*")
	})
}

// moreSteps has a task for each file, and one that gathers them.
func moreSteps(w *workspace) trial {
	var peers []*runner
	t := tenfold(w, "step", w.size(2000, 5), func(steps int) *runner {
		c := catalogue{w: w, folder: fmt.Sprint("steps-", steps)}
		var nopyfile, taskfile strings.Builder
		var names []string
		for n := 1; n < steps; n++ {
			names = append(names, fmt.Sprint("t", n))
			spellings := chore{name: names[n-1], script: fmt.Sprintf("cp in/%d out", n)}.spellings()
			nopyfile.WriteString(spellings["nopyfile.mjs"])
			taskfile.WriteString(spellings["Taskfile.yml"])
		}
		w.write(c.path("nopyfile.mjs"), fmt.Sprintf("export default [\n%s  { id: 'all', dependencies: ['%s'] },\n];\n", &nopyfile, strings.Join(names, "', '")))
		w.write(c.path("Taskfile.yml"), fmt.Sprintf("version: '3'\ntasks:\n%s  all:\n    deps: [%s]\n", &taskfile, strings.Join(names, ", ")))
		c.writeJSON(".nopyrc.json", map[string]any{"builtinCubes": false})
		peers = append(peers, c.command(fmt.Sprintf("task --dry, %d steps", steps), occurs("cp in/", steps-1), "task", "--dry", "all"))
		return c.dryRun(steps, "all")
	})
	t.targets = append(t.targets, faster(t.runners[1], peers[0], overDryRun), faster(t.runners[3], peers[1], overDryRun))
	t.runners = append(t.runners, peers...)
	return t
}

const peersTasks = `import { output } from '@bitsquare/nopy';
import { z } from 'zod';

export default [
  { id: 'address', remote: true, run: 'true', outputs: { IP: 'hostname -i' } },
  { id: 'peers', remote: true, run: 'echo "$PEERS"', schema: z.object({ PEERS: z.array(z.string()) }) },
  { id: 'mesh', dependencies: () => [['address', {}, { on: 'all' }], ['peers', { PEERS: output('address.IP') }, { on: 'all' }]] },
];
`

func moreOutputs(w *workspace) trial {
	return tenfold(w, "host", w.size(200, 2), func(hosts int) *runner {
		c := catalogue{w: w, folder: fmt.Sprint("outputs-", hosts)}
		w.write(c.path("nopyfile.mjs"), peersTasks)
		c.writeJSON(".nopyrc.json", map[string]any{"builtinCubes": false, "groups": map[string]any{"all": map[string]any{"hosts": []string{fmt.Sprintf("host-[1:%d]", hosts)}}}})
		return c.dryRun(2*hosts+1, "mesh")
	})
}
