package js

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const imports = "import { Manifest, uniqid } from '@bitsquare/nopy-cubes'; import { z } from 'zod';"

// files maps paths to contents. A content of "-> target" makes a symbolic link, and one of "== path" a hard link.
type files map[string]string

type project struct {
	t      testing.TB
	dir    string
	logged []string
}

// newProject writes files to a folder whose name needs escaping in a URL.
func newProject(t testing.TB, contents files) *project {
	t.Helper()
	p := &project{t: t, dir: filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "a #1 (50%41) é")}
	p.write(contents)
	return p
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(contents files) {
	for name, content := range contents {
		check(os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(os.RemoveAll(p.path(name)))
			check(os.Symlink(target, p.path(name)))
		} else if original, ok := strings.CutPrefix(content, "== "); ok {
			defer func() { check(os.Link(p.path(original), p.path(name))) }() // once the original is there
		} else {
			check(os.WriteFile(p.path(name), []byte(content), 0o600))
		}
	}
}

func (p *project) engine() *Engine {
	return New(p.t.Context(), Options{
		Env:          []string{"HOME=/home/ada", "STAGE=a=b"},
		Dir:          p.dir,
		CacheDir:     p.path("cache"),
		CheckInclude: func(string) error { return nil },
		Log:          func(line string) { p.logged = append(p.logged, line) },
	})
}

func (p *project) load() *Manifest {
	p.t.Helper()
	manifest, err := p.engine().Load(p.path("m.mjs"))
	if err != nil {
		p.t.Fatal(err)
	}
	return manifest
}

// wantError looks for each part in the message, with the project's folder left out.
func (p *project) wantError(err error, parts ...string) {
	p.t.Helper()
	if err == nil {
		p.t.Fatalf("no error, want %q", parts)
	}
	message := strings.ReplaceAll(err.Error(), p.dir+"/", "")
	for _, part := range parts {
		if !strings.Contains(message, part) || strings.Contains(message, "\tat ") {
			p.t.Errorf("error %q, want %q and no stack", message, part)
		}
	}
}

// installedZod returns the folder of zod from npm, which scripts/test installs.
func installedZod(t testing.TB) string {
	t.Helper()
	folder := must(filepath.Abs("../node_modules/zod4"))
	if _, err := os.Stat(folder); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return folder
}

// bothWays runs a test on m.mjs as written, and with a first line that only esbuild can compile.
func bothWays(t *testing.T, name string, contents files, test func(t *testing.T, p *project)) {
	t.Run(name, func(t *testing.T) { test(t, newProject(t, contents)) })
	t.Run(name+" bundled", func(t *testing.T) {
		p := newProject(t, contents)
		p.write(files{"m.mjs": "export let bundled;" + contents["m.mjs"]})
		test(t, p)
	})
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
