package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func testWorkspace(t *testing.T) *workspace {
	t.Helper()
	w, err := newWorkspace(options{keep: t.TempDir()}, nil, "test")
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestWrongFilesFailARun(t *testing.T) {
	for want, damage := range map[string]func(folder string) error{
		"is missing": func(folder string) error { return os.Remove(folder + "/allow.txt") },
		"extra is":   func(folder string) error { return os.WriteFile(folder+"/extra", nil, 0o644) },
		"-rw-------": func(folder string) error { return os.Chmod(folder+"/app.conf", 0o600) },
		"0.0.0.0/0":  func(folder string) error { return os.WriteFile(folder+"/allow.txt", []byte("0.0.0.0/0\n"), 0o644) },
	} {
		w := testWorkspace(t)
		d := newDeployment(w, 1, hosts{names: []string{"@local"}})
		folder := filepath.Join(d.root(), "@local", "app00000")
		w.write(folder+"/app.conf", "name = app00000\nport = 8000\nlevel = info\ntls = True\n")
		w.write(folder+"/allow.txt", "10.0.0.0/8\n")
		for file, mode := range map[string]os.FileMode{"": 0o750, "app.conf": 0o640, "allow.txt": 0o644} {
			w.note(os.Chmod(filepath.Join(folder, file), mode))
		}
		w.note(d.verify())
		w.note(damage(folder))
		if w.err != nil {
			t.Fatal(w.err)
		}
		if err := d.verify(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWrongOutputFailsARun(t *testing.T) {
	w := testWorkspace(t)
	plan := mentions([]cube{{number: 1}, {number: 2}})
	log := func(file string) error { return verifyLog(file, 1, 1) }
	for _, c := range []struct {
		verify func(string) error
		output string
		right  bool
	}{
		{plan, "app00002 app00001 app00002", true},
		{plan, "app00002", false},
		{plan, "app00001 app00002 app00003", false},
		{log, "GET /health token=******** .", true},
		{log, "GET /health token=********/'+ .", false},
		{log, "", false},
	} {
		w.write(w.path("output"), c.output)
		if err := c.verify(w.path("output")); (err == nil) != c.right {
			t.Errorf("%q: %v", c.output, err)
		}
	}
}

func TestTargetsAreJudgedOnMedians(t *testing.T) {
	nopy := &runner{samples: []sample{{wall: 9}, {wall: 1}, {wall: 2}}}
	peer := &runner{samples: []sample{{wall: 12}, {wall: 8}}}
	for factor, want := range map[float64]string{5: "met", 5.1: "**missed**", noTarget: ""} {
		if _, got := faster(nopy, peer, factor).verdict(); got != want {
			t.Errorf("at %gx: %q, want %q", factor, got, want)
		}
	}
}
