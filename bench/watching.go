package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// idleTime is how long a watch gets to finish after a build.
const idleTime = time.Second

// watcher is a runner that watches a project. Its task tells of its start through the named pipe "started".
type watcher struct {
	catalogue
	pid int
}

func startWatcher(w *workspace, sources int, args ...string) watcher {
	c := catalogue{w: w, folder: args[0]}
	for i := range sources {
		w.write(c.path(fmt.Sprintf("src/p%d/d%d/f%d.txt", i/500, i/20, i)), strings.Repeat(fmt.Sprint("source ", i, "\n"), 100))
	}
	const script = "echo > started; cp src/p0/d0/f0.txt out"
	w.write(c.path("nopyfile.mjs"), fmt.Sprintf("export default [{ id: 'build', sources: ['src/**/*.txt'], generates: ['out'], run: '%s' }];\n", script))
	w.write(c.path("Taskfile.yml"), fmt.Sprintf("version: '3'\ntasks:\n  build:\n    sources: ['src/**/*.txt']\n    generates: [out]\n    cmds: [%q]\n", script))
	w.note(syscall.Mkfifo(c.path("started"), 0o600))
	command := exec.Command(w.tools[args[0]], args[1:]...)
	command.Dir, command.Env = c.path(), w.env()
	w.note(command.Start())
	if w.err != nil {
		return watcher{catalogue: c}
	}
	w.closers = append(w.closers, func() {
		_ = command.Process.Signal(syscall.SIGTERM)
		_ = command.Wait()
	})
	_, err := os.ReadFile(c.path("started")) // the first build
	w.note(err)
	return watcher{c, command.Process.Pid}
}

// saves edits a source, that many times, and each time waits for the task to start.
func (w watcher) saves(name string, count int) *runner {
	script := fmt.Sprintf(`n=0; while [ $((n += 1)) -le %d ]; do echo $$ $n > src/p0/d0/f0.txt; read -r _ < started; done`, count)
	r := w.command(name, w.verifyProduct, "sh", "-c", script)
	r.reset = func() error { time.Sleep(idleTime); return nil }
	return r
}

func (w watcher) verifyProduct(string) error {
	time.Sleep(idleTime)
	source, err := os.ReadFile(w.path("src/p0/d0/f0.txt"))
	if product, _ := os.ReadFile(w.path("out")); string(product) != string(source) {
		return errors.Join(err, errors.New("the product is not that of the last save"))
	}
	return err
}

// cpuTime returns the seconds for which the watcher's threads have run.
func (w watcher) cpuTime() (seconds float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", w.pid))
	for _, thread := range threads {
		running, _, _ := strings.Cut(labelled(thread, ""), " ")
		nanoseconds, _ := strconv.ParseFloat(running, 64)
		seconds += nanoseconds / 1e9
	}
	return seconds
}

func watchLatency(w *workspace) trial {
	sources := w.size(10000, 100)
	own := startWatcher(w, sources, "nopy", "--watch", "build")
	nopy, task := own.saves("nopy --watch", 1), startWatcher(w, sources, "task", "--watch", "build").saves("task --watch", 1)
	return trial{runners: []*runner{nopy, task}, targets: []target{faster(nopy, task, 2)}}.warmedByItself()
}

func watchAtLength(w *workspace) trial {
	own := startWatcher(w, 100, "nopy", "--watch", "build")
	var memory []float64
	noteMemory := func(output string) error {
		err := own.verifyProduct(output)
		memory = append(memory, procMB(own.pid, "status", "VmRSS:"))
		return err
	}
	// Go's heap needs some collections to find its size.
	warmUp, rebuilds := own.saves("the first rebuilds", w.size(300, 2)), own.saves("1,000 rebuilds", w.size(1000, 2))
	warmUp.verify, rebuilds.verify = noteMemory, noteMemory
	var busy float64
	idle := own.command("idle", func(string) error { busy = own.cpuTime() - busy; return nil }, "sh", "-c", fmt.Sprint("sleep ", w.size(10, 1)))
	idle.reset = func() error { busy = own.cpuTime(); return nil }
	return trial{warmUps: []*runner{warmUp}, runners: []*runner{rebuilds, idle}, targets: []target{
		atMost("memory after them", " MB", noTarget, func() float64 { return memory[len(memory)-1] }),
		atMost("memory after them, over that before", "x", 1.1, func() float64 { return memory[len(memory)-1] / memory[0] }),
		atMost("CPU time in 10 idle seconds", " ms", 1, func() float64 { return busy * 1000 }),
	}}
}
