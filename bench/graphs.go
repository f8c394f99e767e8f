package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// recording times runs of many steps that do nothing, so all that is left is nopy's own scheduling and journal.
func recording(w *workspace) trial {
	steps, few := w.size(100, 5), w.size(200, 2)
	c := newCatalogue(w, "project", steps, steps)
	for _, cube := range c.cubes { // with no schema, planning takes little of the time
		w.write(c.path(cube.folder(), "manifest.mjs"), cube.fill("export default { name: '<name>', dependencies: [<needs>] };"))
	}
	var t trial
	seconds := map[int][]float64{}
	for _, hosts := range []int{few, 10 * few} {
		r := c.command(fmt.Sprintf("plan, run and read back, %d hosts", hosts), func(outputFile string) error {
			output, err := os.ReadFile(outputFile)
			var done int
			var took float64
			_, _ = fmt.Sscan(string(output), &done, &took)
			if err == nil && done != hosts*steps {
				return fmt.Errorf("the journal has %d steps as done, not %d", done, hosts*steps)
			}
			seconds[hosts] = append(seconds[hosts], took)
			return err
		}, "stub", "-hosts", fmt.Sprint(hosts), c.goal())
		r.reset = func() error {
			return errors.Join(os.RemoveAll(c.path(".nopy")), os.RemoveAll(c.path(".nopy.history.json")))
		}
		t.runners = append(t.runners, r)
	}
	each := func(hosts int) float64 {
		return middle(slices.Sorted(slices.Values(seconds[hosts]))) / float64(hosts*steps)
	}
	t.targets = []target{
		atMost("running and recording a step", " µs", noTarget, func() float64 { return each(few) * 1e6 }),
		atMost("the same with ten times the hosts, over that", "x", growth, func() float64 { return each(10*few) / each(few) }),
	}
	return t
}

// stages plans the same steps as a plain target and as three stages.
func stages(w *workspace) trial {
	c, few := newCatalogue(w, "project", 20, 7), w.size(100, 2)
	var t trial
	for _, hosts := range []int{few, 10 * few} {
		pattern, targets := fmt.Sprintf("host-[1:%d]", hosts), map[string][]any{}
		for _, last := range []int{6, 13, 19} {
			targets["plain"] = append(targets["plain"], c.cubes[last].name())
			targets["staged"] = append(targets["staged"], []any{c.cubes[last].name(), struct{}{}, map[string]string{"on": "all"}})
		}
		profile := fmt.Sprint(hosts)
		c.writeJSON(".nopyrc."+profile+".json", map[string]any{"targets": targets, "groups": map[string]any{"all": map[string]any{"hosts": []string{pattern}}}})
		for _, words := range [][]string{{"plain", "--host", "all"}, {"staged"}} {
			r := c.command(fmt.Sprintf("%s, %d hosts", words[0], hosts), occurs("deploy.py", 20*hosts), append([]string{"nopy", "install", "-D", "-P", "--profile", profile}, words...)...)
			r.watchMemory = true
			t.runners = append(t.runners, r)
		}
	}
	small, plain, large := t.runners[1], t.runners[2], t.runners[3]
	t.targets = []target{
		atMost("time with stages over time without", "x", 1.5, func() float64 { return large.median(wall) / plain.median(wall) }),
		atMost("time per host, large fleet over small", "x", growth, func() float64 { return large.median(wall) / 10 / small.median(wall) }),
		atMost("own memory per host, large fleet over small", "x", growth, func() float64 { return large.median(ownMemory) / 10 / small.median(ownMemory) }),
	}
	t.warmUps = t.runners[:1]
	return t
}

func occurs(text string, times int) func(string) error {
	return func(outputFile string) error {
		output, err := os.ReadFile(outputFile)
		if count := strings.Count(string(output), text); err == nil && count != times {
			return fmt.Errorf("the output has %s %d times, not %d", text, count, times)
		}
		return err
	}
}
