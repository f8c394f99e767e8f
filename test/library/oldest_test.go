//go:build library

package library

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nopy/cubes"
)

// withOldestPyinfra returns the host with the oldest pyinfra that nopy accepts first on its PATH.
func (h *host) withOldestPyinfra() *host {
	h.Helper()
	program := os.Getenv("NOPY_TEST_OLDEST_PYINFRA")
	oldest := h.with("PATH", filepath.Dir(program)+":"+os.Getenv("PATH"))
	doctor := exec.Command(setting(h.T, "BINARY"), "doctor")
	doctor.Dir, doctor.Env = h.home, oldest.command().Env
	if report, _ := doctor.CombinedOutput(); !strings.Contains(string(report), "3.1.1, from PATH") {
		h.Fatalf("nopy does not use %q:\n%s", program, report)
	}
	return oldest
}

func TestEveryScriptLoadsOnTheOldestPyinfra(t *testing.T) {
	h := boot(t, "root").withOldestPyinfra()
	writeFile(t, h.home+"/dist/shop", "#!/bin/sh\n")
	key, _ := h.newKey("id_deploy")
	env := map[string]string{
		"PASSWORD": "a long password", "DB_PASSWORD": "a long password", "RESTIC_PASSWORD": "a long password",
		"KEY_DIR": filepath.Dir(key), "SOURCE": h.home + "/dist", "TIMEZONE": "Europe/Zurich", "PACKAGES": "tree",
		"SETTINGS": "net.ipv4.ip_forward=1", "BACKEND": "192.0.2.9:80", "BACKENDS": "192.0.2.9:80",
		"REPOSITORY": "/srv/backups", "PATHS": "/etc", "DATABASE": "shop", "MIGRATE": "true",
	}
	maps.Copy(env, required)
	writeFile(t, h.home+"/.nopyrc.json", string(must(json.Marshal(map[string]any{"env": env}))))
	h.sh("useradd -m bob")
	manifests := must(fs.Glob(cubes.Files, "*/*/manifest.mjs"))
	if len(manifests) != len(cubes.IDs) {
		t.Fatalf("%d manifests for %d cubes", len(manifests), len(cubes.IDs))
	}
	for _, manifest := range manifests {
		id := string(regexp.MustCompile(`\bid: '(.*)'`).FindSubmatch(must(fs.ReadFile(cubes.Files, manifest)))[1])
		if _, err := fs.Stat(cubes.Files, filepath.Dir(manifest)+"/deploy.py"); err == nil {
			h.loads(id, "--no-deps")
		}
		if _, err := fs.Stat(cubes.Files, filepath.Dir(manifest)+"/remove.py"); err == nil {
			h.removal().loads(id)
		}
	}
}

// loads checks that a check of a cube gets to the end of its script.
func (h *host) loads(id string, flags ...string) {
	h.Helper()
	if result := h.deploy(append(flags, id, "--check")...); !result.Success || len(result.Results) == 0 {
		h.Errorf("%s, removal %t:\n%s", id, h.uninstalls, result.output)
	}
}

// A check skips what the kit does only in a deploy.
func TestKitDeploysOnTheOldestPyinfra(t *testing.T) {
	h := boot(t, "admin").withOldestPyinfra()
	h.standIn().repository("nodejs.org/public", "stable", "main", "key", map[string]files{"tool": nil})
	for _, cube := range [][]string{
		{"armor:ssh"},
		{"admin:timezone", "TIMEZONE=Europe/Zurich"},
		{"apt:repo", "REPO_NAME=extra", "REPO_URL=https://nodejs.org/public", "SUITE=stable", "KEY_URL=https://nodejs.org/public/key"},
		{"user:add", "USER=bob", "PUBKEY=" + samplePublicKey},
	} {
		h.converges(cube...)
		h.removal().converges(cube...)
	}
}
