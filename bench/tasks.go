package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"nopy/internal/stamp"
)

// chore is one task, which each runner's file spells in its own way.
type chore struct {
	name, script string
	// folder holds its sources, if it has any. Its product is then out/NAME.
	folder string
	files  []string
}

// chores is a project with the same tasks for nopy, Task, make, just and ninja. The task "all" gathers them.
type chores struct {
	catalogue
	list []chore
}

// copies is a small command that leaves a product. Each runner has to start a program for it.
const copies = "cp in/NAME out/NAME"

func newChores(w *workspace, folder, script string, count, sourcesEach int) chores {
	c := chores{catalogue: catalogue{w: w, folder: folder}}
	var names, products []string
	texts := map[string]string{"nopyfile.mjs": "export default [\n", "Taskfile.yml": "version: '3'\ntasks:\n"}
	for n := range count {
		next := chore{name: fmt.Sprint("t", n)}
		next.script = strings.ReplaceAll(script, "NAME", next.name)
		w.write(c.path("in", next.name), next.name+"\n")
		for i := range sourcesEach {
			next.folder = "src/" + next.name
			next.files = append(next.files, fmt.Sprintf("%s/d%d/f%d.txt", next.folder, i/50, i))
			w.write(c.path(next.files[i]), strings.Repeat(next.files[i], 40))
		}
		for file, text := range next.spellings() {
			texts[file] += text
		}
		c.list, names, products = append(c.list, next), append(names, next.name), append(products, "out/"+next.name)
	}
	texts["nopyfile.mjs"] += fmt.Sprintf("  { id: 'all', dependencies: ['%s'] },\n];\n", strings.Join(names, "', '"))
	texts["Taskfile.yml"] += fmt.Sprintf("  all:\n    deps: [%s]\n", strings.Join(names, ", "))
	texts["justfile"] += fmt.Sprintf("[parallel]\nall: %s\n", strings.Join(names, " "))
	texts["Makefile"] += fmt.Sprintf("all: %s\n.PHONY: all\n", strings.Join(products, " "))
	texts["build.ninja"] = "rule sh\n  command = $script\n" + texts["build.ninja"] + "build all: phony " + strings.Join(products, " ") + "\n"
	for file, text := range texts {
		w.write(c.path(file), text)
	}
	w.note(c.clean())
	return c
}

func (c chore) spellings() map[string]string {
	nopy, task, sources := "", "", strings.Join(c.files, " ")
	if c.folder != "" {
		nopy = fmt.Sprintf(" sources: ['%s/**/*.txt'], generates: ['out/%s'],", c.folder, c.name)
		task = fmt.Sprintf("    sources: ['%s/**/*.txt']\n    generates: [out/%s]\n", c.folder, c.name)
	}
	return map[string]string{
		"nopyfile.mjs": fmt.Sprintf("  { id: '%s',%s run: '%s' },\n", c.name, nopy, c.script),
		"Taskfile.yml": fmt.Sprintf("  %s:\n%s    cmds: [%q]\n", c.name, task, c.script),
		"justfile":     fmt.Sprintf("%s:\n    %s\n\n", c.name, c.script),
		"Makefile":     fmt.Sprintf("out/%s: %s\n\t%s\n", c.name, sources, c.script),
		"build.ninja":  fmt.Sprintf("build out/%s: sh %s\n  script = %s\n", c.name, sources, c.script),
	}
}

func (c chores) clean() error {
	return errors.Join(os.RemoveAll(c.path("out")), os.MkdirAll(c.path("out"), 0o755))
}

func (c chores) verify(string) error {
	for _, task := range c.list {
		if text, _ := os.ReadFile(c.path("out", task.name)); string(text) != task.name+"\n" {
			return fmt.Errorf("out/%s holds %q", task.name, text)
		}
	}
	return nil
}

// runner builds from nothing, or if the tasks have sources must leave every product as it is.
func (c chores) runner(args ...string) *runner {
	r := c.command(strings.Join(args[:len(args)-1], " "), c.verify, args...)
	r.reset = c.clean
	if c.list[0].folder == "" {
		return r
	}
	var before stamp.Stamp
	warm, last := false, c.path("out", c.list[len(c.list)-1].name)
	r.reset = func() error {
		before = stamp.Of(last)
		return nil
	}
	r.verify = func(string) error {
		if warm && stamp.Of(last) != before {
			return errors.New("a task ran although it was up to date")
		}
		warm = true
		return c.verify("")
	}
	return r
}

func oneTask(w *workspace) trial {
	c := newChores(w, "project", copies, 1, 0)
	nopy, task := c.runner("nopy", "t0"), c.runner("task", "t0")
	return trial{
		runners: []*runner{nopy, task, c.runner("make", "out/t0"), c.runner("just", "t0"), c.runner("ninja", "out/t0")},
		targets: []target{faster(nopy, task, 2)},
	}.warmedByItself()
}

func manyTasks(script string) func(*workspace) trial {
	return func(w *workspace) trial {
		c := newChores(w, "project", script, w.size(100, 5), 0)
		nopy, task, gnuMake := c.runner("nopy", "--jobs=0", "all"), c.runner("task", "all"), c.runner("make", fmt.Sprint("-j", runtime.NumCPU()), "all")
		return trial{
			runners: []*runner{nopy, task, gnuMake, c.runner("just", "all"), c.runner("ninja", "all")},
			targets: []target{faster(nopy, task, 1), faster(nopy, gnuMake, 1)},
		}.warmedByItself()
	}
}

// freshTasks gives each runner a project of its own, since one's build would outdate the others' records.
func freshTasks(w *workspace) trial {
	inOwnProject := func(sourcesEach int, args ...string) *runner {
		return newChores(w, fmt.Sprint(args[0], sourcesEach), copies, w.size(100, 5), sourcesEach).runner(args...)
	}
	nopy, task, large := inOwnProject(100, "nopy", "all"), inOwnProject(100, "task", "all"), inOwnProject(w.size(1000, 200), "nopy", "all")
	large.name, large.watchMemory = "nopy, ten times the sources", true
	t := trial{runners: []*runner{nopy, task, inOwnProject(100, "make", "all"), inOwnProject(100, "ninja", "all"), large}, targets: []target{
		faster(nopy, task, 8),
		atMost("time for each source, at ten times as many", "x", growth, func() float64 { return large.median(wall) / 10 / nopy.median(wall) }),
		atMost("own peak memory with ten times the sources", " MB", 200, func() float64 { return large.median(ownMemory) }),
	}}
	t.warmUps = slices.Concat(t.runners, []*runner{nopy, large}) // the second time, nopy notes that the products have settled
	return t
}

func execOnHosts(w *workspace) trial {
	c, on := catalogue{w: w, folder: "project"}, w.sshHosts(w.size(50, 4), 0)
	var specs []string
	for _, name := range on.names {
		specs = append(specs, on.spec(name))
	}
	w.write(c.path("hosts"), strings.Join(on.names, "\n")+"\n")
	answered := prints(fmt.Sprintf(`\A((\[\S+\] )?answer\n){%d}\z`, len(on.names)))
	nopy := c.command("nopy exec", answered, "nopy", "exec", "--host", strings.Join(specs, ","), "--ssh-key", on.keyFile, "--parallel", hostsAtOnce, "--", "echo answer")
	xargs := c.command("xargs ssh", answered, "xargs", "-a", "hosts", "-P", hostsAtOnce, "-I", "HOST", "ssh", "-F", os.DevNull, "-n", "-l", on.user,
		"-p", fmt.Sprint(on.port), "-i", on.keyFile, "-o", "UserKnownHostsFile="+w.path("home", ".ssh", "known_hosts"), "HOST", "echo answer")
	return trial{runners: []*runner{nopy, xargs}, targets: []target{faster(nopy, xargs, 0.95)}}.warmedByItself()
}
