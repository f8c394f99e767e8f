package js

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestFilesReadListsModulesAlsoAfterAFailure(t *testing.T) {
	for name, helper := range map[string]string{
		"sound":          "import { id } from './deep.mjs'\nexport const tasks = [{ id }]",
		"bundled":        "export { tasks } from './deep.mjs'",
		"throwing":       "import { id } from './deep.mjs'\nexport const tasks = id()",
		"missing import": "import { id } from './deep.mjs'\nexport const tasks = []",
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			files := map[string]string{"nopyfile.mjs": "import { tasks } from './helper.mjs'\nexport default tasks", "helper.mjs": helper}
			if name != "missing import" {
				files["deep.mjs"] = "export const id = 'a'\nexport const tasks = []"
			}
			for file, text := range files {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			engine := New(t.Context(), Options{Dir: dir})
			if _, err := engine.Tasks(dir + "/nopyfile.mjs"); (err == nil) != (name == "sound" || name == "bundled") {
				t.Errorf("Tasks: %v", err)
			}
			if got, want := engine.FilesRead(), []string{dir + "/deep.mjs", dir + "/helper.mjs", dir + "/nopyfile.mjs"}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
