// Package scaffold writes the first files of a project and of a cube.
package scaffold

import (
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nopy/internal/display"
	"nopy/js"
	"nopy/model/vars"
	"nopy/project/config"
	"nopy/store"
)

//go:embed templates
var templates embed.FS

func template(name string, oldAndNew ...string) string {
	text, _ := templates.ReadFile("templates/" + name) // the names are constants
	return strings.NewReplacer(oldAndNew...).Replace(string(text))
}

// Project writes a config, a task file, a folder for cubes with what editors need, and a line in .gitignore. It returns the names.
// A task file that exists is the user's work, and stays.
func Project(dir string, overwrite bool) ([]string, error) {
	// Projects in folders of one name should not wait for each other.
	lock := config.LockName(fmt.Sprintf("%.40s-%.4s", filepath.Base(dir), strings.ToLower(rand.Text())))
	files := map[string]string{
		config.FileName:            template("nopyrc.json", "LOCK", lock),
		"cubes/jsconfig.json":      template("jsconfig.json"),
		"cubes/nopy.d.ts":          string(js.Declarations) + "\ndeclare module 'nopy:cubekit';\ndeclare module 'nopy:cubekit/releases';\n",
		"cubes/nopyrc.schema.json": string(config.JSONSchema()),
	}
	if _, err := os.Lstat(filepath.Join(dir, config.TaskFileName)); err != nil {
		files[config.TaskFileName] = template(config.TaskFileName)
	}
	written, err := write(dir, overwrite, files)
	if err != nil {
		return nil, err
	}
	return append(written, ".gitignore"), ignoreHistory(filepath.Join(dir, ".gitignore"))
}

// Cube writes a cube that is harmless to deploy, and returns the names of its files.
func Cube(dir, id, name string, overwrite bool) ([]string, error) {
	return write(dir, overwrite, map[string]string{
		"manifest.mjs": template("manifest.mjs", "'ID'", string(vars.Text(id)), "'NAME'", string(vars.Text(name))),
		"deploy.py":    template("deploy.py"),
		"README.md":    template("README.md", "ID", id, "NAME", display.Line(name)),
	})
}

// write writes nothing if it would have to overwrite without leave.
func write(dir string, overwrite bool, files map[string]string) ([]string, error) {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && !overwrite {
			return nil, fmt.Errorf("%s already exists\npass -f to overwrite it", filepath.Join(dir, name))
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(files[name]), 0o666); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func ignoreHistory(path string) error {
	present, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := string(present)
	if slices.Contains(strings.Fields(text), store.HistoryName) {
		return nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return os.WriteFile(path, []byte(text+store.HistoryName+"\n"), 0o666)
}
