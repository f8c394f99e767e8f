package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// recordCost deploys under the lock, with and without the record on the hosts. The journal goes with it, so this is an upper bound.
func recordCost(cubes, hosts int, roundTrip time.Duration) func(*workspace) trial {
	return func(w *workspace) trial {
		d := newDeployment(w, w.size(cubes, 1), w.sshHosts(w.size(hosts, 1), roundTrip))
		recorded, bare := d.nopy(), d.nopy()
		bare.name, bare.args = "nopy with no record", append(bare.args, "--no-save-history")
		return d.repeated(d.trial([]*runner{recorded, bare},
			atMost("time with the record, over that without", "x", 1.05, func() float64 { return recorded.median(wall) / bare.median(wall) })))
	}
}

// statusOfHosts reads hosts that have each had a few deploys.
func statusOfHosts(w *workspace) trial {
	c, on := catalogue{w: w, folder: "project"}, w.sshHosts(w.size(50, 4), 0)
	c.writeJSON(".nopyrc.json", map[string]string{"lock": filepath.Base(w.dir)})
	w.closers = append(w.closers, func() { _ = os.RemoveAll("/tmp/nopy-lock-" + filepath.Base(w.dir)) })
	w.write(c.path("nopyfile.mjs"), `export default [{ id: 'app', remote: true, run: 'true' }];`)
	var specs []string
	for _, name := range on.names {
		specs = append(specs, on.spec(name))
	}
	hosts := []string{"--host", strings.Join(specs, ","), "--ssh-key", on.keyFile, "--parallel", hostsAtOnce}
	nopy := func(name, output string, words ...string) *runner {
		return c.command(name, prints(output), slices.Concat([]string{"nopy", words[0]}, hosts, words[1:])...)
	}
	deploy := nopy("deploy", fmt.Sprintf(`Summary: %d changed`, len(specs)), "app")
	status := nopy("nopy status", fmt.Sprintf(`\A(\S+ +app +changed .*\n){%d}\z`, len(specs)), "status")
	exec := nopy("nopy exec", `\A\z`, "exec", "--", "true")
	return trial{warmUps: []*runner{deploy, deploy, deploy}, runners: []*runner{status, exec}, targets: []target{faster(status, exec, 1)}}
}
