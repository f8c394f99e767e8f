package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport lists, for each top-level folder, the other ones that it may use. docs/internals/architecture.md draws the same layers.
var mayImport = map[string]string{
	"model":      "",
	"dag":        "",
	"cubes":      "",
	"internal":   "model",
	"js":         "model internal",
	"connection": "model internal",
	"project":    "model internal js cubes",
	"run":        "model internal dag connection",
	"store":      "model internal run",
	"resolve":    "model internal dag js project store",
	"deploy":     "model internal connection project store resolve run",
	"cli":        "model internal cubes js connection project store resolve run deploy",
}

func TestPackagesKeepToTheirLayers(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	folder := func(path string) string { return strings.Split(path+"/", "/")[1] }
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		own := folder(paths[0])
		if slices.Contains([]string{"", "test", "bench", "scripts"}, own) {
			continue
		}
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, "nopy/") && folder(path) != own && !slices.Contains(strings.Fields(mayImport[own]), folder(path)) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}
