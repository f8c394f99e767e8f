package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"nopy/model/plan"
	"nopy/model/vars"
)

// Copy writes the files of a cube, less the paths to skip, under another id. An empty name keeps the original's.
func Copy(original *plan.Cube, skip func(path string) bool, dir, id, name string, overwrite bool) ([]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(original.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(original.Dir, name)
		switch unwanted := skip(path) || filepath.Base(name) == "__pycache__"; {
		case err == nil && unwanted && entry.IsDir():
			return fs.SkipDir
		case err != nil || unwanted || entry.IsDir():
			return err
		}
		content, err := os.ReadFile(path)
		files[name] = string(content)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot copy %s: %w", original.ID, err)
	}
	for property, change := range map[string][2]string{"id": {original.ID, id}, "name": {original.Name, name}} {
		spelled := regexp.MustCompile(`\b` + property + `:\s*['"]` + regexp.QuoteMeta(change[0]) + `['"]`)
		if change[1] == "" {
			continue
		}
		if !spelled.MatchString(files[original.ManifestFile]) {
			return nil, fmt.Errorf("%s does not spell out its %s, so nopy cannot change it\ncopy the folder, and edit the manifest", original.ManifestPath(), property)
		}
		files[original.ManifestFile] = spelled.ReplaceAllLiteralString(files[original.ManifestFile], property+": "+string(vars.Text(change[1])))
	}
	return write(dir, overwrite, files)
}
