package js

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const includeImport = "import { include, output } from '@bitsquare/nopy-cubes'\n"

func TestFilesReadListsModulesAlsoAfterAFailure(t *testing.T) {
	const deep = "export const id = 'a'\nexport const tasks = []"
	for name, contents := range map[string]files{
		"sound":           {"api/helper.mjs": "import { id } from './deep.mjs'\nexport const tasks = [{ id }]", "api/deep.mjs": deep},
		"sound, bundled":  {"api/helper.mjs": "export { tasks } from './deep.mjs'", "api/deep.mjs": deep},
		"throwing":        {"api/helper.mjs": "import { id } from './deep.mjs'\nexport const tasks = id()", "api/deep.mjs": deep},
		"missing import":  {"api/helper.mjs": "import { id } from './deep.mjs'\nexport const tasks = []"},
		"missing include": {"api/helper.mjs": includeImport + "export const tasks = [include('./deep.mjs')]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, contents)
			p.write(files{"nopyfile.mjs": includeImport + "export default [include('./api')]", "api/nopyfile.mjs": "import { tasks } from './helper.mjs'\nexport default tasks"})
			engine := p.engine()
			if _, err := engine.Tasks(p.path("nopyfile.mjs")); (err == nil) != strings.HasPrefix(name, "sound") {
				t.Errorf("Tasks: %v", err)
			}
			for _, file := range []string{"nopyfile.mjs", "api/nopyfile.mjs", "api/helper.mjs", "api/deep.mjs"} {
				if read := engine.FilesRead(); !slices.Contains(read, p.path(file)) {
					t.Errorf("%s is not among %q", file, read)
				}
			}
		})
	}
}

func TestEachCopyOfAnIncludedTaskKeepsItsNames(t *testing.T) {
	p := newProject(t, files{
		"nopyfile.mjs":     includeImport + "export default [include('./api'), { id: 'own' }]",
		"api/nopyfile.mjs": "export default [{ id: 'own', dependencies: () => ['own'], before: [() => { for (;;); }] }]",
	})
	engine := p.engine()
	task := must(engine.Tasks(p.path("nopyfile.mjs")))[1].Tasks[0]
	expectOwn := func(copyName string, expansion Expansion) {
		if asked := expansion.Hooks[0].Specs[0].Cube; asked != "api:own" || task.ID != "api:own" {
			t.Errorf("%s of %s asks for %s", copyName, task.ID, asked)
		}
	}
	expectOwn("a probe", must(task.Probe(LowSeed, Call{Phase: Dependencies})))
	engine.limit = 10 * time.Millisecond
	if _, err := task.Expand(Call{Phase: Before}); err == nil {
		t.Fatal("the endless hook has ended")
	}
	engine.limit = timeLimit
	expectOwn("the copy after a runaway", must(task.Expand(Call{Phase: Dependencies})))
}
