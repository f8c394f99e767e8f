package pyinfra

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nopy/model/host"
	"nopy/model/plan"
)

// ForPlainPyinfra returns a step whose command gives the script the same values without the worker, or says why there is none.
func ForPlainPyinfra(step *plan.Step, settings Settings) (*plan.Step, error) {
	if settings.Config != "" && inCube(step, "config.py") && filepath.Dir(settings.Config) != step.Cube.Dir {
		return nil, errors.New("plain pyinfra would not load both the project's config file and the cube's")
	}
	if slices.ContainsFunc(step.Limit, func(pattern string) bool { return pattern[0] == '!' }) {
		return nil, errors.New("plain pyinfra would deploy to all hosts if a ! in --limit matched none; name the groups or hosts that you want")
	}
	if step.TakesData {
		if err := checkHostData(step, settings.Dir); err != nil {
			return nil, err
		}
	}
	unset := step.Unset()
	if unset == nil {
		return step, nil
	}
	// A null would hide the fallback in host.data.get(KEY, fallback).
	script, _ := os.ReadFile(step.Cube.ScriptPath()) // pyinfra reports a script that cannot be read
	plain := *step
	plain.Variables = slices.DeleteFunc(slices.Clone(step.Variables), func(variable plan.Variable) bool {
		return slices.Contains(unset, variable.Key) && regexp.MustCompile(`\.get\(\s*["']`+regexp.QuoteMeta(variable.Key)+`["']\s*,`).Match(script)
	})
	return &plain, nil
}

// checkHostData goes by the text of the files. Plain pyinfra runs in the cube's folder, ranks --data above all else, and knows no schema.
func checkHostData(step *plan.Step, project string) error {
	spec := step.Host.Name
	dirs, files := []string{step.Cube.Dir}, []string{}
	if host.IsInventory(spec) {
		dirs, files = append(dirs, filepath.Dir(spec)), append(files, spec)
	}
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(project, name))
		return err == nil && !slices.Contains(dirs, project)
	}
	if host.InventoryFile(spec) != spec || strings.HasPrefix(spec, "@terraform") || strings.HasPrefix(spec, "@vagrant") && has("@vagrant.json") || has("group_data") {
		return errors.New("plain pyinfra would look for its inventory or group_data in the cube's folder")
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, "group_data"))
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, "group_data", entry.Name()))
		}
	}
	var sources []byte
	for _, file := range files {
		source, _ := os.ReadFile(file) // what cannot be read sets nothing
		sources = append(append(sources, source...), '\n')
	}
	for _, variable := range step.Variables {
		if variable.Expected() || variable.Open && regexp.MustCompile(`\b(import|open|`+regexp.QuoteMeta(variable.Key)+`)\b`).Match(sources) {
			return fmt.Errorf("the inventory or group_data may set %s, and plain pyinfra cannot put that in the place of a default; pass %[1]s=value", variable.Key)
		}
	}
	return nil
}
