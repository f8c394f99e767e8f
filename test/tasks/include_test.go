package tasks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nopy/test/harness"
)

// taskFile has its entries on the lines from 3 on.
func taskFile(entries string) string {
	return "import { include } from '@bitsquare/nopy-cubes';\nexport default [\n" + entries + "\n];\n"
}

func withTaskFiles(t *testing.T, entries map[string]string) *harness.Project {
	t.Helper()
	t.Parallel()
	p := harness.NewProject(t)
	for dir, text := range entries {
		p.Write(filepath.Join(dir, "nopyfile.mjs"), taskFile(text))
	}
	return p
}

// Each entry is written on line 4 of the project's file. A dot in a message stands for the project's folder.
func TestAWrongIncludeIsAnErrorWithItsPlace(t *testing.T) {
	for entry, want := range map[string]string{
		"include('./apii')":                     "./nopyfile.mjs:4: include('./apii'): ./apii does not exist\n  did you mean \"api\"?",
		"include('./cubes')":                    "./nopyfile.mjs:4: include('./cubes'): there is no file ./cubes/nopyfile.mjs",
		"include()":                             "./nopyfile.mjs:4: include needs the path",
		"include('./api', 'web')":               "./nopyfile.mjs:4: include has one option",
		"include('./api', { prefix: 'web' })":   "./nopyfile.mjs:4: include has one option",
		"include('./api', { as: '' })":          "./nopyfile.mjs:4: as must be a word",
		"include('./api', { as: 'web:' })":      "./nopyfile.mjs:4: as must be a word",
		"include('./api', { as: 'a=b' })":       "./nopyfile.mjs:4: as must be a word",
		"include('./my app')":                   "./nopyfile.mjs:4: include('./my app'): its path gives no name",
		"include('.')":                          "./nopyfile.mjs:4: include('.'): its path gives no name",
		"include('./api'),\ninclude('v2/api')":  "./nopyfile.mjs:5: include('v2/api'): include('./api') has the prefix api too",
		"include('.', { as: 'me' })":            "./nopyfile.mjs:4: include('.'): task files form a cycle: ./nopyfile.mjs → ./nopyfile.mjs",
		"include('./ping')":                     "./pong/nopyfile.mjs:3: include('../ping'): task files form a cycle: ./ping/nopyfile.mjs → ./pong/nopyfile.mjs → ./ping/nopyfile.mjs",
		"include('./app')":                      "./nopyfile.mjs:4: include('./app'): it gives a task the id app:release, which a built-in cube has\n  choose another prefix, as in include('./app', { as: 'name' })",
		"include('./api', { as: 'own' })":       "./nopyfile.mjs:4: include('./api'): it gives a task the id own:build, which the cube in ./cubes/own:build has",
		"include('./api'), { id: 'api:build' }": "./nopyfile.mjs:4: include('./api'): it gives a task the id api:build, which a task in ./nopyfile.mjs has",
		"include('./mistake')":                  "./mistake/nopyfile.mjs:4: task b: unknown field \"rnu\"",
		"include('./syntax')":                   "./syntax/nopyfile.mjs:3: ",
		"include('./nested')":                   "./nested/nopyfile.mjs:3: include('./gone'): ./nested/gone does not exist",
		"...[import.meta.dirname].map((dir) =>\ninclude(dir + '/gone'))": "./nopyfile.mjs:5: include('./gone'): ./gone does not exist",
	} {
		t.Run(entry, func(t *testing.T) {
			p := withTaskFiles(t, map[string]string{
				".": "{ id: 'a', run: 'touch ran' },\n" + entry, "api": "{ id: 'build' }", "v2/api": "", "my app": "", "app": "{ id: 'release' }",
				"ping": "include('../pong')", "pong": "include('../ping')", "mistake": "{ id: 'b',\n rnu: '' }", "syntax": "{ id: }", "nested": "include('./gone')",
			})
			p.Write(".nopyrc.json", `{"cubeDirs": ["cubes"], "builtinCubes": true}`)
			p.Cube("own:build", "", "")
			harness.Contains(t, strings.ReplaceAll(p.Run(1, "a").Stderr, p.Dir, "."), want)
			harness.Equal(t, "what ran", p.Read("ran"), "")
		})
	}
}

func TestValidateReportsTheMistakesOfAllIncludedFiles(t *testing.T) {
	p := withTaskFiles(t, map[string]string{
		".": "include('a'), include('b'), include('c')", "a": "{ id: 'x', run: 1 }", "b": "\n{ id: 'x', dir: 1 }", "c": "{ id: 'x', dependencies: ['gone'] }",
	})
	harness.Contains(t, p.Run(1, "validate").Stderr, "/a/nopyfile.mjs:3: task x: run", "/b/nopyfile.mjs:4: task x: dir", "/c/nopyfile.mjs: dependencies of c:x: Cube not found: gone")
	harness.Equal(t, "what completion offers", p.Run(0, "__complete", "show", "").Stdout, "c:x\n")
}

func TestABrokenFileAboveStopsOnlyWhatItMayInclude(t *testing.T) {
	p := withTaskFiles(t, map[string]string{"api": "{ id: 'build', run: 'echo $0' }"})
	for _, above := range []string{"export default [{ id: }]", "console.log('ran'); throw new Error(['include/**'].includes(1))", taskFile("{ id: 'build' }")} {
		p.Write("nopyfile.mjs", above)
		result := p.Run(0, "-C", "api", "build")
		harness.Equal(t, "the task that ran", result.Stdout, "build\n")
		if strings.Contains(result.Stderr, "ran") {
			t.Errorf("a file with no include was evaluated:\n%s", result.Stderr)
		}
	}
	p.Write("nopyfile.mjs", taskFile("include('./api'), { id: }"))
	harness.Contains(t, p.Run(1, "-C", "api", "build").Stderr, p.Dir+"/nopyfile.mjs:3")

	p.Write("parts.mjs", taskFile("include('./api')"))
	p.Write("nopyfile.mjs", "export { default } from './parts.mjs'")
	harness.Equal(t, "the task that ran", p.Run(0, "-C", "api", "build").Stdout, "api:build\n")
}

func TestATaskFileOfAnotherUserIsNeverEvaluated(t *testing.T) {
	if os.Geteuid() != 0 {
		harness.Lacks(t, "root")
	}
	const stranger = 54321
	p := withTaskFiles(t, map[string]string{".": "console.log('top ran'), include('./api')", "api": "console.log('api ran'), { id: 'build', run: 'echo $0' }"})
	top, api := filepath.Join(p.Dir, "nopyfile.mjs"), filepath.Join(p.Dir, "api/nopyfile.mjs")
	expectUnseen := func(result harness.Result, line string) {
		t.Helper()
		if strings.Contains(result.Stderr, line) {
			t.Errorf("the other user's file was evaluated:\n%s", result.Stderr)
		}
	}

	harness.Must(t, os.Chown(top, stranger, stranger))
	result := p.Run(0, "-C", "api", "build")
	harness.Equal(t, "the task that ran", result.Stdout, "build\n")
	expectUnseen(result, "top ran")

	harness.Must(t, os.Chown(top, 0, 0))
	harness.Must(t, os.Chown(api, stranger, stranger))
	for _, dir := range []string{".", "api"} {
		result = p.Run(1, "-C", dir, "api:build")
		harness.Contains(t, result.Stderr, api+": refused", "safeDirs")
		expectUnseen(result, "api ran")
	}

	p.Write("../.home/.nopyrc.json", `{"safeDirs": ["`+filepath.Dir(api)+`"]}`)
	harness.Equal(t, "the task that ran", p.Run(0, "api:build").Stdout, "api:build\n")
}

func TestOnlyATaskIsTheDefault(t *testing.T) {
	p := withTaskFiles(t, map[string]string{".": "include('./api')", "api": "{ id: 'default', run: 'echo $0' }"})
	p.Cube("default", "", "")
	harness.Contains(t, p.Run(1, "--host", "@local").Stderr, "no cube is named")
	harness.Equal(t, "the task that ran", p.Run(0, "-C", "api").Stdout, "api:default\n")
}

func TestListShowsTheLibraryOfAProjectWithNothingElse(t *testing.T) {
	p := withTaskFiles(t, nil)
	p.Write(".nopyrc.json", `{"targets": {"base": ["_part"], "_part": ["apt:install"]}}`)
	result := p.Run(0, "list")
	harness.Contains(t, result.Stdout, "\napt:install ", "\nbase ")
	harness.Equal(t, "the note", result.Stderr, "")
	if strings.Contains(result.Stdout, "\n_part ") {
		t.Errorf("a hidden target is listed:\n%s", result.Stdout)
	}
	harness.Contains(t, p.Run(0, "list", "--all").Stdout, "\n_part ")
}
