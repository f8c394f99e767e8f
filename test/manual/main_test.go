// Package manual_test holds nopy to its manual on secrets, sessions, the
// history, the prompts and logging in.
package manual_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nopy/test/harness"
)

var must = harness.Must

func TestMain(m *testing.M) { harness.Main(m) }

func TestScripts(t *testing.T) { harness.RunScripts(t) }

const (
	historyFile = ".nopy.history.json"
	patience    = time.Minute
)

// deployable returns a project for a test that runs pyinfra, and a script that logs host.data to "log".
func deployable(t *testing.T) (p *harness.Project, recorder string) {
	t.Helper()
	harness.Need(t, "pyinfra")
	t.Parallel()
	p = harness.NewProject(t)
	return p, harness.Recorder(filepath.Join(p.Dir, "log"))
}

// expectLog checks the log's lines, and removes it.
func expectLog(p *harness.Project, lines ...string) {
	p.T.Helper()
	if got, want := strings.TrimSpace(p.Read("log")), strings.Join(lines, "\n"); got != want {
		p.T.Fatalf("deployed\n%s\nwant\n%s", got, want)
	}
	_ = os.Remove(filepath.Join(p.Dir, "log"))
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// filesOf returns the text of each file in the project and its home folder, by path.
func filesOf(p *harness.Project) map[string]string {
	p.T.Helper()
	files := map[string]string{}
	must(p.T, filepath.WalkDir(filepath.Dir(p.Dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(path)
			files[path] = string(text)
		}
		return nil // a running deploy's files come and go
	}))
	return files
}

// expectHidden fails for each place whose text holds one of the secrets.
func expectHidden(t *testing.T, places map[string]string, secrets ...string) {
	t.Helper()
	for place, text := range places {
		for _, secret := range secrets {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("%s holds the secret %q: %q", place, secret, text[max(0, at-120):min(len(text), at+80)])
				break
			}
		}
	}
}
