package deploy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"path/filepath"
	"sync"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/store"
)

// digester sums up what a step runs with, so that a resume can tell whether that is still the same.
type digester struct {
	// key is fetched only for a step that has a secret.
	key     func() []byte
	catalog catalog.Catalog
	files   map[string]string
	// ownedPaths holds each cube's folder, manifest and script.
	ownedPaths map[string]bool
}

func newDigester(cubes catalog.Catalog, stateDir string) *digester {
	return &digester{key: sync.OnceValue(func() []byte { return store.DigestKey(stateDir) }), catalog: cubes, files: map[string]string{}}
}

// of returns a digest for each thing that is known of the step. Whatever a secret may have gone into is keyed.
func (d *digester) of(step *plan.Step) map[string]string {
	digests := map[string]string{"files": d.ofCube(step.Cube)}
	if host.IsInventory(step.Host.Spec) {
		digests["inventory"] = d.ofInventory(step.Host.Spec)
	}
	sum := func(text string) string { return short(sha256.New(), text) }
	keyed := func(text string) string { return d.keyed(step.ID + "\x00" + text) }
	inputs, values := vars.Values{}, vars.Values{}
	for _, variable := range step.Variables {
		switch values[variable.Key] = variable.Value; {
		case variable.Awaited:
			inputs[variable.Key] = variable.Input
			if variable.Secret {
				inputs[variable.Key] = vars.Text(keyed(string(variable.Input)))
			}
		case variable.Secret || variable.Value == vars.Unknown:
			// The key's own digest shows when secrets cannot be compared, also where none is at hand.
			if digests["key"] = keyed(""); variable.Value != vars.Unknown && variable.Input != "" {
				digests["secret "+variable.Key] = keyed(vars.Values{"": variable.Input}.Fingerprint())
			}
		case variable.Input != "":
			inputs[variable.Key] = variable.Input
		}
	}
	if digests["inputs"] = sum(inputs.Fingerprint()); digests["key"] != "" {
		sum = keyed
	}
	if step.Known() {
		digests["values"] = sum(values.Fingerprint())
	}
	return digests
}

func (d *digester) keyed(text string) string { return short(hmac.New(sha256.New, d.key()), text) }

func short(digest hash.Hash, text string) string {
	digest.Write([]byte(text))
	return hex.EncodeToString(digest.Sum(nil)[:12])
}

// ofCube covers the cube's folder, less what belongs to other cubes in it.
func (d *digester) ofCube(cube *plan.Cube) string {
	if d.ownedPaths == nil {
		d.ownedPaths = map[string]bool{}
		for _, other := range d.catalog {
			d.ownedPaths[other.Dir], d.ownedPaths[other.ManifestPath()], d.ownedPaths[other.ScriptPath()] = true, true, true
		}
	}
	if d.files[cube.ManifestPath()] == "" {
		d.files[cube.ManifestPath()] = digestOfFiles(func(path string) bool {
			return d.ownedPaths[path] && path != cube.Dir && path != cube.ManifestPath() && path != cube.ScriptPath()
		}, cube.Dir)
	}
	return d.files[cube.ManifestPath()]
}

func (d *digester) ofInventory(path string) string {
	if d.files[path] == "" {
		dir := filepath.Dir(path)
		d.files[path] = digestOfFiles(func(string) bool { return false }, path, filepath.Join(dir, "group_data"), filepath.Join(dir, "..", "group_data"))
	}
	return d.files[path]
}
