//go:build library

package library

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// reader follows pages of the manual in a project of their own, as a new user would.
type reader struct {
	*testing.T
	home, project string
}

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	// A comment on a block's first line names its file.
	fileComment = regexp.MustCompile(`^(?://|#) (add to the list in )?(\S+\.\w+)\n`)
	// These differ from run to run: durations, dates, run ids, the names of releases and who deployed.
	varying = regexp.MustCompile(`\b[\d.]+m?s\b|\d{4}-\d\d-\d\d \d\d:\d\d|\b\d+-[a-z0-9]{4}\b|\b[0-9a-f]{12}\b|\w+@\w+`)
)

func newReader(t *testing.T, hosts ...string) reader {
	r := reader{T: t, home: t.TempDir(), project: t.TempDir()}
	bootNamed(t, r.home, hosts)
	return r
}

func (r reader) follow(page string) {
	for _, block := range codeBlock.FindAllStringSubmatch(local(r.T, "cat", "../../docs/"+page), -1) {
		language, text := block[1], block[2]
		if file := fileComment.FindStringSubmatch(text); file != nil {
			r.save(file[2], text, file[1] != "")
		}
		if language == "console" {
			for _, example := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(example, "\n")
				r.enter(command, shown)
			}
		}
	}
}

func (r reader) save(name, text string, intoList bool) {
	path := filepath.Join(r.project, name)
	if intoList {
		text = strings.TrimSuffix(local(r.T, "cat", path), "];") + text + "];\n"
	}
	writeFile(r.T, path, text)
}

// enter checks that a command prints the lines shown, in their order, and fails only if they show a failure.
func (r reader) enter(line, shown string) {
	command := exec.Command("sh", "-c", line)
	command.Dir = r.project
	command.Env = []string{
		"HOME=" + r.home, "XDG_CACHE_HOME=" + setting(r.T, "XDG_CACHE"),
		"PATH=" + filepath.Dir(setting(r.T, "BINARY")) + ":" + os.Getenv("PATH"),
	}
	output, err := command.CombinedOutput()
	r.Logf("$ %s\n%s", line, output)
	if showsFailure := strings.HasPrefix(shown, "✗") || strings.HasPrefix(shown, "error:"); showsFailure != (err != nil) {
		r.Fatalf("%s: %v", line, err)
	}
	printed := comparableLines(string(output))
	for want := range strings.Lines(strings.TrimSpace(shown)) {
		_, rest, found := strings.Cut(printed, comparableLines(want))
		if !found {
			r.Errorf("%s does not print %q", line, want)
			continue
		}
		printed = "\n" + rest
	}
}

// comparableLines puts a line break around each line, and takes out its padding and what varies.
func comparableLines(text string) string {
	lines := "\n"
	for line := range strings.Lines(text) {
		lines += varying.ReplaceAllString(strings.Join(strings.Fields(line), " "), "*") + "\n"
	}
	return lines
}

func TestGuideAndSecondDay(t *testing.T) {
	r := newReader(t, "web-01", "web-02", "web-03")
	r.follow("guide.md")
	r.follow("second-day.md")
	r.enter("nopy exec --host web --sudo -- /opt/shop/run printenv API_KEY 2>&1", "[web-03] ********")
	r.enter("nopy exec --host web-02 -- grep -q API_KEY=.test-4711 /opt/shop/active/env", "")
}

func TestComingFromAnsible(t *testing.T) {
	r := newReader(t, "db-01")
	r.follow("from-ansible.md")
	r.enter("nopy exec --host db-01 -- 'cd /; sudo -u postgres psql -XAtc \"show max_connections\"; stat -c %U ~postgres/support'", "200\npostgres")
}
