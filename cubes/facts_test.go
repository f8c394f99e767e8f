package cubes_test

import (
	"path/filepath"
	"slices"
	"testing"

	"nopy/cubes"
	"nopy/js"
	"nopy/model/plan"
	"nopy/project/catalog"
)

func TestTheListsOfIDsAndSecretsAreThoseOfTheManifests(t *testing.T) {
	dir, err := filepath.Abs(".")
	if err != nil {
		t.Fatal(err)
	}
	engine := js.New(t.Context(), js.Options{Kit: func() (string, error) { return dir, nil }})
	library, err := catalog.Load([]plan.Source{{Dir: dir, Builtin: true}}, engine, "")
	if err != nil {
		t.Fatal(err)
	}
	var secrets []string
	for _, cube := range library {
		secrets = append(secrets, cube.Secrets...)
	}
	slices.Sort(secrets)
	secrets = slices.Compact(secrets)
	if !slices.Equal(cubes.IDs, library.IDs()) || !slices.Equal(cubes.Secrets, secrets) {
		t.Errorf("facts.go must list the ids %q and the secrets %q", library.IDs(), secrets)
	}
}
