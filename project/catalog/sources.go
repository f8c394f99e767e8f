package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"nopy/cubes"
	"nopy/internal/cache"
	"nopy/internal/jsonfile"
	"nopy/internal/suggest"
	"nopy/model/plan"
	"nopy/project/config"
)

// Sources returns the folders that the config names. Each must exist.
func Sources(conf *config.Config, workingDir string, store cache.Dir) ([]plan.Source, error) {
	var sources []plan.Source
	var problems []error
	add := func(source plan.Source) (err error) {
		if source.Dir, err = realFolder(source.Dir); err == nil {
			sources = append(sources, source)
		}
		return err
	}
	for _, entry := range conf.CubeDirs {
		if err := add(plan.Source{Dir: entry.Text, Label: shortPath(workingDir, entry.Text), InProject: true}); err != nil {
			problems = append(problems, fmt.Errorf("%s: cubeDirs: %w\n%s", entry.Place, err, folderHint(entry.Text)))
		}
	}
	for _, entry := range conf.CubePackages {
		dirs, err := packageDirs(entry)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: cube package %q %w", entry.Place, entry.Text, err))
		}
		for _, dir := range dirs {
			sources = append(sources, plan.Source{Dir: dir, Label: "package " + entry.Text})
		}
	}
	for _, dir := range conf.MarkedDirs {
		problems = append(problems, add(plan.Source{Dir: dir, Label: shortPath(workingDir, dir), InProject: true}))
	}
	if conf.BuiltinCubes {
		dir, err := store.Unpack("library", cubes.Files)
		if err == nil {
			err = add(plan.Source{Dir: dir, Label: "built-in", Builtin: true})
		}
		problems = append(problems, err)
	}
	return sources, errors.Join(problems...)
}

func shortPath(workingDir, path string) string {
	if relative, err := filepath.Rel(workingDir, path); err == nil && filepath.IsLocal(relative) {
		return strings.TrimSuffix("./"+relative, "/.")
	}
	return path
}

func realFolder(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fmt.Errorf("the folder %s does not exist", path)
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", path)
	}
	return filepath.EvalSymlinks(path)
}

func folderHint(missing string) string {
	siblings, _ := os.ReadDir(filepath.Dir(missing))
	var names []string
	for _, sibling := range siblings {
		if sibling.IsDir() {
			names = append(names, sibling.Name())
		}
	}
	return suggest.Hint(filepath.Base(missing), names, "create it, or take it off the list")
}

// packageDirs finds a package as Node would from the config file that named it.
func packageDirs(entry config.Entry) ([]string, error) {
	for _, dir := range config.Ancestors(entry.Dir) {
		if root, err := realFolder(filepath.Join(dir, "node_modules", entry.Text)); err == nil {
			return declaredDirs(root)
		}
	}
	return nil, fmt.Errorf("is not installed\nrun `npm install %s` in %s", entry.Text, entry.Dir)
}

func declaredDirs(root string) ([]string, error) {
	manifest, err := jsonfile.Read(filepath.Join(root, "package.json"))
	if err != nil {
		return nil, fmt.Errorf("has no readable package.json: %w", err)
	}
	declared := manifest.Get("nopy", "cubes")
	if declared == nil {
		dir, err := realFolder(filepath.Join(root, "cubes"))
		if err != nil {
			return nil, fmt.Errorf("has neither a cubes/ folder nor nopy.cubes in %s\ncheck that it is a package of cubes", manifest.File)
		}
		return []string{dir}, nil
	}
	err = jsonfile.List(jsonfile.String()).Check(declared)
	if err == nil && len(declared.Items()) == 0 {
		err = declared.Errorf("is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("is malformed: %w\n"+`write it like "nopy": {"cubes": ["dist/cubes"]}`, err)
	}
	var dirs []string
	for _, item := range declared.Items() {
		dir, err := realFolder(filepath.Join(root, item.Text()))
		inside, _ := filepath.Rel(root, dir)
		if !filepath.IsLocal(item.Text()) || err == nil && !filepath.IsLocal(inside) {
			err = fmt.Errorf("%s lies outside the package", item.Text())
		}
		if err != nil {
			return nil, fmt.Errorf("is broken: %w\ncorrect the entry, or install the package again", item.Errorf("is wrong: %w", err))
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}
