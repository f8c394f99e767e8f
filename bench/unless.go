package main

import (
	"fmt"
	"os"
)

// tasksWithUnless counts what a task adds to a run that logs in anyway.
func tasksWithUnless(w *workspace) trial {
	c, on, count := catalogue{w: w, folder: "project"}, w.sshHosts(1, near), w.size(20, 2)
	w.write(c.path("nopyfile.mjs"), fmt.Sprintf(`const outputs = { A: 'hostname', B: 'id -un', C: 'pwd' };
const tasks = Array.from({ length: %d }, (_, n) => ({
  id: 't' + n, remote: true, dir: import.meta.dirname, unless: 'test -e made/' + n, run: 'mkdir -p made/' + n, outputs,
}));
export default [...tasks, { id: 'login', remote: true, run: 'true' }, { id: 'all', remote: true, dependencies: ['login', ...tasks.map((task) => task.id)] }];`, count))
	nopy := func(name, task string, changed int) *runner {
		return c.command(name, prints(fmt.Sprintf(`Summary: %d changed`, changed)), "nopy", task, "--host", on.spec(on.names[0]), "--ssh-key", on.keyFile)
	}
	first, repeat, login := nopy("nopy", "all", count+1), nopy("nopy, repeat", "all", 1), nopy("nopy with one plain task", "login", 1)
	first.reset = func() error { return os.RemoveAll(c.path("made")) }
	return trial{runners: []*runner{first, repeat, login}, targets: []target{
		tripsBeyond("of a task that runs", first, login, count, 2), tripsBeyond("of a task whose unless holds", repeat, login, count, 2),
	}}.warmedByItself()
}
