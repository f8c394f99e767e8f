package cubes

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nopy/js"
)

// promised lists the variables that sessions rely on. A star marks a secret.
var promised = map[string]string{
	"apt:essentials":        "UPDATE",
	"apt:install":           "UPDATE PACKAGES",
	"admin:hostname":        "HOSTNAME",
	"admin:locale":          "LAYOUT MODEL VARIANT OPTIONS",
	"admin:cockpit":         "",
	"armor:ssh":             "DISABLE_PASSWORD DISABLE_PAM",
	"armor:ufw":             "ALLOW_HTTP",
	"armor:fail2ban":        "",
	"user:add":              "USER PASSWORD* GROUPS PUBKEY",
	"user:edit":             "USER PASSWORD* GROUPS GROUPS_ABSENT",
	"ssh:authorize":         "USER PUBKEY",
	"ssh:keygen":            "USER SUFFIX EMAIL ALGORITHM",
	"ssh:keyman":            "USER KEY_NAME KEY_DIR HOSTS",
	"git:clone":             "USER REPO APP",
	"caddy":                 "TLS",
	"caddy:spa":             "DOMAIN PORT",
	"runtime:docker":        "DISTRO",
	"runtime:nodevm":        "VERSION USER ALIAS GLOBAL_PACKAGES",
	"service:autostart":     "APP SERVICE_NAME AUTOSTART",
	"net:tailscale":         "AUTH_KEY* LOGIN_SERVER EXTRA_ARGS FORCE_REAUTH",
	"net:wifi:connection":   "SSID PASSWORD* AUTOCONNECT CONNECTION_NAME",
	"net:wifi:access-point": "SSID PASSWORD* BAND AP_IP CONNECTION_NAME",
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// manifests extracts the library and loads it, by id.
func manifests(t *testing.T) map[string]*js.Manifest {
	t.Helper()
	root := t.TempDir()
	kit := t.TempDir()
	if err := errors.Join(os.CopyFS(root, Files), os.CopyFS(kit, Kit)); err != nil {
		t.Fatal(err)
	}
	paths, err := fs.Glob(Files, "*/*/manifest.mjs")
	if err != nil {
		t.Fatal(err)
	}
	engine := js.New(t.Context(), js.Options{Dir: root, Kit: func() (string, error) { return kit, nil }})
	byID := map[string]*js.Manifest{}
	for _, relative := range paths {
		manifest, err := engine.Load(filepath.Join(root, relative))
		if err != nil {
			t.Fatal(err)
		}
		byID[manifest.ID] = manifest
	}
	return byID
}

func TestIDsAndVariablesStay(t *testing.T) {
	library := manifests(t)
	for id, variables := range promised {
		manifest := library[id]
		if manifest == nil {
			t.Errorf("no cube %s", id)
			continue
		}
		for _, variable := range strings.Fields(variables) {
			key, secret := strings.CutSuffix(variable, "*")
			if !slices.Contains(manifest.Keys, key) || slices.Contains(manifest.Secrets, key) != secret {
				t.Errorf("%s: want %s; has keys %v and secrets %v", id, variable, manifest.Keys, manifest.Secrets)
			}
		}
	}
}

func TestVariablesAreDeclaredReadAndDocumented(t *testing.T) {
	page := read(t, "../docs/library.md") + read(t, "../docs/application-server.md")
	for id, manifest := range manifests(t) {
		folder := filepath.Dir(manifest.Path)
		used := map[string]bool{}
		script, err := os.ReadFile(folder + "/deploy.py")
		isTask := errors.Is(err, fs.ErrNotExist)
		removal, _ := os.ReadFile(folder + "/remove.py")
		for _, match := range regexp.MustCompile(`host\.data\.(\w+)`).FindAllStringSubmatch(string(script)+string(removal), -1) {
			used[match[1]] = true
		}
		if got, want := slices.Sorted(maps.Keys(used)), slices.Sorted(slices.Values(manifest.Keys)); !isTask && !slices.Equal(got, want) {
			t.Errorf("%s reads %v but declares %v", id, got, want)
		}

		readme := read(t, folder+"/README.md")
		row := regexp.MustCompile("(?m)^\\| \\[`" + id + "`\\].*").FindString(page)
		for _, field := range manifest.Fields {
			if field.Description == "" || !strings.Contains(readme, field.Key) || !strings.Contains(row, field.Key) {
				t.Errorf("%s: %s needs a description, and a mention in the README and in docs/library.md", id, field.Key)
			}
			if field.HasDefault && slices.Contains(manifest.Secrets, field.Key) {
				t.Errorf("%s: the secret %s has a default", id, field.Key)
			}
		}
	}
}

func TestEveryFileOfACubeIsEmbedded(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "__pycache__":
			return fs.SkipDir
		case entry.IsDir() || path.Dir(file) == ".":
			return nil
		}
		if path.Dir(file) == "cubekit" {
			_, err = fs.Stat(Kit, file)
		} else {
			_, err = fs.Stat(Files, file)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
