package tasks

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"nopy/test/harness"
)

// treeFile is one task file of a random tree. All files draw their ids from the same few words, so that names often hide each other.
type treeFile struct {
	dir, prefix string
	includes    []string
	tasks       []*treeTask
}

type treeTask struct {
	file *treeFile
	word string
	// asks holds the tasks that each field names, and shows the task whose output it prints.
	asks  map[string][]*treeTask
	shows *treeTask
}

func (t *treeTask) id() string { return t.file.prefix + t.word }

func randomTree(random *rand.Rand) (files []*treeFile, tasks []*treeTask) {
	files = []*treeFile{{dir: "."}}
	for n := range 2 + random.IntN(5) {
		parent, folder := files[random.IntN(len(files))], fmt.Sprint("f", n)
		name, options := folder, ""
		if random.IntN(3) == 0 {
			name = fmt.Sprint("as", n)
			options = ", { as: '" + name + "' }"
		}
		parent.includes = append(parent.includes, "include('./"+folder+"'"+options+")")
		files = append(files, &treeFile{dir: path.Join(parent.dir, folder), prefix: parent.prefix + name + ":"})
	}
	for _, file := range files {
		for _, letter := range random.Perm(4)[:1+random.IntN(3)] {
			task := &treeTask{file: file, word: string(rune('p' + letter)), asks: map[string][]*treeTask{}}
			file.tasks, tasks = append(file.tasks, task), append(tasks, task)
		}
	}
	random.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	for i, task := range tasks[1:] {
		earlier := func() *treeTask { return tasks[random.IntN(i+1)] }
		for range random.IntN(3) {
			field := []string{"dependencies", "dependencies", "before", "after"}[random.IntN(4)]
			task.asks[field] = append(task.asks[field], earlier())
		}
		if random.IntN(3) == 0 {
			task.shows = earlier()
		}
	}
	return files, tasks
}

// nameIn returns one of the ways to name a task in a file.
func nameIn(random *rand.Rand, file *treeFile, task *treeTask) string {
	var names []string
	if below, isBelow := strings.CutPrefix(task.id(), file.prefix); isBelow {
		names = append(names, below)
	}
	if file.prefix != "" {
		names = append(names, ":"+task.id())
		if !slices.ContainsFunc(file.tasks, func(own *treeTask) bool { return own.word == task.id() }) {
			names = append(names, task.id())
		}
	}
	return names[random.IntN(len(names))]
}

func (t *treeTask) entry(id, dir string, name func(*treeTask) string) string {
	text := fmt.Sprintf(`{ id: '%s', dir: '%s', outputs: { V: 'echo %s' }, run: 'echo "$0 in ${PWD##*/project} sees ${V-}"'`, id, dir, t.id())
	if t.shows != nil {
		text += fmt.Sprintf(", schema: z.object({ V: z.string().default(output('%s.V')) })", name(t.shows))
	}
	for _, field := range []string{"dependencies", "before", "after"} {
		format, list := "({ exec }) => exec('%s'), ", ""
		if field == "dependencies" {
			format = "'%s', "
		}
		for _, asked := range t.asks[field] {
			list += fmt.Sprintf(format, name(asked))
		}
		text += fmt.Sprintf(", %s: [%s]", field, list)
	}
	return text + " }"
}

func TestATreeOfIncludesRunsAsTheSameTasksInOneFile(t *testing.T) {
	const header = "import { include, output } from '@bitsquare/nopy-cubes'; import { z } from 'zod';\nexport default [\n"
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 25))
			files, tasks := randomTree(random)
			tree, flat := harness.NewProject(t), harness.NewProject(t)
			var flatEntries []string
			for _, file := range files {
				entries := slices.Clone(file.includes)
				for _, task := range file.tasks {
					entries = append(entries, task.entry(task.word, ".", func(asked *treeTask) string { return nameIn(random, file, asked) }))
					flatEntries = append(flatEntries, task.entry(task.id(), file.dir, (*treeTask).id))
				}
				random.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
				tree.Write(file.dir+"/nopyfile.mjs", header+strings.Join(entries, ",\n")+"]")
				flat.Write(file.dir+"/.keep", "")
			}
			flat.Write("nopyfile.mjs", header+strings.Join(flatEntries, ",\n")+"]")

			harness.Equal(t, "the graph", tree.Run(0, "graph").Stdout, flat.Run(0, "graph").Stdout)
			for _, task := range tasks[len(tasks)-3:] {
				from := files[random.IntN(len(files))]
				got := tree.Run(0, "-C", from.dir, nameIn(random, from, task)).Stdout
				harness.Equal(t, task.id()+" from "+from.dir, got, flat.Run(0, task.id()).Stdout)
				harness.Contains(t, got, task.id()+" in ")
			}
		})
	}
}
