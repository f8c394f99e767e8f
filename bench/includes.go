package main

import (
	"fmt"
	"strings"
)

// includedTasks are those of each included file. Each needs the one before it.
var includedTasks = []string{"generate", "lint", "build", "test", "package"}

// manyIncludes plans every task of a project whose folders each have a task file, and one task from inside its folder.
func manyIncludes(w *workspace) trial {
	c, count := catalogue{w: w, folder: "project"}, w.size(50, 3)
	var nopyIncludes, taskIncludes strings.Builder
	var goals []string
	for n := range count {
		folder := fmt.Sprint("part", n)
		c.writeIncluded(folder)
		fmt.Fprintf(&nopyIncludes, "  include('./%s'),\n", folder)
		fmt.Fprintf(&taskIncludes, "  %s: { taskfile: ./%[1]s, dir: ./%[1]s }\n", folder)
		goals = append(goals, "'"+folder+":package'")
	}
	all := strings.Join(goals, ", ")
	w.write(c.path("nopyfile.mjs"), fmt.Sprintf("import { include } from '@bitsquare/nopy-cubes';\n\nexport default [\n%s  { id: 'all', dependencies: [%s] },\n];\n", &nopyIncludes, all))
	w.write(c.path("Taskfile.yml"), fmt.Sprintf("version: '3'\nincludes:\n%stasks:\n  all:\n    deps: [%s]\n", &taskIncludes, all))

	steps := len(includedTasks)
	whole := c.command("nopy -n all", occurs("echo part", count*steps), "nopy", "-n", "all")
	taskWhole := c.command("task --dry all", occurs("echo part", count*steps), "task", "--dry", "all")
	one := c.command("nopy -n, one folder's tasks from inside it", occurs("echo part1 ", steps), "nopy", "-C", "part1", "-n", "package")
	taskOne := c.command("task --dry, one folder's tasks", occurs("echo part1 ", steps), "task", "--dry", "part1:package")
	return trial{
		runners: []*runner{whole, taskWhole, one, taskOne},
		targets: []target{faster(whole, taskWhole, overDryRun), faster(one, taskOne, overDryRun)},
	}.warmedByItself()
}

func (c catalogue) writeIncluded(folder string) {
	var nopyfile, taskfile strings.Builder
	needs := ""
	for _, name := range includedTasks {
		fmt.Fprintf(&nopyfile, "  { id: '%s', dependencies: [%s], run: 'echo %s %[1]s' },\n", name, needs, folder)
		fmt.Fprintf(&taskfile, "  %s:\n    deps: [%s]\n    cmds: ['echo %s %[1]s']\n", name, needs, folder)
		needs = "'" + name + "'"
	}
	c.w.write(c.path(folder, "nopyfile.mjs"), "export default [\n"+nopyfile.String()+"];\n")
	c.w.write(c.path(folder, "Taskfile.yml"), "version: '3'\ntasks:\n"+taskfile.String())
}
