package deploy

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"nopy/model/host"
	"nopy/model/plan"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/catalog"
	"nopy/project/config"
	"nopy/run"
	"nopy/store"
)

// digester sums up what a step runs with, so that a resume can tell whether that is still the same.
type digester struct {
	// key is fetched only for a step that has a secret.
	key     func() []byte
	catalog catalog.Catalog
	project config.Pyinfra
	files   map[string]string
}

func newDigester(cubes catalog.Catalog, project config.Pyinfra, stateDir string) *digester {
	return &digester{key: sync.OnceValue(func() []byte { return store.DigestKey(stateDir) }), catalog: cubes, project: project, files: map[string]string{}}
}

// of returns a digest for each thing that is known of the step. Whatever a secret may have gone into is keyed.
func (d *digester) of(step *plan.Step) map[string]string {
	digests := map[string]string{"files": d.ofCube(step.Cube)}
	if step.TakesData || d.project.Config != "" {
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
		case variable.Expected:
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
	if cube.Task != nil { // its sources are known only when it has run
		return short(sha256.New(), fmt.Sprintf("%#v", *cube.Task)) + digestOfFiles(func(string) bool { return false }, scriptOf(cube))
	}
	if d.files[cube.ManifestPath()] == "" {
		d.files[cube.ManifestPath()] = digestOfFiles(d.catalog.BelongsToOther(cube), cube.Dir)
	}
	return d.files[cube.ManifestPath()]
}

// readPrefix starts the name of the digest of a file that a step has read. Its path follows.
const readPrefix = "read "

// ofRead is keyed, since the file may hold no more than a secret.
func (d *digester) ofRead(step *plan.Step, path string) string {
	return d.keyed(digestOfFiles(func(string) bool { return false }, filepath.Join(step.Cube.Dir, path)))
}

// notingReads adds to the event of a step's end a digest of each file that the step has read.
func (d *digester) notingReads(masker *secret.Masker, next run.Listener) run.Listener {
	return func(event run.Event) {
		if event.Read != nil {
			digests := map[string]string{}
			maps.Copy(digests, event.Digests)
			for _, path := range event.Read {
				digests[readPrefix+masker.Text(path)] = d.ofRead(event.Step, path)
			}
			event.Digests = digests
		}
		next(event)
	}
}

// scriptOf returns the file that a task deploys, or that defines its function.
func scriptOf(cube *plan.Cube) string {
	if dot := strings.LastIndex(cube.ScriptPath(), "."); dot >= 0 && !filepath.IsAbs(cube.ScriptPath()) {
		return host.InventoryFile(filepath.Join(cube.Dir, cube.ScriptFile[:dot]+":"+cube.ScriptFile[dot+1:]))
	}
	return cube.ScriptPath()
}

// ofInventory covers the files that pyinfra reads for a host, less those that they import.
func (d *digester) ofInventory(spec string) string {
	paths := []string{filepath.Join(d.project.Dir, "group_data"), d.project.Config}
	if file := host.InventoryFile(spec); host.IsInventory(spec) {
		paths = append(paths, file, filepath.Join(filepath.Dir(file), "group_data"))
	}
	key := strings.Join(paths, "\x00")
	if d.files[key] == "" {
		d.files[key] = digestOfFiles(func(string) bool { return false }, paths...)
	}
	return d.files[key]
}
