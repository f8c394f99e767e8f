package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// lockCost deploys with and without a lock and a journal.
func lockCost(cubes, hosts int, roundTrip time.Duration) func(*workspace) trial {
	return func(w *workspace) trial {
		d := newDeployment(w, w.size(cubes, 2), w.sshHosts(w.size(hosts, 1), roundTrip))
		d.writeJSON(".nopyrc.bare.json", map[string]any{"lock": "", "history": map[string]bool{"autoSave": false}, "hosts": d.hosts.names})
		full, bare := d.nopy(), d.nopy()
		bare.name, bare.args = "nopy with no lock or log", append(bare.args, "--profile", "bare")
		return d.repeated(d.trial([]*runner{full, bare},
			atMost("time with the lock and the log, over that without", "x", 1.05, func() float64 { return full.median(wall) / bare.median(wall) })))
	}
}

// logAnswers reads a folder in which one real run of many steps has been copied many times.
func logAnswers(w *workspace) trial {
	c, steps, runs := catalogue{w: w, folder: "project"}, w.size(1000, 10), w.size(100, 3)
	w.write(c.path("nopyfile.mjs"), fmt.Sprintf(`const steps = Array.from({ length: %d }, (_, n) => ({ id: 's' + n, remote: true, run: 'echo "$0"' }));
export default [...steps, { id: 'all', remote: true, dependencies: steps.map((step) => step.id) }];`, steps-1))
	deploy := c.command("deploy", func(string) error {
		first, _ := filepath.Glob(c.path(".nopy", "runs", "1-*"))
		for n := 2; n <= runs; n++ {
			w.note(os.CopyFS(c.path(".nopy", "runs", fmt.Sprint(n, "-copy")), os.DirFS(first[0])))
		}
		return w.err
	}, "nopy", "all", "--host", "@local")
	t := trial{runners: []*runner{
		c.command("nopy log", prints(fmt.Sprintf(`\A(.* changed .*\n){%d}\z`, runs)), "nopy", "log"),
		c.command("nopy log last", prints(fmt.Sprintf(`\n    s%d\n`, steps-2)), "nopy", "log", "last"),
		c.command("nopy log last CUBE", prints(`\n    s7\n\z`), "nopy", "log", "last", "s7"),
	}}
	for _, r := range t.runners {
		t.targets = append(t.targets, atMost("time of "+r.name, " ms", 50, func() float64 { return r.median(wall) * 1000 }))
	}
	t.warmUps = slices.Insert(t.runners, 0, deploy)
	return t
}
