package config_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nopy/model/host"
	"nopy/project/config"
)

// layerFolders are the home folder, then the folders from the farthest to the working directory.
var layerFolders = []string{"home", "a", "a/b", "a/b/c"}

// loadLayers writes one config file into each of layerFolders, and loads them from the last.
func loadLayers(t *testing.T, layers ...string) (conf *config.Config, root string, err error) {
	t.Helper()
	root = t.TempDir()
	for i, layer := range layers {
		dir := filepath.Join(root, layerFolders[i])
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte(layer), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	conf, err = config.Load(config.Place{Dir: root + "/a/b/c", Home: root + "/home", Owners: []int{0, os.Geteuid()}})
	return conf, root, err
}

func TestLayersMerge(t *testing.T) {
	envOf := func(spec string) func(*config.Config) any {
		return func(c *config.Config) any {
			parsed, _ := host.Parse(spec)
			env, err := c.EnvOfHost(parsed)
			if err != nil {
				return strings.Contains(err.Error(), "disagree on K")
			}
			return env["K"][0].Value
		}
	}
	const groups = `{"groups": {"x": {"hosts": ["h", "i", "j"], "env": {"K": 1}}, "y": {"hosts": ["h", "j"], "env": {"K": 2}}}, "hostEnv": {"h": {"K": 3}}}`
	for name, test := range map[string]struct {
		layers []string
		read   func(*config.Config) any
		want   string
	}{
		"defaults":                       {nil, func(c *config.Config) any { return []any{c.BuiltinCubes, c.AutoSave, c.MaxSessions, c.Parallel} }, "[true true 10 1]"},
		"a source turns the library off": {[]string{`{"cubeDirs": ["x"]}`}, func(c *config.Config) any { return c.BuiltinCubes }, "false"},
		"paths start at their file": {[]string{"{}", `{"cubeDirs": ["x", "~/y"]}`, `{"cubeDirs": ["x", "../x"]}`},
			func(c *config.Config) any {
				return []any{len(c.CubeDirs), c.CubeDirs[0].Text, c.CubeDirs[1].Text, c.CubeDirs[2].Text}
			}, "[3 /a/x /home/y /a/b/x]"},
		"objects merge deeply": {[]string{`{"env": {"K": {"a": 1, "l": [1]}}}`, `{"env": {"K": {"b": 1.10, "l": [2, 1]}}}`},
			func(c *config.Config) any { return c.Env["K"][0].Value }, `{"a":1,"l":[1,2],"b":1.10}`},
		"a secret has one source": {[]string{`{"secretSources": {"K": {"command": ["far"]}}}`, `{"secretSources": {"K": {"command": ["near"]}}}`},
			func(c *config.Config) any {
				return []any{c.SecretSources["K"].Command, c.SecretSources["K"].Dir, c.Secrets}
			}, "[[near] /a [K]]"},
		"what editors leave": {[]string{"\ufeff{\r\n// note\r\n\"$schema\": \"s\", \"hosts\": [\"h\",],}"}, func(c *config.Config) any { return c.Hosts }, "[h]"},
		"seconds":            {[]string{`{"execution": {"timeout": 90}}`}, func(c *config.Config) any { return c.Timeout }, "1m30s"},
		"groups in a circle": {[]string{`{"groups": {"x": {"hosts": ["y", "h"]}, "y": {"hosts": ["x", "y", "h"]}}}`},
			func(c *config.Config) any { return c.ExpandGroups([]string{"x"}) }, "[y h]"},
		"a group's value":      {[]string{groups}, envOf("i"), "1"},
		"hostEnv settles":      {[]string{groups}, envOf("h"), "3"},
		"groups that disagree": {[]string{groups}, envOf("j"), "true"},
	} {
		t.Run(name, func(t *testing.T) {
			conf, root, err := loadLayers(t, test.layers...)
			if got := strings.ReplaceAll(fmt.Sprint(test.read(conf)), root, ""); got != test.want || err != nil {
				t.Errorf("got %s, want %s; error: %v", got, test.want, err)
			}
		})
	}
}

func TestAFaultNamesItsLineAndSparesTheRest(t *testing.T) {
	for member, want := range map[string]string{
		`"hots": []`:                            `did you mean "hosts"?`,
		`"cubeDirs": "cubes"`:                   "cubeDirs",
		`"execution": {"timeout": "soon"}`:      "is not a duration",
		`"targets": {"t": [["a", {}, {}, {}]]}`: "is not a cube",
		`"secretSources": {"K": {}}`:            "must name one source",
		`"resolution": {"hosts": "replace"}`:    "override",
	} {
		conf, _, err := loadLayers(t, "{}", "{\"secrets\": [\"S\"],\n"+member+"}")
		if message := fmt.Sprint(err); !strings.Contains(message, "/a/.nopyrc.json:2: ") || !strings.Contains(message, want) {
			t.Errorf("%s gives %q, want line 2 and %q", member, message, want)
		}
		if !slices.Contains(conf.Secrets, "S") {
			t.Errorf("%s cost the file its secrets", member)
		}
	}
}

func TestGeneratedLayersFollowTheMergeRules(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		var layers, hosts []string
		assigned := map[string][]string{} // the nearest first
		for depth := range layerFolders {
			resolution, env, own := map[string]string{}, map[string]int{}, []string{}
			if random.IntN(4) == 0 {
				resolution["hosts"], hosts = "override", nil
			}
			if random.IntN(4) == 0 {
				resolution["env"], assigned = "override", map[string][]string{}
			}
			for _, n := range random.Perm(5)[:random.IntN(4)] {
				name := fmt.Sprint("n", n)
				own, env[name] = append(own, name), depth
				assigned[name] = slices.Insert(assigned[name], 0, fmt.Sprintf("%d /%s/.nopyrc.json:1", depth, layerFolders[depth]))
				if !slices.Contains(hosts, name) {
					hosts = append(hosts, name)
				}
			}
			layer, _ := json.Marshal(map[string]any{"hosts": own, "env": env, "resolution": resolution})
			layers = append(layers, string(layer))
		}
		conf, root, err := loadLayers(t, layers...)
		got := map[string][]string{}
		for key, assignments := range conf.Env {
			for _, assignment := range assignments {
				got[key] = append(got[key], string(assignment.Value)+" "+strings.TrimPrefix(assignment.Place, root))
			}
		}
		if err != nil || !slices.Equal(conf.Hosts, hosts) || fmt.Sprint(got) != fmt.Sprint(assigned) {
			t.Fatalf("%s\ngives %v %v %v\nwant  %v %v", layers, conf.Hosts, got, err, hosts, assigned)
		}
	}
}
